#include "build_tools/formats/compressor.h"

#include <zlib.h>
#include <zstd.h>

#include <new>

namespace devbin {

// With an output of the maximum size, both libraries fail only for lack of memory.

std::string compress_zstd(std::string_view bytes) {
  constexpr int kLevel = 19;
  std::string stored(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress(stored.data(), stored.size(), bytes.data(), bytes.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  stored.resize(size);
  return stored;
}

std::string compress_zlib(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string stored(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(stored.data()), &size,
                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(),
                Z_BEST_COMPRESSION) != Z_OK) {
    throw std::bad_alloc();
  }
  stored.resize(size);
  return stored;
}

}  // namespace devbin

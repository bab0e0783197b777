#include "support/content_hash.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "support/mapped_file.h"

namespace devbin {
namespace {

std::string hash_text(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::string content_hash(std::string_view bytes) {
  // Git's test for text, since it is Git that changes line ends.
  if (bytes.find('\0') != std::string_view::npos) {
    return hash_text(XXH3_128bits(bytes.data(), bytes.size()));
  }
  bytes = without_byte_order_mark(bytes);
  std::string text;
  for (size_t end = 0; (end = bytes.find("\r\n")) != std::string_view::npos;) {
    text += bytes.substr(0, end);
    bytes.remove_prefix(end + 1);
  }
  text += bytes;
  return hash_text(XXH3_128bits(text.data(), text.size()));
}

std::string file_hash(const fs::path& file) { return content_hash(MappedFile(file).bytes()); }

}  // namespace devbin

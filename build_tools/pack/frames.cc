#include "build_tools/pack/frames.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "runtime/pack/layout.h"
#include "support/error.h"

namespace devbin {
namespace {

/// Raise it with any change to this file, or to Stream::breaks, that changes a frame.
constexpr uint32_t kCompressionRevision = 3;

size_t checked_zstd(size_t result) {
  if (ZSTD_isError(result) != 0)
    fail(Fault::kSystem, "cannot compress: ", ZSTD_getErrorName(result));
  return result;
}

ZSTD_CCtx* clean_zstd_context() {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (context == nullptr) throw std::bad_alloc();
  checked_zstd(ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_and_parameters));
  return context.get();
}

void set_zstd_parameters(ZSTD_CCtx* context, StreamKind kind, Compression compression,
                         size_t chain_size) {
  const auto set = [context](ZSTD_cParameter parameter, int value) {
    const ZSTD_bounds bounds = ZSTD_cParam_getBounds(parameter);
    checked_zstd(ZSTD_CCtx_setParameter(context, parameter,
                                        std::clamp(value, bounds.lowerBound, bounds.upperBound)));
  };
  const bool is_best = compression == Compression::kBest;
  const auto reach = static_cast<int>(std::bit_width(chain_size));
  set(ZSTD_c_compressionLevel, is_best ? 19 : 6);
  // Decompression time grows with the number of matches, and short ones save little outside
  // columns.
  set(ZSTD_c_minMatch, is_best && kind == StreamKind::kCode ? 3 : 4);
  set(ZSTD_c_windowLog, reach);
  // The levels' own match tables do not reach further back than this.
  if (reach > (is_best ? 23 : 22)) set(ZSTD_c_enableLongDistanceMatching, 1);
}

}  // namespace

uint32_t compression_recipe(Compression compression) {
  if (compression == Compression::kNone) return 0;
  return ZSTD_versionNumber() << 12 | kCompressionRevision << 2 |
         static_cast<uint32_t>(compression);
}

std::string compress_frame(const Stream& stream, std::string prefix, StreamKind kind,
                           Compression compression) {
  prefix.resize(pack_aligned(prefix.size()));
  const auto& [bytes, breaks] = stream;
  ZSTD_CCtx* context = clean_zstd_context();
  set_zstd_parameters(context, kind, compression, prefix.size() + bytes.size());
  checked_zstd(ZSTD_CCtx_setPledgedSrcSize(context, bytes.size()));
  checked_zstd(ZSTD_CCtx_refPrefix(context, prefix.data(), prefix.size()));

  const size_t capacity = ZSTD_compressBound(bytes.size()) + ZSTD_compressBound(0) * breaks.size();
  const auto frame = std::make_unique_for_overwrite<char[]>(capacity);
  ZSTD_outBuffer output{frame.get(), capacity, 0};
  ZSTD_inBuffer input{bytes.data(), 0, 0};
  const auto compress_until = [&](size_t end, ZSTD_EndDirective directive) {
    input.size = end;
    if (checked_zstd(ZSTD_compressStream2(context, &output, &input, directive)) != 0) {
      fail(Fault::kSystem, "cannot compress: zstd exceeded its bound");
    }
  };
  // A shorter block does not pay for its own code tables.
  constexpr size_t kMinimumBlockSize = 2000;
  for (const size_t end : breaks) {
    if (end - input.pos >= kMinimumBlockSize && bytes.size() - end >= kMinimumBlockSize) {
      compress_until(end, ZSTD_e_flush);
    }
  }
  compress_until(bytes.size(), ZSTD_e_end);
  return {frame.get(), output.pos};
}

std::string compress_quickly(std::string_view bytes) {
  const size_t capacity = ZSTD_compressBound(bytes.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(capacity);
  return {frame.get(), checked_zstd(ZSTD_compressCCtx(clean_zstd_context(), frame.get(), capacity,
                                                      bytes.data(), bytes.size(), 1))};
}

std::string decompress_frame(std::string_view frame) {
  std::string bytes(checked_zstd(ZSTD_getFrameContentSize(frame.data(), frame.size())), '\0');
  checked_zstd(ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()));
  return bytes;
}

bool looks_like_dictionary(std::string_view bytes) {
  return bytes.starts_with(record_bytes(uint32_t{ZSTD_MAGIC_DICTIONARY}));
}

}  // namespace devbin

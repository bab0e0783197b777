// Chains of zstd frames, in which each frame is compressed against the content of the earlier ones.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/pack/toc.h"

struct ZSTD_DCtx_s;

namespace devbin {

struct ChainFrame {
  std::string_view bytes;
  uint64_t size = 0;  ///< Of its content.
};

/// The furthest base comes first.
using FrameChain = std::vector<ChainFrame>;

/// The chains of a compressed entry: one, or two if it has a code stream. `file` is the pack or the
/// entry's side file. Throws kBadInput for a wrong size, before any memory is allocated for it.
std::vector<FrameChain> read_chains(const Toc& toc, const TocEntry& entry, std::string_view file);

/// The memory that a chain is decompressed into.
uint64_t chain_buffer_size(const FrameChain& chain);

class ChainDecompressor {
 public:
  ChainDecompressor();

  /// Decompresses the frames in order into `buffer`, each at a multiple of kPackAlignment. Returns
  /// the content of the last. Throws kBadInput.
  std::string_view decompress(const FrameChain& chain, char* buffer);

 private:
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
};

}  // namespace devbin

#include "build_tools/pack/compression.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "build_tools/pack/bases.h"
#include "support/error.h"
#include "support/parallel.h"

namespace devbin {
namespace {

/// Raise it with any change to this file, to bases.cc or to payload_groups.cc that changes a pack.
constexpr uint32_t kCompressionRevision = 2;

size_t checked_zstd(size_t result) {
  if (ZSTD_isError(result) != 0)
    fail(Fault::kSystem, "cannot compress: ", ZSTD_getErrorName(result));
  return result;
}

void set_zstd_parameters(ZSTD_CCtx* context, Compression compression, size_t chain_size) {
  const auto set = [context](ZSTD_cParameter parameter, int value) {
    const ZSTD_bounds bounds = ZSTD_cParam_getBounds(parameter);
    checked_zstd(ZSTD_CCtx_setParameter(context, parameter,
                                        std::clamp(value, bounds.lowerBound, bounds.upperBound)));
  };
  const auto reach = static_cast<int>(std::bit_width(chain_size));
  set(ZSTD_c_compressionLevel, compression == Compression::kBest ? 19 : 6);
  // Expanding takes its time by the match, and shorter ones save next to nothing.
  set(ZSTD_c_minMatch, 4);
  set(ZSTD_c_windowLog, reach);
  // The levels' own tables forget what lies further back than this.
  if (reach > (compression == Compression::kBest ? 23 : 22))
    set(ZSTD_c_enableLongDistanceMatching, 1);
}

/// Lays the chain out as the reader will, and compresses its last payload against the rest.
std::string compress_chain(std::span<const PayloadParts* const> chain, Compression compression) {
  std::string bytes;
  size_t start = 0;
  for (const PayloadParts* payload : chain) {
    start = pack_aligned(bytes.size());
    bytes.resize(start);
    bytes.append(payload->image.view).append(1, '\0').append(payload->kernel_table);
  }

  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (context == nullptr) throw std::bad_alloc();
  checked_zstd(ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_and_parameters));
  set_zstd_parameters(context.get(), compression, bytes.size());
  checked_zstd(ZSTD_CCtx_refPrefix(context.get(), bytes.data(), start));

  const size_t capacity = ZSTD_compressBound(bytes.size() - start);
  const auto frame = std::make_unique_for_overwrite<char[]>(capacity);
  return {frame.get(), checked_zstd(ZSTD_compress2(context.get(), frame.get(), capacity,
                                                   bytes.data() + start, bytes.size() - start))};
}

struct CompressionJob {
  std::vector<const PayloadParts*> chain;
  CompressedPayload* result = nullptr;
};

}  // namespace

uint32_t compression_recipe(Compression compression) {
  if (compression == Compression::kNone) return 0;
  return ZSTD_versionNumber() << 12 | kCompressionRevision << 2 |
         static_cast<uint32_t>(compression);
}

std::vector<std::vector<CompressedPayload>> compress_groups(
    std::span<const std::vector<PayloadParts>> groups, const PackOptions& options) {
  std::vector<std::vector<CompressedPayload>> results(groups.size());
  run_in_parallel(groups.size(), options.jobs, [&](size_t group) {
    std::vector<std::string_view> images;
    for (const PayloadParts& payload : groups[group]) images.push_back(payload.image.view);
    for (const uint32_t base : choose_bases(images)) results[group].push_back({.base = base});
  });

  std::vector<CompressionJob> jobs;
  for (size_t group = 0; group < groups.size(); ++group) {
    for (uint32_t member = 0; member < groups[group].size(); ++member) {
      CompressionJob& job = jobs.emplace_back();
      job.result = &results[group][member];
      for (uint32_t link = member; link != kNoBase; link = results[group][link].base) {
        job.chain.insert(job.chain.begin(), &groups[group][link]);
      }
    }
  }
  // The largest first, so that no thread is left alone with one at the end.
  std::ranges::sort(jobs, std::greater(),
                    [](const CompressionJob& job) { return job.chain.back()->image.view.size(); });
  run_in_parallel(jobs.size(), options.jobs, [&](size_t index) {
    jobs[index].result->frame = compress_chain(jobs[index].chain, options.compression);
  });
  return results;
}

}  // namespace devbin

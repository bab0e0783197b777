#include "build_tools/pack/compression.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <tuple>

#include "runtime/pack/payload.h"
#include "support/error.h"
#include "support/process.h"

namespace devbin {
namespace {

/// Raise it with any change to this file or to bases.cc that changes a pack.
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
  // Decompression time grows with the number of matches, and shorter ones save very little.
  set(ZSTD_c_minMatch, 4);
  set(ZSTD_c_windowLog, reach);
  // The levels' own match tables do not reach further back than this.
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

PayloadGroups group_payloads(std::span<const PayloadKey> keys) {
  // Choosing bases compares every pair in a group.
  constexpr size_t kMaxGroupSize = 32;

  PayloadGroups result;
  std::map<std::pair<PayloadChecksum, std::string_view>, uint32_t> owners;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, size_t> open_groups;
  for (uint32_t index = 0; index < keys.size(); ++index) {
    const PayloadKey& key = keys[index];
    const uint32_t owner = owners.try_emplace({key.checksum, key.side_file}, index).first->second;
    result.owners.push_back(owner);
    if (owner != index) continue;

    const auto [open, is_new] = open_groups.try_emplace({key.module, key.format, key.side_file});
    if (is_new || result.groups[open->second].size() == kMaxGroupSize) {
      open->second = result.groups.size();
      result.groups.emplace_back();
    }
    result.groups[open->second].push_back(index);
  }
  return result;
}

PreviousPack::PreviousPack(const fs::path& path) : directory_(fs::absolute(path).parent_path()) {
  std::vector<PayloadKey> keys;
  try {
    const Toc& toc = toc_.emplace(file_.emplace(path).bytes());
    for (uint64_t index = 0; index < toc.entry_count(); ++index) {
      const TocEntry entry = toc.entry(index);
      keys.push_back({entry.module, entry.format, entry.side_file, entry.payload.checksum});
      if (!entry.side_file.empty()) side_files_.insert(fs::path(entry.side_file).filename());
    }
  } catch (const Failure&) {
    return;
  }
  for (PayloadGroup& group : group_payloads(keys).groups) {
    std::vector<PayloadChecksum> checksums;
    for (const uint32_t index : group) checksums.push_back(keys[index].checksum);
    groups_.emplace(std::move(checksums), std::move(group));
  }
}

std::optional<std::vector<CompressedPayload>> PreviousPack::find(
    const std::vector<PayloadChecksum>& checksums, uint32_t recipe) const {
  const auto found = groups_.find(checksums);
  if (found == groups_.end() || toc_->recipe() != recipe) return std::nullopt;
  const PayloadGroup& group = found->second;

  std::vector<CompressedPayload> payloads;
  try {
    for (const uint32_t index : group) {
      read_payload(*toc_, index, directory_);  // Damage must not be copied.
      const TocEntry entry = toc_->entry(index);
      CompressedPayload& payload = payloads.emplace_back();
      payload.frame = read_stored_payload(*toc_, entry, directory_).bytes;
      if (entry.payload.base == kNoBase) continue;
      payload.base = std::ranges::find(group, entry.payload.base) - group.begin();
      if (payload.base == group.size()) return std::nullopt;
    }
  } catch (const Failure&) {
    return std::nullopt;
  }
  return payloads;
}

}  // namespace devbin

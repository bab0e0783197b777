#include "build_tools/pack/payload_writer.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "build_tools/pack/bases.h"
#include "runtime/pack/byte_reader.h"
#include "support/process.h"
#include "support/progress.h"

namespace devbin {
namespace {

/// Equal payloads of one file have equal records.
using RecordsByPayload = std::map<std::pair<PayloadChecksum, std::string_view>, PayloadRecord>;

WrittenPayloads write_uncompressed(std::span<const DeviceImage> images,
                                   std::span<const std::string> side_files, uint32_t format_version,
                                   PackFiles& files) {
  WrittenPayloads written;
  RecordsByPayload known;
  Progress progress("writing images", images.size());
  for (size_t entry = 0; entry < images.size(); ++entry) {
    const auto [image, kernel_table, described] = read_payload_parts(images[entry], format_version);
    const auto [found, is_new] =
        known.try_emplace({described.checksum, side_files[entry]}, described);
    PayloadRecord& record = found->second;
    if (is_new) {
      record.stored_size = static_cast<uint32_t>(record.size());
      record.link = format_version == 1 ? kNoBase : 0;
      record.offset =
          files.append(side_files[entry], /*aligned=*/true, {image.view, {"\0", 1}, kernel_table});
    }
    written.records.push_back(record);
    progress.advance(1);
  }
  return written;
}

/// Frames are made in any order and wait in the scratch file, so no thread waits for another.
class CompressedWriter {
 public:
  CompressedWriter(std::span<const DeviceImage> images, std::span<const std::string> side_files,
                   const PackOptions& options, PackFiles& files)
      : side_files_(side_files),
        options_(options),
        files_(files),
        scratch_(files.directory()),
        set_(images, side_files, options, scratch_),
        bases_(choose_bases(set_, images, side_files, options)),
        frames_(bases_.size()) {}

  PackStatistics compress(const PreviousPack& previous) {
    std::vector<uint32_t> changed;
    std::vector<uint64_t> efforts(bases_.size());
    for (uint32_t stream = 0; stream < bases_.size(); ++stream) {
      const StreamInfo& info = set_.streams()[stream];
      const StreamInfo* base =
          bases_[stream] != kNoBase ? &set_.streams()[bases_[stream]] : nullptr;
      frames_[stream].reused = previous.find_frame(
          {info.checksum, base != nullptr ? base->checksum : PayloadChecksum{}});
      if (frames_[stream].reused) continue;
      changed.push_back(stream);
      efforts[stream] = info.size + (base != nullptr ? base->size : 0);
    }
    // The largest first, so that no thread is left alone with one at the end.
    std::ranges::sort(changed, std::greater(), [&](uint32_t stream) { return efforts[stream]; });
    Progress progress("compressing", std::reduce(efforts.begin(), efforts.end()));
    run_in_parallel(changed.size(), options_.jobs, [&](size_t i) {
      const uint32_t stream = changed[i];
      const uint32_t base = bases_[stream];
      frames_[stream].compressed = scratch_.append(
          compress_frame(set_.read(stream), base != kNoBase ? set_.read(base).bytes : "",
                         set_.streams()[stream].kind, options_.compression));
      progress.advance(efforts[stream]);
    });
    return {.streams = bases_.size(), .compressed_streams = changed.size()};
  }

  std::vector<PayloadRecord> write() {
    std::vector<PayloadRecord> records;
    RecordsByPayload known;
    for (uint32_t entry = 0; entry < side_files_.size(); ++entry) {
      const SplitPayload& payload = set_.payloads()[entry];
      const auto [found, is_new] = known.try_emplace({payload.record.checksum, side_files_[entry]});
      if (is_new) found->second = write_payload(payload, entry);
      records.push_back(found->second);
    }
    return records;
  }

 private:
  struct Frame {
    std::optional<std::string_view> reused;
    ScratchFile::Range compressed;
    uint64_t offset = 0;  ///< In its file, once it is written.
    uint64_t stored_size = 0;
  };

  /// The furthest base first.
  std::vector<uint32_t> chain_of(uint32_t stream) const {
    std::vector<uint32_t> chain;
    for (; stream != kNoBase; stream = bases_[stream]) chain.insert(chain.begin(), stream);
    return chain;
  }

  PayloadRecord write_payload(const SplitPayload& payload, uint32_t entry) {
    PayloadRecord record = payload.record;
    for (const uint32_t stream : {payload.data, payload.code}) {
      if (stream == kNoStream) continue;
      for (const uint32_t link : chain_of(stream)) write_frame(link, side_files_[entry]);
      if (set_.streams()[stream].first_entry == entry) {
        record.stored_size += static_cast<uint32_t>(frames_[stream].stored_size);
      }
    }
    record.offset = frames_[payload.data].offset;
    if (options_.format_version == 1) {
      const uint32_t base = bases_[payload.data];
      record.link = base == kNoBase ? kNoBase : set_.streams()[base].first_entry;
    } else if (payload.code != kNoStream) {
      record.link = frames_[payload.code].offset;
    }
    return record;
  }

  /// Its base is written already.
  void write_frame(uint32_t stream, const std::string& side_file) {
    Frame& frame = frames_[stream];
    if (frame.offset != 0) return;
    std::string stored =
        frame.reused ? std::string(*frame.reused) : scratch_.read(frame.compressed);
    if (options_.format_version >= 2) {
      const uint32_t base = bases_[stream];
      std::string header;
      append_varint(header, base == kNoBase ? 0 : files_.size(side_file) - frames_[base].offset);
      append_varint(header, stored.size());
      stored.insert(0, header);
      stored.insert(0, record_bytes(stream_checksum(stored)));
    }
    frame.offset = files_.append(side_file, /*aligned=*/false, {stored});
    frame.stored_size = stored.size();
  }

  std::span<const std::string> side_files_;
  const PackOptions& options_;
  PackFiles& files_;
  ScratchFile scratch_;
  const StreamSet set_;
  const std::vector<uint32_t> bases_;
  std::vector<Frame> frames_;
};

}  // namespace

WrittenPayloads write_payloads(std::span<const DeviceImage> images,
                               std::span<const std::string> side_files, const PackOptions& options,
                               const PreviousPack& previous, PackFiles& files) {
  if (options.compression == Compression::kNone) {
    return write_uncompressed(images, side_files, options.format_version, files);
  }
  CompressedWriter writer(images, side_files, options, files);
  const PackStatistics statistics = writer.compress(previous);
  return {writer.write(), statistics};
}

}  // namespace devbin

#include "build_tools/pack/stream_set.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "build_tools/formats/format.h"
#include "support/process.h"
#include "support/progress.h"

namespace devbin {
namespace {

std::optional<ImageLayout> layout_of_image(std::string_view image, const Target& target) {
  const ImageFormat* format = find_device_format(image);
  if (format == nullptr || format->layout == nullptr) return std::nullopt;
  ImageLayout layout = format->layout(image, target);
  ImageRange& code = layout.code;
  if (code.offset > image.size() || code.size > image.size() - code.offset) code = {};
  code.size -= code.size % 4;
  return layout;
}

struct PayloadSplitter {
  ScratchFile& scratch;
  std::vector<StreamInfo>& streams;

  void add(StreamKind kind, Stream stream, std::string_view quick_frame) {
    const Sketch sketch = make_sketch(stream.bytes);
    const std::string_view hashes(reinterpret_cast<const char*>(sketch.hashes.data()),
                                  sketch.hashes.size() * sizeof(uint32_t));
    streams.push_back({.kind = kind,
                       .checksum = content_checksum(stream.bytes, kind),
                       .size = stream.bytes.size(),
                       .can_be_base = !looks_like_dictionary(stream.bytes),
                       .indexed_hashes = sketch.indexed_hashes(),
                       .sketch_limit = sketch.limit,
                       .sketch_hashes = scratch.append(hashes),
                       .breaks = std::move(stream.breaks),
                       .quick_frame = scratch.append(quick_frame)});
  }

  /// Columns make code larger if it is very short, or if the instruction set was guessed wrongly.
  bool add_code_if_smaller(std::string_view code, const InstructionSet& instructions) {
    if (code.empty()) return false;
    Stream stream = encode_code_stream(code, instructions);
    const std::string frame = compress_quickly(stream.bytes);
    // Higher levels favor columns more than this one does.
    if (10 * frame.size() >= 11 * compress_quickly(code).size()) return false;
    add(StreamKind::kCode, std::move(stream), frame);
    return true;
  }

  PayloadRecord split(PayloadParts parts, const Target& target, uint32_t format_version) {
    auto& [bytes, kernel_table, record] = parts;
    std::optional<ImageLayout> layout;
    if (format_version >= 2) layout = layout_of_image(bytes.view, target);
    Stream data;
    data.bytes.reserve(record.size());
    data.bytes.append(bytes.view).append(1, '\0').append(kernel_table);
    bytes = {};

    record.codec = layout ? PayloadCodec::kColumns : PayloadCodec::kZstd;
    if (layout) {
      auto& [code, instructions, tables] = *layout;
      const std::string_view payload = data.bytes;
      if (!add_code_if_smaller(payload.substr(code.offset, code.size), instructions)) code = {};
      data = encode_data_stream(payload, code, std::move(tables));
    }
    const std::string frame = compress_quickly(data.bytes);
    add(StreamKind::kData, std::move(data), frame);
    return record;
  }
};

}  // namespace

PayloadParts read_payload_parts(const DeviceImage& image, uint32_t format_version) {
  return about(image.origin.file, [&] {
    std::vector<KernelInfo> kernels(image.kernels.size());
    std::ranges::transform(image.kernels, kernels.begin(), &ImageKernel::info);
    PayloadParts parts{image.read_bytes(),
                       encode_kernel_table(kernels, format_version, image.variables)};
    if (parts.image.view.size() > kMaxPackImageSize) {
      fail(Fault::kBadInput, "the image is over the limit of 2 GiB; split its module");
    }
    if (parts.kernel_table.size() > kMaxKernelTableSize) {
      fail(Fault::kBadInput, "its list of kernels is over the limit of 256 MiB; split its module");
    }
    parts.record = {.image_size = static_cast<uint32_t>(parts.image.view.size()),
                    .table_size = static_cast<uint32_t>(parts.kernel_table.size()),
                    .checksum = payload_checksum(parts.image.view, parts.kernel_table)};
    return parts;
  });
}

PayloadChecksum content_checksum(std::string_view stream, StreamKind kind) {
  return payload_checksum(stream, record_bytes(kind));
}

StreamSet::StreamSet(std::span<const DeviceImage> images, std::span<const std::string> side_files,
                     const PackOptions& options, ScratchFile& scratch)
    : scratch_(scratch), payloads_(images.size()) {
  struct Split {
    PayloadRecord record;
    std::vector<StreamInfo> streams;
  };
  // Whichever thread first meets a payload splits it, with the same result.
  std::map<std::pair<PayloadChecksum, std::string_view>, Split> distinct;
  std::mutex distinct_mutex;
  std::vector<const Split*> splits(images.size());
  Progress progress("analyzing images", images.size());
  run_in_parallel(images.size(), options.jobs, [&](size_t entry) {
    const Target& target = images[entry].target;
    PayloadParts parts = read_payload_parts(images[entry], options.format_version);
    std::unique_lock lock(distinct_mutex);
    const auto [found, is_new] = distinct.try_emplace({parts.record.checksum, target.processor});
    lock.unlock();
    Split& split = found->second;
    splits[entry] = &split;
    if (is_new) {
      split.record = PayloadSplitter{scratch, split.streams}.split(std::move(parts), target,
                                                                   options.format_version);
    }
    progress.advance(1);
  });

  std::map<std::pair<PayloadChecksum, std::string_view>, uint32_t> known;
  for (uint32_t entry = 0; entry < images.size(); ++entry) {
    SplitPayload& payload = payloads_[entry];
    payload.record = splits[entry]->record;
    for (const StreamInfo& stream : splits[entry]->streams) {
      const auto [found, is_new] =
          known.try_emplace({stream.checksum, side_files[entry]}, streams_.size());
      (stream.kind == StreamKind::kCode ? payload.code : payload.data) = found->second;
      if (is_new) streams_.emplace_back(stream).first_entry = entry;
    }
  }
}

Sketch StreamSet::read_sketch(uint32_t stream) const {
  const std::string bytes = scratch_.read(streams_[stream].sketch_hashes);
  Sketch sketch{std::vector<uint32_t>(bytes.size() / sizeof(uint32_t)),
                streams_[stream].sketch_limit};
  std::ranges::copy(bytes, reinterpret_cast<char*>(sketch.hashes.data()));
  return sketch;
}

Stream StreamSet::read(uint32_t stream) const {
  const StreamInfo& info = streams_[stream];
  return {decompress_frame(scratch_.read(info.quick_frame)), info.breaks};
}

}  // namespace devbin

#include "build_tools/pack/pack_writer.h"

#include <algorithm>
#include <set>
#include <span>

#include "build_tools/pack/compression.h"
#include "build_tools/pack/pack_files.h"
#include "support/error.h"
#include "support/process.h"

namespace devbin {
namespace {

constexpr std::string_view kSideFileExtension = ".dbside";

/// Any other extension stays, so that "k.v1" and "k.v2" do not share their side files.
std::string side_file_stem(const fs::path& pack) {
  return pack.extension() == ".dbpack" ? pack.stem() : pack.filename();
}

PayloadParts read_payload_parts(const DeviceImage& image) {
  return about(image.origin.file, [&] {
    std::vector<KernelInfo> kernels(image.kernels.size());
    std::ranges::transform(image.kernels, kernels.begin(), &ImageKernel::info);
    PayloadParts parts{image.read_bytes(), encode_kernel_table(kernels)};
    if (parts.image.view.size() > kMaxPackImageSize) {
      fail(Fault::kBadInput, "the image is over the limit of 2 GiB; split its module");
    }
    if (parts.kernel_table.size() > kMaxKernelTableSize) {
      fail(Fault::kBadInput, "its list of kernels is over the limit of 256 MiB; split its module");
    }
    return parts;
  });
}

PayloadRecord describe_payload(const PayloadParts& parts) {
  return {.image_size = static_cast<uint32_t>(parts.image.view.size()),
          .table_size = static_cast<uint32_t>(parts.kernel_table.size()),
          .checksum = payload_checksum(parts.image.view, parts.kernel_table)};
}

/// Stores the payloads of sorted images, and fills in their records.
struct PayloadWriter {
  std::span<const DeviceImage> images;
  std::span<const std::string> side_files;
  const PackOptions& options;
  const PreviousPack& previous;
  PackFiles& files;
  std::vector<PayloadRecord> records = std::vector<PayloadRecord>(images.size());

  std::vector<PayloadRecord> write() && {
    std::vector<PayloadKey> keys(images.size());
    run_in_parallel(images.size(), options.jobs, [&](size_t i) {
      records[i] = describe_payload(read_payload_parts(images[i]));
      keys[i] = {images[i].module, images[i].target.format, side_files[i], records[i].checksum};
    });
    const auto [groups, owners] = group_payloads(keys);
    for (std::span<const PayloadGroup> rest = groups; !rest.empty();) {
      const std::span<const PayloadGroup> batch = next_batch(rest);
      if (options.compression == Compression::kNone) {
        write_plain(batch);
      } else {
        write_compressed(batch);
      }
      rest = rest.subspan(batch.size());
    }
    for (size_t i = 0; i < records.size(); ++i) records[i] = records[owners[i]];
    return std::move(records);
  }

  /// Enough to keep the threads busy, and few enough to bound memory and mappings.
  std::span<const PayloadGroup> next_batch(std::span<const PayloadGroup> groups) const {
    constexpr uint64_t kBatchBytes = 32 << 20;
    constexpr size_t kBatchImages = 1024;
    size_t count = 0;
    for (uint64_t bytes = 0, members = 0;
         count < groups.size() && bytes < kBatchBytes && members < kBatchImages; ++count) {
      for (const uint32_t index : groups[count]) bytes += records[index].size();
      members += groups[count].size();
    }
    return groups.first(count);
  }

  PayloadParts read_again(uint32_t index) const {
    PayloadParts parts = read_payload_parts(images[index]);
    if (describe_payload(parts).checksum != records[index].checksum) {
      fail(Fault::kBadInput, "'", images[index].origin.file,
           "' changed while it was packed; try again");
    }
    return parts;
  }

  void write_plain(std::span<const PayloadGroup> batch) {
    for (const PayloadGroup& group : batch) {
      for (const uint32_t index : group) {
        const PayloadParts parts = read_again(index);
        PayloadRecord& record = records[index];
        record.stored_size = static_cast<uint32_t>(record.size());
        record.offset = files.append(side_files[index], /*aligned=*/true,
                                     {parts.image.view, {"\0", 1}, parts.kernel_table});
      }
    }
  }

  void write_compressed(std::span<const PayloadGroup> batch) {
    std::vector<std::optional<std::vector<CompressedPayload>>> kept(batch.size());
    std::vector<std::vector<PayloadParts>> changed(batch.size());
    run_in_parallel(batch.size(), options.jobs, [&](size_t group) {
      std::vector<PayloadChecksum> checksums;
      for (const uint32_t index : batch[group]) checksums.push_back(records[index].checksum);
      kept[group] = previous.find(checksums, compression_recipe(options.compression));
      if (kept[group]) return;
      for (const uint32_t index : batch[group]) changed[group].push_back(read_again(index));
    });
    const auto compressed = compress_groups(changed, options);
    for (size_t group = 0; group < batch.size(); ++group) {
      write_frames(batch[group], kept[group] ? *kept[group] : compressed[group]);
    }
  }

  void write_frames(const PayloadGroup& group, std::span<const CompressedPayload> payloads) {
    for (size_t member = 0; member < group.size(); ++member) {
      const auto& [frame, base] = payloads[member];
      PayloadRecord& record = records[group[member]];
      record.codec = PayloadCodec::kZstd;
      record.base = base == kNoBase ? kNoBase : group[base];
      record.stored_size = static_cast<uint32_t>(frame.size());
      record.offset = files.append(side_files[group[member]], /*aligned=*/false, {frame});
    }
  }
};

/// Removes only those that the previous pack made under this pack's name, and that nothing needs
/// now.
void remove_old_side_files(const fs::path& pack, const PreviousPack& previous,
                           const PackFiles& files) {
  for (const std::string& name : previous.side_files()) {
    const fs::path path = pack.parent_path() / name;
    if (path.extension() == kSideFileExtension && path.stem().stem() == side_file_stem(pack) &&
        !files.has_side_file(name)) {
      std::error_code ignored;
      fs::remove(path, ignored);
    }
  }
}

/// A pack may be rewritten in place, with its side files. No other input may be overwritten.
void reject_overwriting_inputs(std::span<const DeviceImage> images, const fs::path& pack,
                               std::span<const std::string> side_files) {
  std::error_code ignored;
  std::set<fs::path> outputs = {pack};
  for (const std::string& name : std::set(side_files.begin(), side_files.end())) {
    if (!name.empty()) outputs.insert(pack.parent_path() / name);
  }
  std::erase_if(outputs, [&](const fs::path& output) { return !fs::exists(output, ignored); });
  if (outputs.empty()) return;

  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const DeviceImage& image : images) {
    if (!seen.emplace(image.origin.file, image.origin.side_file).second) continue;
    if (fs::equivalent(image.origin.file, pack, ignored)) continue;
    std::vector<fs::path> inputs = {image.origin.file};
    if (const fs::path side_file = image.origin.side_file; !side_file.empty()) {
      const fs::path directory = fs::canonical(image.origin.file, ignored).parent_path();
      inputs.insert(inputs.end(), {directory / side_file, directory / side_file.filename()});
    }
    for (const fs::path& output : outputs) {
      for (const fs::path& input : inputs) {
        if (!fs::equivalent(input, output, ignored)) continue;
        fail(Fault::kUsage, "the output '", output.string(), "' is also an input",
             input == image.origin.file ? ""
                                        : concat(", as a side file of '", image.origin.file, "'"),
             "; choose another name for the pack");
      }
    }
  }
}

}  // namespace

std::string side_file_name(const fs::path& pack, const Target& target) {
  if (target.family.empty()) return "";
  return concat(side_file_stem(pack), '.', target.family, kSideFileExtension);
}

void write_pack(std::vector<DeviceImage> images, const PackOptions& options, const fs::path& path) {
  sort_pack_images(images);
  check_pack_images(images, options.allow_different_params);

  TocWriter toc;
  std::vector<std::string> side_files;
  for (const DeviceImage& image : images) {
    const std::string& name =
        side_files.emplace_back(options.side_files ? side_file_name(path, image.target) : "");
    toc.add(image, name.empty() ? "" : (fs::path(options.side_file_dir) / name).string());
  }

  reject_overwriting_inputs(images, path, side_files);
  const PreviousPack previous(path);
  PackFiles files(path, toc.size());
  const std::vector<PayloadRecord> records =
      PayloadWriter{images, side_files, options, previous, files}.write();
  files.commit(toc.bytes(records, compression_recipe(options.compression), files.pack_size()));
  remove_old_side_files(path, previous, files);
}

}  // namespace devbin

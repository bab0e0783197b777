#include "build_tools/pack/pack_writer.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <span>

#include "build_tools/pack/frames.h"
#include "build_tools/pack/payload_writer.h"
#include "support/error.h"
#include "support/process.h"
#include "support/progress.h"

namespace devbin {
namespace {

constexpr std::string_view kSideFileExtension = ".dbside";

/// Any other extension stays, so that "k.v1" and "k.v2" do not share their side files.
std::string side_file_stem(const fs::path& pack) {
  return pack.extension() == ".dbpack" ? pack.stem() : pack.filename();
}

/// Decodes each image as the runtime will, from the files that are about to be renamed.
void read_back_payloads(const PackFiles& files, std::span<const DeviceImage> images,
                        std::span<const std::string> side_files, uint32_t jobs) {
  std::map<std::string, MappedFile> mapped;
  mapped.try_emplace("", files.temporary_path(""));
  for (const std::string& name : side_files) mapped.try_emplace(name, files.temporary_path(name));
  const Toc toc(mapped.at("").bytes());
  Progress progress("checking the pack", images.size());
  std::atomic<uint64_t> resident_bytes = 0;
  run_in_parallel(images.size(), jobs, [&](size_t index) {
    constexpr uint64_t kMaxResidentBytes = 8 << 20;
    resident_bytes += toc.entry(index).stored_size;
    if (resident_bytes > kMaxResidentBytes) {
      resident_bytes = 0;
      for (const auto& [name, file] : mapped) release_pages(file.bytes());
    }
    try {
      decode_payload(toc, toc.entry(index), {mapped.at(side_files[index]).bytes()});
    } catch (const Failure&) {
      fail(Fault::kBadInput, "the ", images[index].target.name, " image from '",
           images[index].origin.file, "' is different when it is read back from the new pack; if ",
           "that file did not change meanwhile, report this fault, and use --compress none");
    }
    progress.advance(1);
  });
}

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

PackStatistics write_pack(std::vector<DeviceImage> images, const PackOptions& options,
                          const fs::path& path) {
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
  const PreviousPack previous(path, options);
  PackFiles files(path, toc.size(), options.format_version);
  const auto [records, statistics] = write_payloads(images, side_files, options, previous, files);
  files.write_toc(toc.bytes(records, options, files.size("")));
  read_back_payloads(files, images, side_files, options.jobs);
  files.commit();
  remove_old_side_files(path, previous, files);
  return statistics;
}

}  // namespace devbin

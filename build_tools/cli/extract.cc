// devbin extract: a file's images, laid out as directories that `pack` and PREBUILT_DIR take.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "build_tools/cli/scanned_file.h"
#include "build_tools/formats/names.h"
#include "build_tools/manifest/image_metadata.h"
#include "support/content_hash.h"
#include "support/files.h"
#include "support/report.h"

namespace devbin {
namespace {

// Assigns each image a unique path. A file's name may state its target, so on a collision the
// directory is numbered: "gemm", "gemm-2".
class ExtractedPaths {
 public:
  fs::path take(const DeviceImage& image) {
    fs::path rest = harmless_file_name(image_file_name(image.target));
    if (!image.variant.empty()) rest = harmless_file_name(image.variant) / rest;
    const std::string module = harmless_module_name(image.module);
    uint64_t& number = last_numbers_[module + '/' + rest.string()];
    while (true) {
      const std::string directory = ++number == 1 ? module : concat(module, '-', number);
      const Owner owner{image.origin.container, image.module};
      if (owners_.try_emplace(directory, owner).first->second != owner) continue;
      if (taken_.insert(directory / rest).second) return directory / rest;
    }
  }

 private:
  using Owner = std::pair<uint64_t, std::string>;

  std::map<std::string, Owner> owners_;
  std::map<std::string, uint64_t> last_numbers_;
  std::set<fs::path> taken_;
};

// An image's bytes do not hold its exclusions, attributes and launch defaults, so a manifest lists
// those that have any. An existing manifest keeps its other entries, and its records of unchanged
// images.
class ExtractedManifests {
 public:
  explicit ExtractedManifests(fs::path directory) : directory_(std::move(directory)) {}

  /// `path` begins with the module's directory.
  void add(const fs::path& path, const DeviceImage& image, std::string_view bytes) {
    const fs::path module = *path.begin();
    const auto [slot, is_new] = by_module_.try_emplace(module);
    std::optional<Manifest>& manifest = slot->second;
    if (is_new) manifest = read_manifest(directory_ / module);
    const std::string metadata =
        image.origin.has_module_name ? metadata_of_kernels(examine(image).kernels) : "";
    if (!manifest && image.rule.excludes.empty() && image.attributes.empty() && metadata.empty())
      return;
    if (!manifest) manifest.emplace();

    const ImageRecord bare{
        .file = path.lexically_relative(module),
        .target = image.target.name,
        .variant = image.variant.empty() ? "" : harmless_file_name(image.variant),
        .hash = content_hash(bytes)};
    auto record = std::ranges::find(manifest->images, bare.file, &ImageRecord::file);
    if (record == manifest->images.end()) record = manifest->images.insert(record, bare);
    if (record->hash != bare.hash) *record = bare;
    record->excludes = image.rule.excludes;
    record->attributes = image.attributes;
    record->metadata = metadata;
  }

  void write() const {
    for (const auto& [module, manifest] : by_module_) {
      if (manifest) write_manifest(directory_ / module, *manifest);
    }
  }

 private:
  fs::path directory_;
  std::map<fs::path, std::optional<Manifest>> by_module_;
};

class ExtractCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    files_.declare(flags);
    flags.option("-o,--output", directory_,
                 "Output directory; it gets a subdirectory for each module",
                 {.value_name = "DIR", .required = true});
  }

  void run(const TargetMap& map) override {
    ExtractedPaths paths;
    ExtractedManifests manifests(directory_);
    uint64_t missing = 0;
    files_.scan_some(map, [&](const DeviceImage& image) {
      const fs::path path = paths.take(image);
      try {
        const SharedBytes bytes = image.read_bytes();
        if (needs_writing(path, bytes.view)) {
          manifests.add(path, image, bytes.view);
          write_file(directory_ / path, bytes.view);
        }
        fmt::print("{}\n", (directory_ / path).string());
      } catch (const Failure& failure) {
        if (failure.fault() != Fault::kNoMatch) throw;
        report_note(failure.what());
        ++missing;
      }
    });
    manifests.write();
    if (missing != 0) {
      fail(Fault::kBadInput, "missing side files hold ", missing,
           " of the images; put those files beside ", files_.name());
    }
  }

 private:
  // False if `path` is an input and already holds `bytes`. Throws if an input would change.
  bool needs_writing(const fs::path& path, std::string_view bytes) {
    std::error_code ignored;
    if (inputs_.empty()) {
      for (const InputPath& input : files_.inputs()) {
        inputs_.emplace(fs::weakly_canonical(input.path, ignored), input.path);
      }
    }
    const auto find_input = [&](const fs::path& output) {
      return inputs_.find(fs::canonical(output, ignored));
    };
    const fs::path output = directory_ / path;
    if (find_input(output) != inputs_.end() && read_file(output) == bytes) return false;
    // An input directory includes its subdirectories, which are its variants.
    for (const fs::path& written :
         {output, output.parent_path(), directory_ / *path.begin(), fs::path(directory_)}) {
      const auto input = find_input(written);
      if (input == inputs_.end()) continue;
      fail(Fault::kUsage, "writing '", output.string(), "' would change the input '", input->second,
           "'; choose another output directory");
    }
    return true;
  }

  ScannedFiles files_;
  std::string directory_;
  std::map<fs::path, std::string> inputs_;  // By their real paths.
};

}  // namespace

const CommandInfo kExtractCommand = {
    "extract",
    make_command<ExtractCommand>,
    "Write the images in a file, byte for byte, and print their paths",
    {"devbin extract blas.dbpack -o images",
     "devbin extract libcurand.so --module libcurand.4 -o images"}};

}  // namespace devbin

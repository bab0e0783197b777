#include "build_tools/manifest/input_paths.h"

#include <algorithm>
#include <set>

#include "build_tools/formats/format.h"
#include "build_tools/formats/names.h"
#include "build_tools/manifest/image_directory.h"
#include "support/mapped_file.h"
#include "support/paths.h"
#include "support/report.h"

namespace devbin {
namespace {

// Empty if the file is not one bare image.
std::string target_of_bare_image(const TargetMap& map, const fs::path& file,
                                 std::string_view bytes) {
  try {
    const std::optional<ImageLabel> label = label_of_file_name(map, file.string());
    const ImageFormat* host = find_host_format(bytes);
    if (!find_device_format(bytes) &&
        !(host && ((label && label->exact) || host->has_kernels(bytes)))) {
      return "";
    }
    DeviceImage image;
    read_image({map, bytes, label, /*target_only=*/true}, image);
    return image.target.name;
  } catch (const Failure&) {
    return "";  // The scan reports it.
  }
}

// Other programs name their files manifest.json too.
bool has_valid_manifest(const fs::path& directory) {
  try {
    return read_manifest(directory).has_value();
  } catch (const Failure&) {
    return false;
  }
}

class InputSearch {
 public:
  explicit InputSearch(const TargetMap& map) : map_(map) {}

  void add(const fs::path& path) {
    std::error_code ignored;  // The scan reports a path that cannot be read.
    if (!fs::is_directory(path, ignored)) return inputs_.push_back({path});
    if (fs::exists(path / kManifestName, ignored)) return inputs_.push_back({path, true});
    root_ = fs::canonical(path);
    search(path);
  }

  std::vector<InputPath> take() {
    std::set<fs::path> seen;
    std::erase_if(inputs_, [&](const InputPath& input) {
      std::error_code error;
      const fs::path real = fs::canonical(input.path, error);
      return !error && !seen.insert(real).second;
    });
    return std::move(inputs_);
  }

 private:
  // What a directory is to the one that contains it.
  enum class Content { kNothing, kVariant, kOther };

  Content search(const fs::path& directory) {
    const size_t first = inputs_.size();
    std::set<std::string> targets;
    bool is_module = !fs::exists(directory / kManifestName);  // It is another program's.
    bool has_variants = false;
    for (const fs::path& path : sorted_entries(directory)) {
      std::error_code ignored;
      const std::string name = path.filename();
      if (fs::is_directory(path, ignored)) {
        const Content content = search_subdirectory(path);
        if (content == Content::kNothing) continue;
        has_variants = true;
        is_module &= content == Content::kVariant && harmless_file_name(name) == name;
      } else if (fs::is_regular_file(path, ignored)) {
        const MappedFile file(path);
        if (!may_hold_images(path, file.bytes().substr(0, kMemberHeadSize))) continue;
        inputs_.push_back({path});
        if (!is_module) continue;
        const std::string target = target_of_bare_image(map_, path, file.bytes());
        is_module = !target.empty() && !name.starts_with('.') && targets.insert(target).second;
      }
    }
    if (inputs_.size() == first) return Content::kNothing;
    if (!is_module) return Content::kOther;
    inputs_.resize(first);
    inputs_.push_back({directory, true});
    return has_variants ? Content::kOther : Content::kVariant;
  }

  Content search_subdirectory(const fs::path& path) {
    if (path.filename() == ".git") return Content::kNothing;
    if (has_valid_manifest(path)) {
      inputs_.push_back({path, true});
      const auto is_directory = [](const fs::path& entry) { return fs::is_directory(entry); };
      return std::ranges::any_of(sorted_entries(path), is_directory) ? Content::kOther
                                                                     : Content::kVariant;
    }
    if (!fs::is_symlink(path)) return search(path);
    if (!path_below(root_, fs::canonical(path))) {
      report_note(printable(concat("skipped '", path.string(), "', which is a link to a directory ",
                                   "elsewhere; pass it too, to read it")));
    }
    return Content::kNothing;
  }

  const TargetMap& map_;
  fs::path root_;
  std::vector<InputPath> inputs_;
};

}  // namespace

std::vector<InputPath> find_input_paths(const TargetMap& map, std::span<const std::string> paths) {
  InputSearch search(map);
  for (const std::string& path : paths) search.add(path);
  return search.take();
}

}  // namespace devbin

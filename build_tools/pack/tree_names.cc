#include "build_tools/pack/tree_names.h"

#include <algorithm>

#include "build_tools/formats/format.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

constexpr std::string_view kTreeSeparators = "_-.";

// People write sm80 for sm_80, and gfx90a-xnack+ for gfx90a:xnack+.
std::string without_punctuation(std::string_view text) {
  std::string letters = lower_case(text);
  std::erase_if(letters, [](char c) { return !is_spelled_with({&c, 1}, ""); });
  return letters;
}

class TargetSpellings {
 public:
  TargetSpellings(const TargetMap& map, std::span<const DeviceImage> images)
      : map_(map), images_(images) {}

  // Whether `text` is the target of an image, or a processor that it runs on.
  bool contains(std::string_view text) const {
    const std::string letters = without_punctuation(text);
    const std::optional<ImageLabel> label = parse_label(map_, text);
    return std::ranges::any_of(images_, [&](const DeviceImage& image) {
      if (letters == without_punctuation(image.target.name) ||
          letters == without_punctuation(image.target.processor)) {
        return true;
      }
      return label && (label->target.processor == image.target.processor ||
                       may_run_on(map_, image.rule, {.name = label->target.processor}));
    });
  }

  // Whether `text` is a target without its prefix: 80, 90a, 942.
  bool contains_number(std::string_view text) const {
    return std::ranges::any_of(images_, [&](const DeviceImage& image) {
      const std::string& name = image.target.name;
      return text == name.substr(std::min(name.find_first_of("0123456789"), name.size()));
    });
  }

 private:
  const TargetMap& map_;
  std::span<const DeviceImage> images_;
};

// A kernel's own name may mention an architecture, as in cutlass_sm80_gemm. So a target is taken
// from the middle of a name, or as a bare number, only if nothing else in the path states it.
std::string stem_without_target(std::string_view stem, const TargetSpellings& target,
                                bool is_in_directory) {
  constexpr size_t kMostWords = 4;  // As in gfx10-3-generic.
  const std::vector<std::string_view> words = split(stem, kTreeSeparators);
  const auto without = [&](size_t first, size_t last) {
    // One of the separators around the target goes with it.
    const auto* start = first > 0 ? words[first - 1].end() : stem.begin();
    const auto* end = last + 1 == words.size() ? stem.end()
                      : first > 0              ? words[last].end()
                                               : words[last + 1].begin();
    return std::string(stem.begin(), start) + std::string(end, stem.end());
  };
  for (size_t last = words.size(); last-- > 0;) {
    for (size_t first = last - std::min(last, kMostWords - 1); first <= last; ++first) {
      if (target.contains({words[first].begin(), words[last].end()})) return without(first, last);
    }
    if (is_in_directory) break;
    if (last + 1 == words.size() && last > 0 && target.contains_number(words[last])) {
      return without(last, last);
    }
  }
  return std::string(stem);
}

}  // namespace

std::string module_name_in_tree(const TargetMap& map, const fs::path& path,
                                std::span<const DeviceImage> images) {
  const TargetSpellings target(map, images);
  std::vector<std::string> parts;
  bool is_in_directory = false;
  for (const std::string directory : path.parent_path()) {
    if (target.contains(directory)) {
      is_in_directory = true;
    } else if (const auto label = parse_label(map, directory);
               label && label->target.name != "host") {
      fail(Fault::kBadInput, images.front().origin.file, ": it is in a directory for ", directory,
           ", but holds ", images.front().target.name, " code; move it, or build it again");
    } else {
      parts.push_back(directory);
    }
  }
  std::string stem = stem_without_target(path.filename().native(), target, is_in_directory);
  if (!stem.empty()) parts.push_back(std::move(stem));
  return join(parts, ".");
}

}  // namespace devbin

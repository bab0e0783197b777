#include "build_tools/formats/packable_images.h"

#include <algorithm>
#include <set>
#include <string>

#include "build_tools/formats/summary.h"
#include "support/report.h"

namespace devbin {

void drop_unlinked_copies(std::vector<FoundImage>& images, const std::filesystem::path& file) {
  const auto copies =
      static_cast<size_t>(std::ranges::count(images, true, &FoundImage::for_linker));
  if (copies == 0 || copies == images.size()) return;

  std::set<std::string> linked;
  std::set<std::string> relocatable;
  std::set<std::string> linked_targets;
  std::set<std::string> relocatable_targets;
  for (const FoundImage& image : images) {
    ImageInfo info = image.read_info();
    if (info.kernels.empty()) continue;
    (image.for_linker ? relocatable_targets : linked_targets).insert(info.target.name);
    for (ImageKernel& kernel : info.kernels) {
      (image.for_linker ? relocatable : linked).insert(std::move(kernel.info.name));
    }
  }
  std::vector<std::string> lost;
  std::ranges::set_difference(relocatable, linked, std::back_inserter(lost));
  if (!lost.empty() && lost.size() == relocatable.size()) return;
  std::vector<std::string> lost_targets;
  std::ranges::set_difference(relocatable_targets, linked_targets,
                              std::back_inserter(lost_targets));

  std::erase_if(images, [](const FoundImage& image) { return image.for_linker; });
  std::string note = concat(file.string(), ": skipped ", count_of(copies, "unlinked image"),
                            " from separable compilation, and took the linked ones");
  if (!lost_targets.empty()) note += concat("; none is linked for ", join(lost_targets, ", "));
  if (!lost.empty()) note += concat("; the device link left out ", summarize_names(lost));
  report_note(printable(note));
}

void drop_empty_containers(std::vector<FoundImage>& images) {
  if (images.empty() || images.front().container == images.back().container) return;
  std::set<uint64_t> with_code;
  for (const FoundImage& image : images) {
    if (with_code.contains(image.container)) continue;
    if (image.has_module_name || !may_be_empty(image) || !image.read_info().is_empty) {
      with_code.insert(image.container);
    }
  }
  if (with_code.empty()) return;
  std::erase_if(images,
                [&](const FoundImage& image) { return !with_code.contains(image.container); });
}

bool may_be_empty(const FoundImage& image) {
  constexpr uint64_t kLargestEmptyImage = 16 << 10;
  return image.size <= kLargestEmptyImage;
}

}  // namespace devbin

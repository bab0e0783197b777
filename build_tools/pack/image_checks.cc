// The conditions that the images of one pack must meet.
#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

#include "build_tools/formats/format.h"
#include "build_tools/formats/module_images.h"
#include "build_tools/formats/names.h"
#include "build_tools/pack/pack_writer.h"
#include "runtime/pack/cxx_name.h"
#include "support/error.h"

namespace devbin {
namespace {

void check_attributes(const DeviceImage& image) {
  for (const auto& [key, value] : image.attributes) {
    check_attribute_key(key);
    if ((key + value).find('\0') != std::string::npos) {
      fail(Fault::kBadInput, "an attribute holds a NUL; remove it");
    }
  }
  for (const ImageFormat* format : image_formats()) {
    const std::string_view key = format->required_attribute;
    if (key.empty() || format->name != image.target.format) continue;
    const auto found = std::ranges::find(image.attributes, key, &Attributes::value_type::first);
    if (found == image.attributes.end() ||
        std::ranges::count(split(format->attribute_values, " "), found->second) == 0) {
      fail(Fault::kBadInput, "an image for ", image.target.name, " needs the attribute '", key,
           "' to be one of: ", format->attribute_values, "; pass --attribute ", key, "=VALUE");
    }
  }
}

void check_distinct(const DeviceImage& first, const DeviceImage& second) {
  if (image_identity(first) != image_identity(second)) return;
  fail(Fault::kBadInput, "module '", qualified_module(first), "' has two images for ",
       first.target.name, ": '", first.origin.file, "' and '", second.origin.file,
       "'; leave one out, or assign each a variant, as MODULE@VARIANT=PATH");
}

/// "(4 bytes at 0, 8 bytes at 8)". The kinds are left out, as not every format states them.
std::string param_layout(const KernelInfo& kernel) {
  std::vector<std::string> params;
  params.reserve(kernel.params.size());
  for (const Param& param : kernel.params) {
    params.push_back(concat(param.size, " bytes at ", param.offset));
  }
  return concat('(', join(params, ", "), ')');
}

struct KernelInImage {
  const DeviceImage* image;
  const KernelInfo* kernel;
};

/// Offsets are not compared: a parameter aligned above 16 bytes, such as a CUtensorMap, has an
/// offset that depends on the SM. Callers pass parameters by position, so that is harmless.
void check_same_params(std::span<const KernelInImage> copies) {
  const KernelInImage& first = copies.front();
  constexpr auto kSize = &Param::size;
  for (const KernelInImage& other : copies) {
    if (std::ranges::equal(first.kernel->params, other.kernel->params, {}, kSize, kSize)) continue;
    fail(Fault::kBadInput, "kernel '", first.kernel->shown_name(), "' of module '",
         qualified_module(*first.image), "' has different parameters in two images; rebuild them ",
         "from one source, or pass --allow-different-params\n  ", first.image->target.name, "  ",
         param_layout(*first.kernel), "  ", first.image->origin.file, "\n  ",
         other.image->target.name, "  ", param_layout(*other.kernel), "  ",
         other.image->origin.file);
  }
}

/// `siblings` are the images of one module and variant: a caller may get any of them.
void compare_kernels(std::span<const DeviceImage> siblings, bool allow_different_params,
                     std::vector<std::string>& notes) {
  std::map<std::string_view, std::vector<KernelInImage>> by_symbol;
  for (const DeviceImage& image : siblings) {
    for (const ImageKernel& kernel : image.kernels) {
      by_symbol[kernel.info.name].push_back({&image, &kernel.info});
    }
  }
  // Where a symbol is missing, another compiler may have mangled the same kernel differently.
  std::map<std::string, std::vector<KernelInImage>> partial;
  for (const auto& [symbol, copies] : by_symbol) {
    if (!allow_different_params) check_same_params(copies);
    if (copies.size() == siblings.size()) continue;
    std::ranges::copy(copies, std::back_inserter(partial[kernel_identity(*copies.front().kernel)]));
  }
  std::map<std::string, std::vector<std::string>> missing_by_targets;
  for (const auto& [identity, copies] : partial) {
    std::vector<std::string> lacking;
    for (const DeviceImage& image : siblings) {
      if (std::ranges::count(copies, &image, &KernelInImage::image) == 0) {
        lacking.push_back(image.target.name);
      }
    }
    if (lacking.empty()) continue;
    missing_by_targets[join(lacking, ", ")].push_back(copies.front().kernel->shown_name());
  }
  for (const auto& [targets, names] : missing_by_targets) {
    notes.push_back(concat("module '", qualified_module(siblings.front()), "': ",
                           names.size() == 1 ? "kernel " : "kernels ", summarize_names(names),
                           names.size() == 1 ? " is" : " are", " missing from ", targets));
  }
}

}  // namespace

void sort_pack_images(std::span<DeviceImage> images) {
  for (DeviceImage& image : images) std::ranges::sort(image.attributes);
  std::ranges::sort(images, {}, [](const DeviceImage& image) {
    return std::tuple_cat(image_identity(image), std::tie(image.origin.file));
  });
}

void check_pack_images(std::span<const DeviceImage> sorted, bool allow_different_params) {
  check_pack_image_count(sorted.size());
  for (size_t i = 0; i < sorted.size(); ++i) {
    const DeviceImage& image = sorted[i];
    about(image.origin.file, [&] {
      check_module_name(image.module);
      if (!image.variant.empty()) check_variant_name(image.variant);
      check_attributes(image);
    });
    if (i > 0) check_distinct(sorted[i - 1], image);
  }
  std::vector<std::string> notes;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto last = std::find_if(first, sorted.end(), [&](const DeviceImage& image) {
      return image.module != first->module || image.variant != first->variant;
    });
    compare_kernels({first, last}, allow_different_params, notes);
    first = last;
  }
  report_first_notes(notes,
                     "groups of kernels are missing from some of their module's images; "
                     "'devbin inspect' lists each image's kernels");
}

}  // namespace devbin

#include "build_tools/formats/image.h"

#include <algorithm>

#include "build_tools/formats/demangle.h"
#include "build_tools/formats/format.h"
#include "build_tools/vendors/registry.h"
#include "support/report.h"

namespace devbin {
namespace {

const ImageFormat& format_of_image(std::string_view bytes) {
  if (const ImageFormat* format = find_device_format(bytes)) return *format;
  if (const ImageFormat* format = find_host_format(bytes)) return *format;
  if (const ContainerFormat* container = find_container_format(bytes)) {
    fail(Fault::kBadInput, "it is ", container->description,
         ", not a bare image; extract the images with 'devbin extract'");
  }
  fail_unrecognized(bytes);
}

void check_label(const ImageLabel& label, const DeviceImage& image) {
  const Target& stated = label.target;
  if (stated == image.target) return;
  const bool runs_there = stated.processor == image.target.processor ||
                          list_has_device(image.rule.serves, stated.processor);
  if (label.exact || !runs_there) {
    fail(Fault::kBadInput, "it is mislabelled: it is named for ", stated.name, ", but holds ",
         image.target.name, " code; rename it to ", image_file_name(image.target),
         ", or build it again");
  }
}

// A launcher writes each argument where the image says.
void check_argument_block(const KernelInfo& kernel) {
  const auto outside = [&](const Param& param) {
    return uint64_t{param.offset} + param.size > kernel.args_size;
  };
  if (std::ranges::any_of(kernel.params, outside) || std::ranges::any_of(kernel.hidden, outside)) {
    fail_damaged("an argument of kernel '", kernel.name, "' is outside its argument block");
  }
}

}  // namespace

void check_image_size(uint64_t size) {
  if (size > kMaxPackImageSize) {
    fail(Fault::kBadInput, "it claims ", size,
         " bytes, past the limit of 2 GiB for an image; split the module, or fetch it again");
  }
}

std::optional<ImageLabel> parse_label(const TargetMap& map, std::string_view text) {
  try {
    if (std::optional<Target> target = map.find_target(text)) return ImageLabel{std::move(*target)};
    return std::nullopt;
  } catch (const Failure&) {
    return std::nullopt;  // It only begins like a target: "gfx_blit".
  }
}

bool is_named_as_image(const std::filesystem::path& file) {
  const std::string extension = lower_case(file.extension().string());
  return extension == ".dbpack" ||
         std::ranges::any_of(all_vendor_tools(), [&](const VendorTools& vendor) {
           return std::ranges::count(split(vendor.extensions, " "), extension) > 0;
         });
}

std::optional<ImageLabel> label_of_file_name(const TargetMap& map, std::string_view file_name) {
  file_name.remove_prefix(file_name.rfind('/') + 1);
  if (std::optional<Target> target = map.target_of_file_name(file_name)) {
    return ImageLabel{std::move(*target), true};
  }
  const std::vector<std::string_view> parts = split(file_name, ".");
  return parts.size() >= 2 ? parse_label(map, parts[parts.size() - 2]) : std::nullopt;
}

void set_target(const TargetMap& map, std::string_view target_name, DeviceImage& image) {
  std::optional<ImageLabel> label = parse_label(map, target_name);
  if (!label) fail_damaged("it is built for '", target_name, "', which is not a target");
  image.target = std::move(label->target);
  Rule rule = map.rule(image.target);
  rule.excludes =
      std::move(image.rule.excludes);  // These come from a manifest, not from the bytes.
  image.rule = std::move(rule);
}

void read_image(const ImageSource& source, DeviceImage& image) {
  check_image_size(source.bytes.size());
  format_of_image(source.bytes).read(source, image);
  if (source.label) check_label(*source.label, image);
  for (const ImageKernel& kernel : image.kernels) check_argument_block(kernel.info);
  add_cxx_names(image);
  std::ranges::stable_sort(image.kernels, {}, [](const ImageKernel& kernel) -> const std::string& {
    return kernel.info.name;
  });
}

DeviceImage examine(DeviceImage image) {
  if (const auto read = std::exchange(image.read_facts, nullptr)) read(image);
  return image;
}

DeviceImage examine_if_present(DeviceImage image) {
  try {
    if (const auto read = std::exchange(image.read_facts, nullptr)) read(image);
  } catch (const Failure& failure) {
    if (failure.fault() != Fault::kNoMatch) throw;
    image.unloadable = failure.what();
  }
  return image;
}

DeviceImage read_loadable_image(const TargetMap& map, std::string_view bytes,
                                std::string_view file_name) {
  DeviceImage image;
  with_printable_errors(
      [&] { read_image({map, bytes, label_of_file_name(map, file_name)}, image); });
  if (!image.rejection().empty()) fail(Fault::kBadInput, image.rejection());
  return image;
}

}  // namespace devbin

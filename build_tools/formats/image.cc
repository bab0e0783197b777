#include "build_tools/formats/image.h"

#include <algorithm>

#include "build_tools/formats/container.h"
#include "build_tools/formats/image_format.h"
#include "build_tools/formats/other_formats.h"
#include "runtime/pack/layout.h"
#include "support/report.h"

namespace devbin {
namespace {

const ImageFormat& format_of_image(std::string_view bytes) {
  if (const ImageFormat* format = find_device_format(bytes)) return *format;
  if (kHostFormat.recognizes(bytes)) return kHostFormat;
  if (const ContainerFormat* container = find_container_format(bytes)) {
    fail(Fault::kBadInput, "it is ", container->name,
         ", not a bare image; take the images out with 'devbin extract'");
  }
  fail_unrecognized(bytes);
}

void check_label(const ImageLabel& label, const ImageInfo& info) {
  const Target& said = label.target;
  if (said == info.target) return;
  const bool runs_there =
      said.processor == info.target.processor || list_has_device(info.rule.serves, said.processor);
  if (label.exact || !runs_there) {
    fail(Fault::kBadInput, "it is mislabelled: it is named for ", said.name, ", but holds ",
         info.target.name, " code; rename it to ", image_file_name(info.target),
         ", or build it again");
  }
}

// A launcher writes each argument where the image says.
void check_argument_block(const KernelInfo& kernel) {
  const auto outside = [&](const Param& param) {
    return uint64_t{param.offset} + param.size > kernel.args_size;
  };
  if (std::ranges::any_of(kernel.params, outside) || std::ranges::any_of(kernel.hidden, outside)) {
    fail_damaged("an argument of kernel '", kernel.name, "' lies outside its argument block");
  }
}

// For each constructor or destructor, clang emits a variable with one of these prefixes, and leaves
// it to the loader to run them. Only LLVM's own offload runtime does. The names are plain text in
// PTX and in a cubin's string table alike.
std::string why_constructors_are_unsupported(std::string_view bytes) {
  // The search is for the end of the prefix: its first letter is rare, which makes it fast.
  constexpr std::string_view kEnd = "ject_";
  for (size_t at = bytes.find(kEnd); at != bytes.npos; at = bytes.find(kEnd, at + 1)) {
    const std::string_view head = bytes.substr(0, at + kEnd.size());
    const bool is_constructor = head.ends_with("__init_array_object_");
    if (!is_constructor && !head.ends_with("__fini_array_object_")) continue;
    return concat("it has a device ", is_constructor ? "constructor" : "destructor",
                  ", which the CUDA driver never runs; use constant initializers, or move that "
                  "work into a kernel that the program launches");
  }
  return "";
}

bool ptx_declares_variables(std::string_view text) {
  return text.find(".global") != text.npos || text.find(".const") != text.npos;
}

}  // namespace

const ImageFormat* find_device_format(std::string_view bytes) {
  for (const ImageFormat* format : {&kCubinFormat, &kHsacoFormat, &kAscendFormat, &kPtxFormat}) {
    if (format->recognizes(bytes)) return format;
  }
  return nullptr;
}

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

std::optional<ImageLabel> label_of_file_name(const TargetMap& map, std::string_view file_name) {
  file_name.remove_prefix(file_name.rfind('/') + 1);
  if (std::optional<Target> target = map.target_of_file_name(file_name)) {
    return ImageLabel{std::move(*target), true};
  }
  const std::vector<std::string_view> parts = split(file_name, ".");
  return parts.size() >= 2 ? parse_label(map, parts[parts.size() - 2]) : std::nullopt;
}

ImageInfo start_image_info(const TargetMap& map, std::string_view target_name) {
  const std::optional<ImageLabel> label = parse_label(map, target_name);
  if (!label) fail_damaged("it is built for '", target_name, "', which is not a target");
  return {.target = label->target, .rule = map.rule(label->target)};
}

ImageInfo read_image(const ImageSource& source) {
  check_image_size(source.bytes.size());
  const ImageFormat& format = format_of_image(source.bytes);
  ImageInfo info = format.read(source);
  if (!source.target_only && (&format == &kPtxFormat || &format == &kCubinFormat)) {
    info.unsupported = why_constructors_are_unsupported(source.bytes);
  }
  if (!source.target_only && &format == &kPtxFormat) {
    info.is_empty = info.kernels.empty() && !ptx_declares_variables(source.bytes);
  }
  if (source.label) check_label(*source.label, info);
  for (const ImageKernel& kernel : info.kernels) check_argument_block(kernel.info);
  std::ranges::stable_sort(info.kernels, {}, [](const ImageKernel& kernel) -> const std::string& {
    return kernel.info.name;
  });
  return info;
}

ImageInfo read_image(const TargetMap& map, std::string_view bytes, std::string_view file_name) {
  return with_printable_errors(
      [&] { return read_image({map, bytes, label_of_file_name(map, file_name)}); });
}

ImageInfo read_loadable_image(const TargetMap& map, std::string_view bytes,
                              std::string_view file_name) {
  ImageInfo info = read_image(map, bytes, file_name);
  if (!info.rejection().empty()) fail(Fault::kBadInput, info.rejection());
  return info;
}

}  // namespace devbin

#include "build_tools/formats/format.h"

#include "build_tools/vendors/registry.h"

namespace devbin {
namespace {

template <typename Format>
std::vector<const Format*> collect_formats(std::vector<const Format*> VendorTools::* list,
                                           std::vector<const Format*> formats = {}) {
  for (const VendorTools& vendor : all_vendor_tools()) {
    formats.insert(formats.end(), (vendor.*list).begin(), (vendor.*list).end());
  }
  return formats;
}

const ImageFormat* find_image_format(std::string_view bytes, bool for_host) {
  for (const ImageFormat* format : image_formats()) {
    if ((format->has_kernels != nullptr) == for_host && format->recognizes(bytes)) return format;
  }
  return nullptr;
}

}  // namespace

std::span<const ImageFormat* const> image_formats() {
  static const auto kFormats = collect_formats(&VendorTools::image_formats);
  return kFormats;
}

std::span<const ContainerFormat* const> container_formats() {
  static const auto kFormats =
      collect_formats(&VendorTools::container_formats, {&kOffloadBinaryFormat});
  return kFormats;
}

const ImageFormat* find_device_format(std::string_view bytes) {
  return find_image_format(bytes, false);
}

const ImageFormat* find_host_format(std::string_view bytes) {
  return find_image_format(bytes, true);
}

const ContainerFormat* find_container_format(std::string_view bytes) {
  for (const ContainerFormat* format : container_formats()) {
    if (bytes.starts_with(format->magic)) return format;
  }
  return nullptr;
}

std::string foreign_code_for_triple(std::string_view triple) {
  const std::string_view machine = triple.substr(0, triple.find('-'));
  for (const VendorTools& vendor : all_vendor_tools()) {
    if (!vendor.triple_prefix.empty() && machine.starts_with(vendor.triple_prefix)) return "";
  }
  return machine.empty() ? "" : concat("code for ", machine);
}

void reject_bomb(uint64_t decompressed_size, const std::function<std::string()>& read_head) {
  constexpr uint64_t kUncheckedSize = 16 << 20;
  check_image_size(decompressed_size);
  if (decompressed_size <= kUncheckedSize) return;
  const std::string head = read_head();
  if (find_device_format(head) == nullptr && find_container_format(head) == nullptr) {
    fail_damaged("it would decompress to ", decompressed_size, " bytes that are not an image");
  }
}

std::string_view intermediate_code_name(std::string_view bytes) {
  if (bytes.starts_with("BC\xc0\xde") || bytes.starts_with("\xde\xc0\x17\x0b")) {
    return "LLVM bitcode";
  }
  return bytes.starts_with("\x03\x02\x23\x07") ? "SPIR-V" : "";
}

void fail_unrecognized(std::string_view bytes) {
  std::vector<MistakenFile> mistakes = {
      {kLfsPointerMagic, "it is a Git LFS pointer, not the file; run 'git lfs pull'"},
      {"!<thin>\n", "it is a thin archive, which only names its members; pass those files instead"},
      {"\177ELF", "it is truncated, or not 64-bit little-endian ELF; fetch or build it again"}};
  for (const VendorTools& vendor : all_vendor_tools()) {
    mistakes.insert(mistakes.end(), vendor.mistaken_files.begin(), vendor.mistaken_files.end());
  }
  if (bytes.empty()) fail(Fault::kBadInput, "it is empty; fetch or build it again");
  for (const auto& [magic, message] : mistakes) {
    if (bytes.starts_with(magic)) fail(Fault::kBadInput, message);
  }
  if (const std::string_view name = intermediate_code_name(bytes); !name.empty()) {
    fail(Fault::kBadInput, "it is ", name, ", which no driver loads; compile it first");
  }
  std::vector<std::string> known;
  for (const ImageFormat* format : image_formats()) known.emplace_back(format->description);
  fail(Fault::kBadInput, "it is not a device image (",
       join(std::span(known).first(known.size() - 1), ", "), " or ", known.back(),
       "); check the path, or build it again");
}

}  // namespace devbin

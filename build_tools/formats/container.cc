#include "build_tools/formats/container.h"

#include <algorithm>

#include "build_tools/formats/image_format.h"

namespace devbin {

std::span<const ContainerFormat* const> container_formats() {
  static constexpr const ContainerFormat* kFormats[] = {
      &kFatbinFormat, &kOffloadBundleFormat, &kCompressedBundleFormat, &kOffloadBinaryFormat};
  return kFormats;
}

const ContainerFormat* find_container_format(std::string_view bytes) {
  for (const ContainerFormat* format : container_formats()) {
    if (bytes.starts_with(format->magic)) return format;
  }
  return nullptr;
}

std::string foreign_code_for_triple(std::string_view triple) {
  const std::string_view machine = triple.substr(0, triple.find('-'));
  if (machine.empty() || machine.starts_with("amdg") || machine.starts_with("nvptx")) return "";
  return concat("code for ", machine);
}

void reject_bomb(uint64_t decompressed_size, const std::function<std::string()>& read_head) {
  constexpr uint64_t kHarmlessSize = 16 << 20;
  check_image_size(decompressed_size);
  if (decompressed_size <= kHarmlessSize) return;
  const std::string head = read_head();
  if (find_device_format(head) == nullptr && find_container_format(head) == nullptr) {
    fail_damaged("it would expand to ", decompressed_size, " bytes that are not an image");
  }
}

void reject_extreme_ratio(uint64_t stored_size, uint64_t decompressed_size) {
  // Code shrinks some tens of times. Only a run of one byte reaches this, and only with zstd.
  constexpr uint64_t kMostRatio = 1024;
  constexpr uint64_t kLargestOfAnyRatio = 256 << 20;
  if (decompressed_size <= std::max(kLargestOfAnyRatio, kMostRatio * stored_size)) return;
  fail(Fault::kBadInput, "its ", stored_size, " bytes would expand to ", decompressed_size,
       ", past the limit of ", kMostRatio,
       " times; fetch it again, or build it without compression");
}

SharedBytes share_bytes(std::string bytes) {
  auto storage = std::make_shared<const std::string>(std::move(bytes));
  return {*storage, storage};
}

}  // namespace devbin

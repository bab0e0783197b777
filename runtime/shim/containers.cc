#include "runtime/shim/containers.h"

#include <array>
#include <charconv>
#include <string>
#include <vector>

#include "support/error.h"

namespace devbin::shim {
namespace {

constexpr size_t kFatbinHeaderSize = 16;
constexpr size_t kMinimumFatbinEntrySize = 64;
constexpr size_t kFatbinPayloadSizeOffset = 8;

size_t round_up(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

/// Stands in when no image is installed. No GPU runs PTX for a later target, so the runtime reports
/// "no kernel image" for this unit's kernels, and for no others.
Image ptx_that_no_gpu_runs() {
  constexpr std::string_view kEntry =
      "0100010140000000"                  // PTX, the format's version, and the header's size.
      "00000000000000000000000000000000"  // The payload's sizes.
      "00000800de030000"                  // PTX ISA 8.0, and target 990.
      "00000000000000001100000000000000"  // No name, and the flags for 64-bit Linux.
      "00000000000000000000000000000000";
  return {kEntry, ".version 8.0\n.target sm_990\n.address_size 64\n"};
}

/// Stands in for a code object that is not installed. If a bundle has no entry for a GPU, HIP 5
/// aborts, and HIP 6 also fails on every later GPU. With this one, loading fails on that GPU alone.
/// It must not look like ELF: both releases crash when they unload an ELF file that did not load.
std::string_view code_object_that_does_not_load() {
  static constexpr std::array<char, 64> kZeros{};
  return {kZeros.data(), kZeros.size()};
}

std::string decode_fatbin_entry_header(std::string_view hexadecimal) {
  std::string header(hexadecimal.size() / 2, '\0');
  bool is_valid = header.size() >= kMinimumFatbinEntrySize;
  for (size_t index = 0; index < header.size(); ++index) {
    const char* digits = &hexadecimal[2 * index];
    uint8_t byte = 0;
    is_valid &= std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    header[index] = static_cast<char>(byte);
  }
  if (!is_valid) fail(Fault::kBadInput, "its pack has a damaged fatbin entry; install it again");
  return header;
}

/// PTX is text, and must end with a NUL.
uint64_t fatbin_payload_size(const Image& image) {
  const bool is_ptx = image.entry.starts_with("0100");
  return round_up(image.bytes.size() + (is_ptx && !image.bytes.ends_with('\0') ? 1 : 0), 8);
}

}  // namespace

Container make_fatbin(std::span<const Image> chosen) {
  std::vector<Image> images(chosen.begin(), chosen.end());
  std::erase_if(images, [](const Image& image) { return image.bytes.empty(); });
  if (images.empty()) images.push_back(ptx_that_no_gpu_runs());
  uint64_t entries_size = 0;
  for (const Image& image : images) {
    entries_size += image.entry.size() / 2 + fatbin_payload_size(image);
  }

  Container fatbin(kFatbinHeaderSize + entries_size);
  fatbin.write_integer<uint32_t>(0, 0xba55ed50);
  fatbin.write_integer<uint16_t>(4, 1);  // The version.
  fatbin.write_integer<uint16_t>(6, kFatbinHeaderSize);
  fatbin.write_integer(8, entries_size);
  size_t offset = kFatbinHeaderSize;
  for (const Image& image : images) {
    const std::string header = decode_fatbin_entry_header(image.entry);
    fatbin.write(offset, header);
    fatbin.write_integer(offset + kFatbinPayloadSizeOffset, fatbin_payload_size(image));
    fatbin.write(offset + header.size(), image.bytes);
    offset += header.size() + fatbin_payload_size(image);
  }
  return fatbin;
}

// LLVM's ClangOffloadBundler.rst specifies the layout.
Container make_offload_bundle(std::span<const Image> images) {
  constexpr std::string_view kMagic = "__CLANG_OFFLOAD_BUNDLE__";
  constexpr size_t kDescriptorSize = 24;
  // Like clang's, the bundle begins with an empty entry for the host. HIP ignores its triple.
  std::vector<Image> entries = {{.entry = "host-x86_64-unknown-linux-gnu-"}};
  for (const Image& image : images) {
    entries.push_back(
        {image.entry, image.bytes.empty() ? code_object_that_does_not_load() : image.bytes});
  }
  size_t table_size = kMagic.size() + sizeof(uint64_t);
  size_t payloads_size = 0;
  for (const Image& image : entries) {
    table_size += kDescriptorSize + image.entry.size();
    payloads_size += round_up(image.bytes.size(), Container::kAlignment);
  }

  size_t payload = round_up(table_size, Container::kAlignment);
  Container bundle(payload + payloads_size);
  bundle.write(0, kMagic);
  bundle.write_integer<uint64_t>(kMagic.size(), entries.size());
  size_t descriptor = kMagic.size() + sizeof(uint64_t);
  for (const Image& image : entries) {
    bundle.write_integer<uint64_t>(descriptor, payload);
    bundle.write_integer<uint64_t>(descriptor + 8, image.bytes.size());
    bundle.write_integer<uint64_t>(descriptor + 16, image.entry.size());
    bundle.write(descriptor + kDescriptorSize, image.entry);
    bundle.write(payload, image.bytes);
    descriptor += kDescriptorSize + image.entry.size();
    payload += round_up(image.bytes.size(), Container::kAlignment);
  }
  return bundle;
}

}  // namespace devbin::shim

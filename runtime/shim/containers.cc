#include "runtime/shim/containers.h"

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
  return {.entry =
              "0100"
              "0101"
              "40000000"  // PTX; the format's version; the header's size.
              "0000000000000000"
              "0000000000000000"  // The payload's sizes.
              "0000"
              "0800"
              "de030000"  // PTX ISA 8.0; compute_990.
              "0000000000000000"
              "1100000000000000"  // No name; 64-bit Linux.
              "0000000000000000"
              "0000000000000000",
          .bytes = ".version 8.0\n.target sm_990\n.address_size 64\n"};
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

Container make_fatbin(std::span<const Image> images) {
  const Image placeholder = ptx_that_no_gpu_runs();
  if (images.empty()) images = {&placeholder, 1};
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
  entries.insert(entries.end(), images.begin(), images.end());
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

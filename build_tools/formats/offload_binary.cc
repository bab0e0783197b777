// LLVM's offload binary (llvm/Object/OffloadBinary.h): one image with a table of strings. A module
// is several of them back to back.
#include "build_tools/formats/container.h"

namespace devbin {
namespace {

constexpr std::string_view kOffloadBinaryMagic = "\x10\xff\x10\xad";

struct OffloadBinaryHeader {
  uint32_t magic;
  uint32_t version;
  uint64_t size;
  uint64_t entry_offset;
  uint64_t entry_size;
};

struct OffloadBinaryEntry {
  uint16_t image_kind;
  uint16_t offload_kind;
  uint32_t flags;
  uint64_t strings_offset;
  uint64_t string_count;
  uint64_t image_offset;
  uint64_t image_size;
};

struct OffloadBinaryString {
  uint64_t key_offset;
  uint64_t value_offset;
};

std::string_view offload_binary_arch(std::string_view binary, const OffloadBinaryEntry& entry) {
  constexpr size_t kLongestArch = 256;
  const auto string_at = [binary](uint64_t offset) {
    slice(binary, offset, 1, "a string");
    const std::string_view rest = binary.substr(offset, kLongestArch);
    return rest.substr(0, rest.find('\0'));
  };
  for (uint64_t i = 0; i < entry.string_count; ++i) {
    const auto pair = load_at<OffloadBinaryString>(
        binary, entry.strings_offset + i * sizeof(OffloadBinaryString), "a string table");
    if (string_at(pair.key_offset) == "arch") return string_at(pair.value_offset);
  }
  return {};
}

Container open_offload_binaries(std::string_view bytes) {
  Container run;
  while (bytes.substr(run.size).starts_with(kOffloadBinaryMagic)) {
    const auto header = load_at<OffloadBinaryHeader>(bytes, run.size, "an offload binary's header");
    if (header.version != 1) {
      fail(Fault::kBadInput, "it is an offload binary of version ", header.version,
           ", and this devbin reads version 1; use a later devbin");
    }
    const std::string_view binary = slice(bytes, run.size, header.size, "an offload binary");
    const auto entry = load_at<OffloadBinaryEntry>(binary, header.entry_offset, "its entry");
    run.members.push_back(
        {.name = concat("entry ", run.members.size() + 1),
         .bytes = slice(binary, entry.image_offset, entry.image_size, "its image"),
         .label = std::string(offload_binary_arch(binary, entry))});
    run.size += binary.size();
  }
  return run;
}

}  // namespace

const ContainerFormat kOffloadBinaryFormat = {"an LLVM offload binary", kOffloadBinaryMagic,
                                              open_offload_binaries};

}  // namespace devbin

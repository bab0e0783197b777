// LLVM's offload binary (llvm/Object/OffloadBinary.h): images, each with a table of strings.
// Version 1 holds one image, and version 2 any number. A module is one or more of them back to
// back.
#include <algorithm>

#include "build_tools/formats/format.h"

namespace devbin {
namespace {

constexpr std::string_view kOffloadBinaryMagic = "\x10\xff\x10\xad";

struct OffloadBinaryHeader {
  uint32_t magic;
  uint32_t version;
  uint64_t size;
  uint64_t entry_offset;
  uint64_t entry_count;  // In version 1, the size of the only entry.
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

// Version 2 adds the size of the value, which then need not end in a NUL.
struct OffloadBinaryString {
  uint64_t key_offset;
  uint64_t value_offset;
};

std::string_view offload_binary_string(std::string_view binary, uint32_t version,
                                       const OffloadBinaryEntry& entry, std::string_view key) {
  constexpr uint64_t kLongestString = 256;
  constexpr uint64_t kMaxStrings = 1024;
  const auto string_at = [binary](uint64_t offset, uint64_t limit) {
    slice(binary, offset, std::min<uint64_t>(limit, 1), "a string");
    const std::string_view rest = binary.substr(offset, limit);
    return rest.substr(0, rest.find('\0'));
  };
  const uint64_t stride = sizeof(OffloadBinaryString) + (version == 1 ? 0 : sizeof(uint64_t));
  for (uint64_t i = 0; i < std::min(entry.string_count, kMaxStrings); ++i) {
    const std::string_view row =
        slice(binary, entry.strings_offset + i * stride, stride, "a string table");
    const auto pair = load_at<OffloadBinaryString>(row, 0, "a string table");
    if (string_at(pair.key_offset, kLongestString) != key) continue;
    const uint64_t size =
        version == 1 ? kLongestString : load_at<uint64_t>(row, sizeof pair, "a string table");
    return string_at(pair.value_offset, std::min(size, kLongestString));
  }
  return {};
}

void add_offload_binary_members(std::string_view binary, const OffloadBinaryHeader& header,
                                std::vector<Member>& members) {
  constexpr uint64_t kMaxEntries = 4096;
  constexpr uint32_t kMetadataOnly = 1;
  const uint64_t count = header.version == 1 ? 1 : header.entry_count;
  if (count == 0 || count > kMaxEntries) {
    fail_damaged("the offload binary claims ", count, " entries");
  }
  uint64_t image_bytes = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const auto entry = load_at<OffloadBinaryEntry>(
        binary, header.entry_offset + i * sizeof(OffloadBinaryEntry), "its entry");
    if (header.version > 1 && (entry.flags & kMetadataOnly) != 0) continue;
    const auto value_of = [&](std::string_view key) {
      return offload_binary_string(binary, header.version, entry, key);
    };
    members.push_back({.name = concat("entry ", members.size() + 1),
                       .bytes = slice(binary, entry.image_offset, entry.image_size, "its image"),
                       .label = std::string(value_of("arch")),
                       .foreign_code = foreign_code_for_triple(value_of("triple"))});
    image_bytes += entry.image_size;
    if (image_bytes > binary.size()) fail_damaged("the offload binary's images overlap");
  }
}

Container open_offload_binaries(std::string_view bytes) {
  Container run;
  while (bytes.substr(run.size).starts_with(kOffloadBinaryMagic)) {
    const auto header = load_at<OffloadBinaryHeader>(bytes, run.size, "an offload binary's header");
    if (header.version < 1 || header.version > 2) {
      fail(Fault::kBadInput, "it is an offload binary of version ", header.version,
           ", and this devbin reads versions 1 and 2; use a later devbin");
    }
    const std::string_view binary = slice(bytes, run.size, header.size, "an offload binary");
    add_offload_binary_members(binary, header, run.members);
    run.size += binary.size();
  }
  return run;
}

}  // namespace

const ContainerFormat kOffloadBinaryFormat = {"an LLVM offload binary", kOffloadBinaryMagic,
                                              open_offload_binaries, ".llvm.offloading"};

}  // namespace devbin

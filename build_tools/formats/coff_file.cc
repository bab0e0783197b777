#include "build_tools/formats/coff_file.h"

#include <algorithm>
#include <array>

#include "build_tools/formats/bytes.h"

namespace devbin {
namespace {

struct CoffHeader {
  uint16_t machine, section_count;
  uint32_t time, symbols_offset, symbol_count;
  uint16_t optional_header_size, flags;
};

// The header of an object that was compiled with /bigobj.
struct BigCoffHeader {
  uint32_t signature;
  uint16_t version, machine;
  uint32_t time;
  std::array<char, 16> class_id;
  std::array<uint32_t, 4> unused;
  uint32_t section_count, symbols_offset, symbol_count;
};

struct CoffSectionHeader {
  std::array<char, 8> name;
  uint32_t virtual_size, address, size, offset;
  std::array<uint32_t, 3> unused;
  uint32_t flags;
};

struct CoffTables {
  uint64_t sections = 0;
  uint64_t section_count = 0;
  uint64_t strings = 0;  // They follow the symbols.
};

constexpr std::string_view kPeSignature("PE\0\0", 4);
constexpr uint64_t kPeSignaturePointer = 0x3c;

bool is_big_coff_object(std::string_view bytes) {
  constexpr std::string_view kClassId =
      "\xc7\xa1\xba\xd1\xee\xba\xa9\x4b\xaf\x20\xfa\xf6\x6a\xa4\xdc\xb8";
  return bytes.size() >= sizeof(BigCoffHeader) &&
         bytes.substr(offsetof(BigCoffHeader, class_id)).starts_with(kClassId);
}

CoffTables find_coff_tables(std::string_view bytes) {
  if (is_big_coff_object(bytes)) {
    const auto header = load_at<BigCoffHeader>(bytes, 0, "its header");
    return {sizeof header, header.section_count,
            header.symbols_offset + uint64_t{20} * header.symbol_count};
  }
  const uint64_t start =
      is_pe_file(bytes)
          ? load_at<uint32_t>(bytes, kPeSignaturePointer, "its header") + kPeSignature.size()
          : 0;
  const auto header = load_at<CoffHeader>(bytes, start, "its header");
  return {start + sizeof header + header.optional_header_size, header.section_count,
          header.symbols_offset + uint64_t{18} * header.symbol_count};
}

}  // namespace

bool is_pe_file(std::string_view bytes) {
  if (!bytes.starts_with("MZ") || bytes.size() < kPeSignaturePointer + 4) return false;
  const auto offset = load_at<uint32_t>(bytes, kPeSignaturePointer, "its header");
  return offset <= bytes.size() && bytes.substr(offset).starts_with(kPeSignature);
}

bool is_coff_object(std::string_view bytes) {
  constexpr uint16_t kAmd64 = 0x8664;
  constexpr uint16_t kArm64 = 0xaa64;
  if (is_big_coff_object(bytes)) return true;
  if (bytes.size() < sizeof(CoffHeader) + sizeof(CoffSectionHeader)) return false;
  // An object has no magic number, so the first section's name must be plausible too.
  const auto header = load_at<CoffHeader>(bytes, 0, "its header");
  return (header.machine == kAmd64 || header.machine == kArm64) &&
         header.optional_header_size == 0 &&
         bytes.find_first_of("./", sizeof header) == sizeof header;
}

std::vector<HostSection> read_coff_sections(std::string_view bytes) {
  constexpr uint32_t kInitializedData = 0x40;
  constexpr uint32_t kDiscardableOrCode = 0x22000000;
  constexpr size_t kLongestName = 1024;
  const bool is_linked = is_pe_file(bytes);
  const CoffTables tables = find_coff_tables(bytes);
  const std::string_view table =
      slice(bytes, tables.sections, tables.section_count * sizeof(CoffSectionHeader),
            "the section table");
  std::vector<HostSection> sections;
  uint64_t total = 0;
  for (size_t offset = 0; offset < table.size(); offset += sizeof(CoffSectionHeader)) {
    const auto header = load_at<CoffSectionHeader>(table, offset, "a section header");
    if (header.offset == 0) continue;
    // An object has "/OFFSET" in place of a long name. A linker cuts it to 8 characters instead.
    std::string_view name = table.substr(offset, header.name.size());
    name = name.substr(0, name.find('\0'));
    const auto in_strings = name.starts_with('/') ? parse_number(name.substr(1)) : std::nullopt;
    if (in_strings && tables.strings + *in_strings < bytes.size()) {
      name = bytes.substr(tables.strings + *in_strings, kLongestName);
      name = name.substr(0, name.find('\0'));
    }
    // A linker pads each section in the file, and not always with zeros.
    const uint32_t size = is_linked && header.virtual_size != 0
                              ? std::min(header.size, header.virtual_size)
                              : header.size;
    sections.push_back(
        {.name = name,
         .bytes = slice(bytes, header.offset, size, "a section"),
         .is_data = (header.flags & (kInitializedData | kDiscardableOrCode)) == kInitializedData,
         .may_be_truncated = name.size() == header.name.size()});
    total += size;
    if (total > bytes.size()) fail_damaged("its sections overlap");
  }
  return sections;
}

}  // namespace devbin

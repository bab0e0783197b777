// The bytes of a pack, for its reader and its writer. docs/pack-format.md is the specification.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <string_view>

namespace devbin {

static_assert(std::endian::native == std::endian::little, "packs are read in place");

inline constexpr uint32_t kPackVersion = 2;
inline constexpr std::array<char, 8> kPackMagic = {'D', 'E', 'V', 'B', 'I', 'N', 'P', 'K'};
inline constexpr std::array<char, 8> kSideFileMagic = {'D', 'E', 'V', 'B', 'I', 'N', 'S', 'F'};

/// Applies to an embedded pack, an uncompressed payload, and each stream in a decompressed chain.
inline constexpr uint64_t kPackAlignment = 64;
inline constexpr uint64_t kMaxPackImages = 1'000'000;
inline constexpr uint64_t kMaxPackImageSize = uint64_t{2} << 30;
inline constexpr uint64_t kMaxKernelTableSize = uint64_t{256} << 20;
/// The maximum number of frames that the reader decompresses for one stream.
constexpr uint32_t max_chain_length(uint32_t version) { return version == 1 ? 3 : 6; }

// From format 2 on, these bound the memory for decompressing an image by the image's own size.
constexpr uint64_t max_stream_size(uint64_t payload_size) { return 2 * payload_size + (64 << 10); }
constexpr uint64_t max_chain_size(uint64_t stream_size) { return 16 * stream_size + (4 << 20); }

/// The sections that hold a host file's packs. Linkers merge the large ones with other large data.
inline constexpr std::string_view kPackSection = ".devbin_pack";
inline constexpr std::string_view kLargeSectionPrefix = ".lrodata";

constexpr uint64_t padded_to(uint64_t size, uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

constexpr uint64_t pack_aligned(uint64_t offset) { return padded_to(offset, kPackAlignment); }

struct PackHeader {
  std::array<char, 8> magic = kPackMagic;
  uint32_t version = kPackVersion;
  uint32_t recipe = 0;  ///< Identifies the compression settings. Readers ignore it.
  uint64_t size = 0;
  uint64_t entries_offset = 0;
  uint64_t entry_count = 0;
  uint64_t strings_offset = 0;
  uint64_t strings_size = 0;
  uint64_t checksum = 0;
};

struct SideFileHeader {
  std::array<char, 8> magic = kSideFileMagic;
  uint32_t version = kPackVersion;
  uint32_t reserved = 0;
};

/// The strings of an entry, in the order of PackEntry::strings.
enum EntryString : size_t {
  kModuleString,
  kVariantString,
  kTargetString,
  kFormatString,
  kServesString,
  kGenericString,
  kFeaturesString,
  kExcludesString,
  kDriverString,
  kDriverReasonString,
  kSideFileString,
  kAttributesString,  ///< Keys and values, each with its NUL; an empty key ends them.
  kEntryStringCount,
};

enum class PayloadCodec : uint32_t { kNone = 0, kZstd = 1, kColumns = 2 };

inline constexpr uint32_t kNoBase = UINT32_MAX;

struct PayloadChecksum {
  uint64_t low = 0;
  uint64_t high = 0;

  auto operator<=>(const PayloadChecksum&) const = default;
};

/// A payload is an image, a NUL, and the image's kernel table.
struct PayloadRecord {
  uint64_t offset = 0;  ///< From the start of the pack, or of the side file.
  uint32_t stored_size = 0;
  uint32_t image_size = 0;
  uint32_t table_size = 0;
  PayloadCodec codec = PayloadCodec::kNone;
  /// In format 1, the entry whose chain this one was compressed against, or kNoBase. In format 2,
  /// the offset of the code stream, or 0.
  uint64_t link = 0;
  PayloadChecksum checksum;

  uint64_t size() const { return uint64_t{image_size} + 1 + table_size; }
  uint32_t base_entry() const { return static_cast<uint32_t>(link); }
};

struct PackEntry {
  std::array<uint32_t, kEntryStringCount> strings{};  ///< Offsets into the string pool.
  PayloadRecord payload;
  uint32_t rank = 0;
  uint32_t checksum = 0;
};

static_assert(sizeof(PackHeader) == 64 && sizeof(SideFileHeader) == 16 && sizeof(PackEntry) == 104);

template <typename Record>
std::string_view record_bytes(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

using EntryStrings = std::array<std::string_view, kEntryStringCount>;

uint64_t header_checksum(const PackHeader& header);
/// Covers the entry's index and strings too, so that a reader checks only the entries that it uses.
uint32_t entry_checksum(uint64_t index, const PackEntry& entry, const EntryStrings& strings);
uint32_t stream_checksum(std::string_view stored);
PayloadChecksum payload_checksum(std::string_view image, std::string_view kernel_table);

}  // namespace devbin

// NVIDIA's fat binary. NVIDIA does not document it; this layout is what fatbinary writes.
#include "build_tools/formats/container.h"
#include "build_tools/formats/expander.h"

namespace devbin {
namespace {

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

struct FatbinEntry {
  enum Kind : uint16_t { kPtx = 1, kCubin = 2, kLtoIr = 8 };
  enum Flag : uint64_t {
    kLz4 = 0x2000,
    kZstd = 0x8000,
    kArchSpecific = 0x100000,
    kFamilySpecific = 0x200000,
  };

  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t compressed_size;
  uint32_t unread_1[2];
  uint32_t sm;
  uint32_t unread_2[2];
  uint64_t flags;
  uint64_t unread_3;
  uint64_t expanded_size;
};
static_assert(sizeof(FatbinEntry) == 64);

SharedBytes expand_fatbin_entry(const FatbinEntry& entry, std::string_view stored) {
  const uint64_t size = entry.expanded_size;
  if ((entry.flags & FatbinEntry::kLz4) != 0) {
    refuse_bomb(size, [&] { return expand_lz4(stored, size, kMemberHeadSize); });
    return share_bytes(expand_lz4(stored, size, size));
  }
  refuse_bomb(size, [&] { return Expander::zstd(stored)->read(kMemberHeadSize); });
  refuse_extreme_ratio(stored.size(), size);
  const std::unique_ptr<Expander> expander = Expander::zstd(stored);
  std::string bytes = expander->read(size);
  expander->finish();
  return share_bytes(std::move(bytes));
}

Member describe_fatbin_entry(const FatbinEntry& entry, std::string_view payload) {
  Member member{.bytes = payload};
  if (entry.kind != FatbinEntry::kPtx && entry.kind != FatbinEntry::kCubin) {
    member.other_code =
        entry.kind == FatbinEntry::kLtoIr ? "LTO IR" : concat("fatbin kind ", entry.kind);
    return member;
  }
  member.label = concat(entry.kind == FatbinEntry::kPtx ? "compute_" : "sm_", entry.sm);
  if ((entry.flags & FatbinEntry::kArchSpecific) != 0) {
    member.label += 'a';
  } else if ((entry.flags & FatbinEntry::kFamilySpecific) != 0) {
    member.label += 'f';
  }
  if ((entry.flags & (FatbinEntry::kLz4 | FatbinEntry::kZstd)) != 0) {
    member.bytes = slice(payload, 0, entry.compressed_size, "a fatbin entry's compressed data");
    member.expanded_size = entry.expanded_size;
    member.expand = [entry, stored = member.bytes] { return expand_fatbin_entry(entry, stored); };
  }
  return member;
}

Container open_fatbin(std::string_view bytes) {
  const auto header = load_at<FatbinHeader>(bytes, 0, "the fatbin's header");
  if (header.version != 1) {
    fail(Fault::kBadInput, "it is a fatbin of version ", header.version,
         ", and this devbin reads version 1; use a later devbin");
  }
  if (header.header_size < sizeof header) fail_damaged("the fatbin's header is too short");
  const std::string_view entries =
      slice(bytes, header.header_size, header.entries_size, "the fatbin");

  Container fatbin{.size = header.header_size + header.entries_size};
  for (uint64_t offset = 0; offset < entries.size();) {
    const auto entry = load_at<FatbinEntry>(entries, offset, "a fatbin entry's header");
    if (entry.header_size < sizeof entry) fail_damaged("a fatbin entry's header is too short");
    offset += entry.header_size;
    const std::string_view payload = slice(entries, offset, entry.padded_size, "a fatbin entry");
    offset += payload.size();
    fatbin.members.push_back(describe_fatbin_entry(entry, payload));
    fatbin.members.back().name = concat("entry ", fatbin.members.size());
  }
  return fatbin;
}

}  // namespace

const ContainerFormat kFatbinFormat = {"a fatbin", "\x50\xed\x55\xba", open_fatbin};

}  // namespace devbin

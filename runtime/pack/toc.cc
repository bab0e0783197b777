#include "runtime/pack/toc.h"

#include <cstring>

#include "support/error.h"

namespace devbin {
namespace {

template <typename... Parts>
[[noreturn]] void fail_damaged_pack(const Parts&... cause) {
  fail(Fault::kBadInput, "the pack is damaged: ", cause..., "; build or copy it again");
}

bool is_in_bounds(uint64_t offset, uint64_t size, uint64_t total) {
  return offset <= total && size <= total - offset;
}

/// Takes a string and its NUL off the front of `pool`.
std::string_view take_pool_string(std::string_view& pool) {
  const size_t end = pool.find('\0');
  if (end == std::string_view::npos) fail_damaged_pack("a string is not terminated");
  const std::string_view text = pool.substr(0, end);
  pool.remove_prefix(end + 1);
  return text;
}

std::string_view attribute_list_at(std::string_view pool) {
  std::string_view rest = pool;
  while (!take_pool_string(rest).empty()) take_pool_string(rest);
  return pool.substr(0, pool.size() - rest.size() - 1);
}

}  // namespace

bool starts_with_pack(std::string_view bytes) {
  return bytes.starts_with(record_bytes(kPackMagic));
}

Toc::Toc(std::string_view bytes) {
  if (!starts_with_pack(bytes)) {
    fail(Fault::kBadInput, "it is not a devbin pack; make one with `devbin pack`");
  }
  if (bytes.size() < sizeof header_) fail_damaged_pack("it is truncated within its header");
  std::memcpy(&header_, bytes.data(), sizeof header_);
  if (header_.version > kPackVersion) {
    fail(Fault::kBadInput, "the pack has format version ", header_.version,
         ", and this devbin reads up to version ", kPackVersion, "; upgrade devbin");
  }
  if (header_.version == 0 || header_.checksum != header_checksum(header_)) {
    fail_damaged_pack("its header has a wrong checksum");
  }
  if (header_.size > bytes.size()) {
    fail_damaged_pack("it is truncated, at ", bytes.size(), " of ", header_.size, " bytes");
  }
  if (header_.entry_count > kMaxPackImages) {
    fail_damaged_pack("it claims ", header_.entry_count, " images, and the limit is ",
                      kMaxPackImages);
  }
  if (header_.size < sizeof header_ ||
      !is_in_bounds(header_.entries_offset, header_.entry_count * sizeof(PackEntry),
                    header_.size) ||
      !is_in_bounds(header_.strings_offset, header_.strings_size, header_.size)) {
    fail_damaged_pack("its table of contents is out of bounds");
  }
  bytes_ = bytes.substr(0, header_.size);
}

std::pair<PackEntry, EntryStrings> Toc::checked_entry(uint64_t index) const {
  if (index >= entry_count()) fail_damaged_pack("it has no entry ", index);
  PackEntry entry;
  std::memcpy(&entry, bytes_.data() + header_.entries_offset + index * sizeof entry, sizeof entry);

  const std::string_view pool = bytes_.substr(header_.strings_offset, header_.strings_size);
  EntryStrings strings;
  for (size_t i = 0; i < strings.size(); ++i) {
    if (entry.strings[i] >= pool.size()) fail_damaged_pack("a string offset is out of bounds");
    std::string_view rest = pool.substr(entry.strings[i]);
    strings[i] = i == kAttributesString ? attribute_list_at(rest) : take_pool_string(rest);
  }
  if (entry.checksum != entry_checksum(index, entry, strings)) {
    fail_damaged_pack("entry ", index, " has a wrong checksum");
  }
  if (entry.payload.image_size > kMaxPackImageSize) {
    fail_damaged_pack("entry ", index, " claims an image over the limit of 2 GiB");
  }
  if (entry.payload.table_size > kMaxKernelTableSize) {
    fail_damaged_pack("entry ", index, " claims a kernel table over the limit of 256 MiB");
  }
  // Compressed entries of format 2 share their streams, which state their own sizes.
  const bool is_one_range = version() == 1 || entry.payload.codec == PayloadCodec::kNone;
  if (is_one_range && strings[kSideFileString].empty() &&
      !is_in_bounds(entry.payload.offset, entry.payload.stored_size, bytes_.size())) {
    fail_damaged_pack("the image of entry ", index, " is out of bounds");
  }
  return {entry, strings};
}

TocEntry Toc::entry(uint64_t index) const {
  const auto [stored, strings] = checked_entry(index);
  TocEntry entry{
      .index = index,
      .module = strings[kModuleString],
      .variant = strings[kVariantString],
      .target = strings[kTargetString],
      .format = strings[kFormatString],
      .rule = {.serves = std::string(strings[kServesString]),
               .generic = std::string(strings[kGenericString]),
               .features = std::string(strings[kFeaturesString]),
               .excludes = std::string(strings[kExcludesString]),
               .driver_reason = std::string(strings[kDriverReasonString]),
               .rank = stored.rank},
      .size = stored.payload.image_size,
      .stored_size = stored.payload.stored_size,
      .side_file = strings[kSideFileString],
      .payload = stored.payload,
  };
  try {
    if (!strings[kDriverString].empty()) {
      entry.rule.minimum_driver = parse_driver(strings[kDriverString]);
    }
  } catch (const Failure& failure) {
    fail_damaged_pack("entry ", index, ": ", failure.what());
  }
  for (std::string_view rest = strings[kAttributesString]; !rest.empty();) {
    const std::string_view key = take_pool_string(rest);
    entry.attributes.emplace_back(key, take_pool_string(rest));
  }
  return entry;
}

template <typename Key, typename KeyOf>
std::pair<uint64_t, uint64_t> Toc::equal_range(const Key& key, const KeyOf& key_of) const {
  const auto key_at = [&](uint64_t index) { return key_of(checked_entry(index).second); };
  uint64_t first = 0;
  for (uint64_t end = entry_count(); first < end;) {
    const uint64_t middle = first + (end - first) / 2;
    if (key_at(middle) < key) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  uint64_t last = first;
  while (last < entry_count() && key_at(last) == key) ++last;
  return {first, last};
}

std::pair<uint64_t, uint64_t> Toc::find_module(std::string_view module) const {
  return equal_range(module, [](const EntryStrings& strings) { return strings[kModuleString]; });
}

std::pair<uint64_t, uint64_t> Toc::find_variant(std::string_view module,
                                                std::string_view variant) const {
  return equal_range(std::pair(module, variant), [](const EntryStrings& strings) {
    return std::pair(strings[kModuleString], strings[kVariantString]);
  });
}

}  // namespace devbin

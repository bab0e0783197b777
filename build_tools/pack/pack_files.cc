#include "build_tools/pack/pack_files.h"

#include "build_tools/pack/frames.h"
#include "runtime/pack/layout.h"
#include "support/error.h"

namespace devbin {

PackFiles::PackFiles(const fs::path& pack, uint64_t toc_size, uint32_t format_version)
    : directory_(pack.parent_path()), format_version_(format_version), pack_(pack) {
  pack_.output.seek(toc_size);
  pack_.size = toc_size;
}

void PackFiles::File::write(std::string_view bytes) {
  output.write(bytes);
  size += bytes.size();
}

PackFiles::File& PackFiles::file_named(const std::string& side_file) {
  if (side_file.empty()) return pack_;
  const auto [known, is_new] = side_files_.try_emplace(side_file, directory_ / side_file);
  if (is_new) known->second.write(record_bytes(SideFileHeader{.version = format_version_}));
  return known->second;
}

uint64_t PackFiles::append(const std::string& side_file, bool aligned,
                           std::initializer_list<std::string_view> parts) {
  File& file = file_named(side_file);
  if (aligned) file.write(std::string(pack_aligned(file.size) - file.size, '\0'));
  const uint64_t offset = file.size;
  for (const std::string_view part : parts) file.write(part);
  return offset;
}

const fs::path& PackFiles::temporary_path(const std::string& side_file) const {
  return (side_file.empty() ? pack_ : side_files_.at(side_file)).output.temporary_path();
}

void PackFiles::write_toc(std::string_view toc) {
  pack_.output.seek(0);
  pack_.output.write(toc);
}

void PackFiles::commit() {
  // The pack comes last: a build system that sees a new pack may assume that its side files are new
  // too.
  for (auto& [name, file] : side_files_) file.output.commit();
  pack_.output.commit();
}

void TocWriter::add(const DeviceImage& image, std::string_view side_file) {
  std::array<std::string, kEntryStringCount> strings;
  strings[kModuleString] = image.module;
  strings[kVariantString] = image.variant;
  strings[kTargetString] = image.target.name;
  strings[kFormatString] = image.target.format;
  strings[kServesString] = image.rule.serves;
  strings[kGenericString] = image.rule.generic;
  strings[kFeaturesString] = image.rule.features;
  strings[kExcludesString] = image.rule.excludes;
  strings[kDriverString] = image.rule.minimum_driver.text();
  strings[kDriverReasonString] = image.rule.driver_reason;
  strings[kSideFileString] = side_file;
  for (const auto& [key, value] : image.attributes) {
    strings[kAttributesString] += concat(key, '\0', value, '\0');
  }

  Entry& entry = entries_.emplace_back();
  entry.fields.rank = image.rule.rank;
  for (size_t i = 0; i < strings.size(); ++i) {
    const auto [known, is_new] =
        offsets_.try_emplace(strings[i], static_cast<uint32_t>(pool_.size()));
    if (is_new) pool_.append(strings[i]).push_back('\0');
    entry.fields.strings[i] = known->second;
    entry.strings[i] = known->first;
  }
  if (pool_.size() > UINT32_MAX) {
    fail(Fault::kBadInput, "the names and attributes take over 4 GiB; make several packs");
  }
}

uint64_t TocWriter::size() const {
  return sizeof(PackHeader) + entries_.size() * sizeof(PackEntry) + pool_.size();
}

std::string TocWriter::bytes(std::span<const PayloadRecord> payloads, const PackOptions& options,
                             uint64_t pack_size) const {
  PackHeader header{.version = options.format_version,
                    .recipe = compression_recipe(options.compression),
                    .size = pack_size,
                    .entries_offset = sizeof(PackHeader),
                    .entry_count = entries_.size(),
                    .strings_offset = size() - pool_.size(),
                    .strings_size = pool_.size()};
  header.checksum = header_checksum(header);

  std::string toc(record_bytes(header));
  for (size_t index = 0; index < entries_.size(); ++index) {
    PackEntry entry = entries_[index].fields;
    entry.payload = payloads[index];
    entry.checksum = entry_checksum(index, entry, entries_[index].strings);
    toc += record_bytes(entry);
  }
  return toc + pool_;
}

}  // namespace devbin

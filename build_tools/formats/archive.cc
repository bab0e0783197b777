// The `ar` archive, with GNU's and BSD's ways of holding long names.
#include <algorithm>
#include <charconv>

#include "build_tools/formats/container.h"

namespace devbin {
namespace {

constexpr std::string_view kArchiveMagic = "!<arch>\n";

uint64_t read_archive_number(std::string_view field) {
  uint64_t number = 0;
  if (std::from_chars(field.begin(), field.end(), number).ec != std::errc()) {
    fail_damaged("an archive member's header has '", field, "' in place of a number");
  }
  return number;
}

Container open_archive(std::string_view bytes) {
  constexpr size_t kHeaderSize = 60;
  constexpr size_t kLongestName = 1024;
  constexpr std::string_view kNameEnds("\n\0", 2);
  Container archive{.size = bytes.size()};
  std::string_view long_names;
  for (uint64_t offset = kArchiveMagic.size(); offset < bytes.size();) {
    const std::string_view header = slice(bytes, offset, kHeaderSize, "an archive member's header");
    std::string_view data = slice(bytes, offset + kHeaderSize,
                                  read_archive_number(header.substr(48, 10)), "an archive member");
    offset += kHeaderSize + padded_to(data.size(), 2);

    std::string_view name = header.substr(0, 16);
    if (name.starts_with("// ")) long_names = data;
    if (name.starts_with("// ") || name.starts_with("/ ") || name.starts_with("/SYM64/")) continue;
    if (name.starts_with('/')) {
      name = long_names.substr(std::min(read_archive_number(name.substr(1)), long_names.size()));
    } else if (name.starts_with("#1/")) {
      name = slice(data, 0, read_archive_number(name.substr(3)), "an archive member's name");
      data.remove_prefix(name.size());
    }
    name = name.substr(0, kLongestName);
    name = name.substr(0, name.find_first_of(kNameEnds));
    name = name.substr(0, name.find_last_not_of("/ ") + 1);
    archive.members.push_back({.name = std::string(name), .bytes = data});
  }
  return archive;
}

}  // namespace

const ContainerFormat kArchiveFormat = {"an archive", kArchiveMagic, open_archive};

}  // namespace devbin

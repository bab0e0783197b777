// A stamp is NUL-separated fields: the key, the image's hash and the toolchain, then for each file
// its role, its identity and its path. It is private to one build of the tool, which the key names.
#include "build_tools/compile/stamp.h"

#include "build_tools/system/file_identity.h"

namespace devbin {

std::optional<Stamp> read_current_stamp(const fs::path& file, const std::string& key) {
  if (!fs::exists(file)) return std::nullopt;
  const std::string text = read_file(file);
  const std::vector<std::string_view> fields = split(text, std::string_view("\0", 1));
  if (fields.empty() || fields.size() % 3 != 0 || fields[0] != key) return std::nullopt;
  Stamp stamp{key, {.hash = std::string(fields[1]), .toolchain = std::string(fields[2].substr(1))}};
  for (size_t at = 3; at < fields.size(); at += 3) {
    if (file_identity(fields[at + 2]).text != fields[at + 1]) return std::nullopt;
    auto& files = fields[at] == "project" ? stamp.image.dependencies : stamp.image.toolchain_files;
    files.emplace_back(fields[at + 2]);
  }
  return stamp;
}

void write_stamp(const fs::path& file, const Stamp& stamp, int64_t start_ns) {
  // No field may be empty, and the toolchain's name can be.
  std::string text = concat(stamp.key, '\0', stamp.image.hash, '\0', ' ', stamp.image.toolchain);
  for (const fs::path& path : stamp.image.dependencies) {
    const FileIdentity identity = file_identity(path);
    if (identity.text.empty() || identity.changed_ns > start_ns) return;
    text += concat('\0', "project", '\0', identity.text, '\0', path.native());
  }
  for (const fs::path& path : stamp.image.toolchain_files) {
    text += concat('\0', "toolchain", '\0', file_identity(path).text, '\0', path.native());
  }
  write_file(file, text);
}

}  // namespace devbin

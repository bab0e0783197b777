#include "build_tools/manifest/manifest.h"

#include "support/error.h"

namespace devbin {

std::optional<Manifest> read_manifest(const fs::path& directory) {
  const fs::path file = directory / kManifestName;
  if (!fs::exists(file)) return std::nullopt;
  const std::string json = read_file(file);
  return about(file.string(), [&] { return parse_manifest(json, directory); });
}

void write_manifest(const fs::path& directory, const Manifest& manifest) {
  write_file_if_changed(directory / kManifestName, format_manifest(manifest, directory));
}

}  // namespace devbin

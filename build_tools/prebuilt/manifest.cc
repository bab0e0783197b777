#include "build_tools/prebuilt/manifest.h"

#include "targets/error.h"

namespace devbin {

std::optional<Manifest> read_manifest(const fs::path& folder) {
  const fs::path file = folder / kManifestName;
  if (!fs::exists(file)) return std::nullopt;
  const std::string json = read_file(file);
  return about(file.string(), [&] { return parse_manifest(json, folder); });
}

void write_manifest(const fs::path& folder, const Manifest& manifest) {
  write_file_if_changed(folder / kManifestName, format_manifest(manifest, folder));
}

}  // namespace devbin

#include "build_tools/prebuilt/manifest.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <set>

#include "build_tools/prebuilt/namesakes.h"
#include "runtime/pack/mapped_file.h"
#include "targets/error.h"

namespace devbin {
namespace {

std::string hash_text(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::string content_hash(std::string_view bytes) {
  // Git's test for text, since it is Git that changes line ends.
  if (bytes.find('\0') != std::string_view::npos) {
    return hash_text(XXH3_128bits(bytes.data(), bytes.size()));
  }
  bytes = without_byte_order_mark(bytes);
  std::string text;
  for (size_t end = 0; (end = bytes.find("\r\n")) != std::string_view::npos;) {
    text += bytes.substr(0, end);
    bytes.remove_prefix(end + 1);
  }
  text += bytes;
  return hash_text(XXH3_128bits(text.data(), text.size()));
}

std::string file_hash(const fs::path& file) { return content_hash(MappedFile(file).bytes()); }

fs::path settled_path(const fs::path& path) {
  const fs::path whole = fs::absolute(path);
  if (fs::is_directory(whole)) return fs::canonical(whole);
  return (fs::weakly_canonical(whole.parent_path()) / whole.filename()).lexically_normal();
}

std::optional<fs::path> path_below(const fs::path& folder, const fs::path& path) {
  fs::path below = path.lexically_relative(folder);
  if (below.empty() || *below.begin() == "..") return std::nullopt;
  return below;
}

ImageRecord record_inputs(const Recipe& recipe, const std::vector<fs::path>& headers) {
  ImageRecord record{.flags = recipe.flags};
  for (const fs::path& folder : recipe.include_folders) {
    record.include_folders.push_back(settled_path(folder));
  }
  std::set<fs::path> seen;
  for (const fs::path& source : recipe.sources) {
    record.sources.push_back({*seen.insert(settled_path(source)).first, file_hash(source)});
  }
  for (const fs::path& header : headers) {
    const auto [path, is_new] = seen.insert(settled_path(header));
    if (is_new) record.headers.push_back({*path, file_hash(header)});
  }
  record.namesakes = find_namesakes(record);
  return record;
}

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

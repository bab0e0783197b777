// The text of manifest.json. Empty fields are left out, and all is in a fixed order, for small
// diffs.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "build_tools/prebuilt/manifest.h"
#include "targets/error.h"

namespace devbin {
namespace {

using ManifestJson = nlohmann::ordered_json;
using Words = std::vector<std::string>;

constexpr int kManifestVersion = 1;
constexpr std::string_view kManifestCure =
    "; restore it from version control, or delete it and build the images again";

// A file that is found by name is written as in an #include: "<config.h>".
std::string path_to_manifest(const fs::path& path, const fs::path& folder) {
  return path.is_absolute() ? path.lexically_relative(folder).string()
                            : concat('<', path.string(), '>');
}

fs::path path_from_manifest(const std::string& text, const fs::path& folder) {
  if (text.starts_with('<') && text.ends_with('>')) return text.substr(1, text.size() - 2);
  return settled_path((folder / text).lexically_normal());
}

ManifestJson files_to_manifest(const std::vector<RecordedFile>& files, const fs::path& folder) {
  ManifestJson list = ManifestJson::array();
  for (const RecordedFile& file : files) {
    list.push_back({{"path", path_to_manifest(file.path, folder)}, {"hash", file.hash}});
  }
  return list;
}

std::vector<RecordedFile> files_from_manifest(const ManifestJson& list, const fs::path& folder) {
  std::vector<RecordedFile> files;
  for (const ManifestJson& file : list) {
    files.push_back({path_from_manifest(file.at("path"), folder), file.at("hash")});
  }
  return files;
}

ManifestJson without_empty_fields(const ManifestJson& object) {
  ManifestJson kept = ManifestJson::object();
  for (const auto& [key, value] : object.items()) {
    const bool empty = value.is_string() ? value.get<std::string>().empty() : value.empty();
    if (!empty) kept[key] = value;
  }
  return kept;
}

ManifestJson record_to_manifest(ImageRecord& record, const fs::path& folder) {
  std::ranges::sort(record.headers, {},
                    [&](const RecordedFile& file) { return path_to_manifest(file.path, folder); });
  Words include_folders;
  for (const fs::path& path : record.include_folders) {
    include_folders.push_back(path_to_manifest(path, folder));
  }
  ManifestJson attributes = ManifestJson::object();
  for (const auto& [key, value] : record.attributes) attributes[key] = value;
  return without_empty_fields({{"file", record.file},
                               {"target", record.target},
                               {"variant", record.variant},
                               {"hash", record.hash},
                               {"toolchain", record.toolchain},
                               {"excludes", record.excludes},
                               {"attributes", attributes},
                               {"flags", record.flags},
                               {"include_folders", include_folders},
                               {"sources", files_to_manifest(record.sources, folder)},
                               {"headers", files_to_manifest(record.headers, folder)}});
}

ImageRecord record_from_manifest(const ManifestJson& entry, const fs::path& folder) {
  ImageRecord record{
      .file = entry.at("file"),
      .target = entry.at("target"),
      .variant = entry.value("variant", ""),
      .hash = entry.at("hash"),
      .toolchain = entry.value("toolchain", ""),
      .excludes = entry.value("excludes", ""),
      .flags = entry.value("flags", Words{}),
      .sources = files_from_manifest(entry.value("sources", ManifestJson::array()), folder),
      .headers = files_from_manifest(entry.value("headers", ManifestJson::array()), folder)};
  const ManifestJson attributes = entry.value("attributes", ManifestJson::object());
  for (const auto& [key, value] : attributes.items()) record.attributes.emplace_back(key, value);
  for (const std::string& path : entry.value("include_folders", Words{})) {
    record.include_folders.push_back(path_from_manifest(path, folder));
  }
  // An update deletes the files that the old manifest lists.
  const fs::path file = record.file;
  if (!file.has_filename() || file.is_absolute() || std::count(file.begin(), file.end(), "..")) {
    fail(Fault::kBadInput, "the image '", record.file, "' is not in its folder", kManifestCure);
  }
  return record;
}

Manifest manifest_from_json(const ManifestJson& root, const fs::path& folder) {
  if (const auto version = root.at("version").get<int64_t>(); version != kManifestVersion) {
    fail(Fault::kBadInput, "it has format version ", version, ", and this devbin reads version ",
         kManifestVersion, "; upgrade devbin");
  }
  Manifest manifest;
  std::set<std::string> files;
  for (const ManifestJson& entry : root.at("images")) {
    const ImageRecord& record = manifest.images.emplace_back(record_from_manifest(entry, folder));
    if (!files.insert(record.file).second) {
      fail(Fault::kBadInput, "it lists '", record.file, "' twice", kManifestCure);
    }
  }
  for (const ManifestJson& entry : root.value("substitutions", ManifestJson::array())) {
    manifest.substitutions.push_back(
        {entry.at("target"), entry.value("replaced_by", Words{}), entry.value("reason", "")});
  }
  return manifest;
}

}  // namespace

Manifest parse_manifest(std::string_view json, const fs::path& folder) {
  // Copying a value recurses, so that deep nesting would overflow the stack.
  const auto limit_depth = [](int depth, ManifestJson::parse_event_t, ManifestJson&) {
    if (depth > 16) fail(Fault::kBadInput, "not a manifest: it is nested too deep", kManifestCure);
    return true;
  };
  try {
    return manifest_from_json(ManifestJson::parse(json, limit_depth), settled_path(folder));
  } catch (const ManifestJson::exception& error) {
    const std::string_view cause = error.what();  // "[json.exception.kind.101] cause"
    fail(Fault::kBadInput, "not a manifest: ", cause.substr(cause.find(' ') + 1), kManifestCure);
  }
}

std::string format_manifest(Manifest manifest, const fs::path& folder) {
  std::ranges::sort(manifest.images, {}, &ImageRecord::file);
  std::ranges::sort(manifest.substitutions, {}, &Substitution::target);
  ManifestJson root = {{"version", kManifestVersion}, {"images", ManifestJson::array()}};
  const fs::path base = settled_path(folder);
  for (ImageRecord& record : manifest.images) {
    root["images"].push_back(record_to_manifest(record, base));
  }
  for (const Substitution& substitution : manifest.substitutions) {
    root["substitutions"].push_back(without_empty_fields({{"target", substitution.target},
                                                          {"replaced_by", substitution.replaced_by},
                                                          {"reason", substitution.reason}}));
  }
  try {
    return root.dump(2) + '\n';
  } catch (const ManifestJson::type_error&) {
    fail(Fault::kBadInput, "cannot write a manifest in '", folder.string(),
         "': a path or a flag is not UTF-8; rename it");
  }
}

}  // namespace devbin

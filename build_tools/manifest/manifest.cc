// The text of manifest.json omits empty fields and has a fixed order, which keeps diffs small.
#include "build_tools/manifest/manifest.h"

#include "support/error.h"
#include "support/paths.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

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

namespace {

using ManifestJson = nlohmann::ordered_json;
using Words = std::vector<std::string>;

constexpr int kManifestVersion = 1;
constexpr std::string_view kManifestHint =
    "; restore it from version control, or delete it and build the images again";

std::string_view cause_of(const ManifestJson::exception& error) {
  const std::string_view text = error.what();  // "[json.exception.kind.101] cause"
  return text.substr(text.find(' ') + 1);
}

// A file that is found by name is written as in an #include: "<config.h>".
std::string path_to_manifest(const fs::path& path, const fs::path& directory) {
  return path.is_absolute() ? relative_keeping_links(path, directory).string()
                            : concat('<', path.string(), '>');
}

fs::path path_from_manifest(const std::string& text, const fs::path& directory) {
  if (text.starts_with('<') && text.ends_with('>')) return text.substr(1, text.size() - 2);
  return logical_path(directory / text);
}

ManifestJson files_to_manifest(const std::vector<RecordedFile>& files, const fs::path& directory) {
  ManifestJson list = ManifestJson::array();
  for (const RecordedFile& file : files) {
    list.push_back({{"path", path_to_manifest(file.path, directory)}, {"hash", file.hash}});
  }
  return list;
}

Words paths_to_manifest(const std::vector<fs::path>& paths, const fs::path& directory) {
  Words words;
  for (const fs::path& path : paths) words.push_back(path_to_manifest(path, directory));
  return words;
}

/// `Value{}` if the object lacks the field.
template <typename Value>
Value optional_field(const ManifestJson& object, const std::string& key) {
  try {
    return object.value(key, Value{});
  } catch (const ManifestJson::exception& error) {
    fail(Fault::kBadInput, "the field '", key, "': ", cause_of(error));
  }
}

template <typename Value = std::string>
Value required_field(const ManifestJson& object, const std::string& key) {
  if (!object.contains(key)) fail(Fault::kBadInput, "the field '", key, "' is missing");
  return optional_field<Value>(object, key);
}

std::vector<RecordedFile> files_from_manifest(const ManifestJson& entry, const std::string& key,
                                              const fs::path& directory) {
  std::vector<RecordedFile> files;
  for (const ManifestJson& file : optional_field<ManifestJson::array_t>(entry, key)) {
    about(key, [&] {
      files.push_back({path_from_manifest(required_field(file, "path"), directory),
                       required_field(file, "hash")});
    });
  }
  return files;
}

std::vector<fs::path> paths_from_manifest(const ManifestJson& entry, const std::string& key,
                                          const fs::path& directory) {
  std::vector<fs::path> paths;
  for (const std::string& path : optional_field<Words>(entry, key)) {
    paths.push_back(path_from_manifest(path, directory));
  }
  return paths;
}

ManifestJson without_empty_fields(const ManifestJson& object) {
  ManifestJson kept = ManifestJson::object();
  for (const auto& [key, value] : object.items()) {
    const bool empty = value.is_string() ? value.get<std::string>().empty() : value.empty();
    if (!empty) kept[key] = value;
  }
  return kept;
}

ManifestJson record_to_manifest(const ImageRecord& record, const fs::path& directory) {
  const InputSet& inputs = record.inputs;
  ManifestJson headers = files_to_manifest(inputs.headers, directory);
  std::sort(headers.begin(), headers.end());
  ManifestJson attributes = ManifestJson::object();
  for (const auto& [key, value] : record.attributes) attributes[key] = value;
  return without_empty_fields(
      {{"file", record.file},
       {"target", record.target},
       {"variant", record.variant},
       {"hash", record.hash},
       {"toolchain", record.toolchain},
       {"generator", record.generator == 0 ? ManifestJson() : ManifestJson(record.generator)},
       {"excludes", record.excludes},
       {"attributes", attributes},
       {"metadata",
        record.metadata.empty() ? ManifestJson() : ManifestJson::parse(record.metadata)},
       {"flags", record.flags},
       {"environment", inputs.environment},
       {"include_folders", paths_to_manifest(inputs.include_directories, directory)},
       {"sources", files_to_manifest(inputs.sources, directory)},
       {"headers", headers},
       {"outside_includes", inputs.outside_includes},
       {"namesakes", paths_to_manifest(inputs.shadowing_headers, directory)}});
}

/// An update deletes the files that the old manifest lists.
void check_is_in_directory(const fs::path& file) {
  if (!file.has_filename() || file.is_absolute() || std::count(file.begin(), file.end(), "..")) {
    fail(Fault::kBadInput, "it is not in its directory");
  }
}

ImageRecord record_from_manifest(const ManifestJson& entry, const fs::path& directory) {
  ImageRecord record;
  record.file = required_field(entry, "file");
  about(concat("the image '", record.file, "'"), [&] {
    record.target = required_field(entry, "target");
    record.variant = optional_field<std::string>(entry, "variant");
    record.hash = required_field(entry, "hash");
    record.toolchain = optional_field<std::string>(entry, "toolchain");
    record.excludes = optional_field<std::string>(entry, "excludes");
    if (entry.contains("metadata")) record.metadata = entry["metadata"].dump();
    record.flags = optional_field<Words>(entry, "flags");
    record.generator = optional_field<uint32_t>(entry, "generator");
    record.inputs = {
        .sources = files_from_manifest(entry, "sources", directory),
        .headers = files_from_manifest(entry, "headers", directory),
        .include_directories = paths_from_manifest(entry, "include_folders", directory),
        .outside_includes = optional_field<Words>(entry, "outside_includes"),
        .shadowing_headers = paths_from_manifest(entry, "namesakes", directory),
        .environment = optional_field<Environment>(entry, "environment")};
    const ManifestJson attributes = entry.value("attributes", ManifestJson::object());
    if (!attributes.is_object()) fail(Fault::kBadInput, "the field 'attributes' is no object");
    for (const auto& [key, value] : attributes.items()) {
      if (key.empty()) fail(Fault::kBadInput, "an attribute has no name");
      record.attributes.emplace_back(key, required_field(attributes, key));
    }
    check_is_in_directory(record.file);
  });
  return record;
}

Manifest manifest_from_json(const ManifestJson& root, const fs::path& directory) {
  Manifest manifest;
  std::set<std::string> files;
  for (const ManifestJson& entry : required_field<ManifestJson::array_t>(root, "images")) {
    const ImageRecord& record =
        manifest.images.emplace_back(record_from_manifest(entry, directory));
    if (!files.insert(record.file).second) {
      fail(Fault::kBadInput, "it lists '", record.file, "' twice");
    }
  }
  for (const ManifestJson& entry : optional_field<ManifestJson::array_t>(root, "containers")) {
    const std::string file = about("containers", [&] { return required_field(entry, "file"); });
    about(concat("the container '", file, "'"), [&] {
      check_is_in_directory(file);
      manifest.containers.push_back({file, required_field(entry, "hash")});
    });
  }
  for (const ManifestJson& entry : optional_field<ManifestJson::array_t>(root, "substitutions")) {
    Substitution& substitution = manifest.substitutions.emplace_back();
    about("substitutions", [&] {
      substitution.target = required_field(entry, "target");
      substitution.replaced_by = optional_field<Words>(entry, "replaced_by");
      substitution.reason = optional_field<std::string>(entry, "reason");
    });
  }
  return manifest;
}

bool check_while_parsing(int depth, ManifestJson::parse_event_t, ManifestJson& value) {
  // Copying a value recurses, so that deep nesting would overflow the stack.
  if (depth > 16) fail(Fault::kBadInput, "it is nested too deep");
  // It would cut short a path, or a string in a pack.
  if (value.is_string() && value.get_ref<const std::string&>().find('\0') != std::string::npos) {
    fail(Fault::kBadInput, "the text ", value.dump(), " holds a NUL");
  }
  return true;
}

}  // namespace

Manifest parse_manifest(std::string_view json, const fs::path& directory) {
  int64_t version = 0;
  try {
    const ManifestJson root = ManifestJson::parse(json, check_while_parsing);
    version = required_field<int64_t>(root, "version");
    if (version == kManifestVersion) return manifest_from_json(root, resolved_path(directory));
  } catch (const ManifestJson::exception& error) {
    fail(Fault::kBadInput, "not a manifest: ", cause_of(error), kManifestHint);
  } catch (const Failure& failure) {
    fail(Fault::kBadInput, failure.what(), kManifestHint);
  }
  fail(Fault::kBadInput, "it has format version ", version, ", and this devbin reads version ",
       kManifestVersion, "; upgrade devbin");
}

std::string format_manifest(Manifest manifest, const fs::path& directory) {
  std::ranges::sort(manifest.images, {}, &ImageRecord::file);
  std::ranges::sort(manifest.containers, {}, &ContainerRecord::file);
  std::ranges::sort(manifest.substitutions, {}, &Substitution::target);
  ManifestJson root = {{"version", kManifestVersion}, {"images", ManifestJson::array()}};
  const fs::path base = resolved_path(directory);
  for (const ImageRecord& record : manifest.images) {
    root["images"].push_back(record_to_manifest(record, base));
  }
  for (const ContainerRecord& container : manifest.containers) {
    root["containers"].push_back({{"file", container.file}, {"hash", container.hash}});
  }
  for (const Substitution& substitution : manifest.substitutions) {
    root["substitutions"].push_back(without_empty_fields({{"target", substitution.target},
                                                          {"replaced_by", substitution.replaced_by},
                                                          {"reason", substitution.reason}}));
  }
  try {
    return root.dump(2) + '\n';
  } catch (const ManifestJson::type_error&) {
    fail(Fault::kBadInput, "cannot write a manifest in '", directory.string(),
         "': a path or a flag is not UTF-8; rename it");
  }
}

}  // namespace devbin

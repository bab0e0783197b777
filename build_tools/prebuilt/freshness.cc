#include "build_tools/prebuilt/freshness.h"

#include <algorithm>

#include "build_tools/prebuilt/namesakes.h"
#include "build_tools/system/content_hash.h"
#include "build_tools/system/paths.h"
#include "targets/text.h"

namespace devbin {
namespace {

using Phrases = std::vector<std::string>;

void compare_lists(std::string_view kind, const Phrases& recorded, const Phrases& wanted,
                   Phrases& changes) {
  const size_t known = changes.size();
  for (const std::string& item : recorded) {
    if (!std::ranges::count(wanted, item))
      changes.push_back(concat(kind, ' ', item, " was removed"));
  }
  for (const std::string& item : wanted) {
    if (!std::ranges::count(recorded, item))
      changes.push_back(concat(kind, ' ', item, " was added"));
  }
  if (changes.size() == known && recorded != wanted) {
    changes.push_back(concat("the order of the ", kind, "s changed"));
  }
}

std::optional<fs::path> find_included(const fs::path& name, const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    if (fs::is_regular_file(folder / name)) return settled_path(folder / name);
  }
  return std::nullopt;
}

/// The file that the #include which led to `header` leads to under the recipe.
fs::path included_now(const fs::path& header, const ImageRecord& record, const Recipe& recipe) {
  for (const fs::path& folder : record.include_folders) {
    const std::optional<fs::path> name = path_below(folder, header);
    // Where an earlier folder has that name too, the header was found beside its includer.
    if (!name || find_included(*name, record.include_folders).value_or(header) != header) continue;
    if (const auto found = find_included(*name, recipe.include_folders)) return *found;
  }
  return header;
}

/// The path as people know it: relative, where it lies below the working folder.
std::string shown_path(const fs::path& path) {
  return path_below(fs::current_path(), path).value_or(path);
}

}  // namespace

Phrases changed_settings(const ImageRecord& record, const Recipe& recipe) {
  Phrases recorded;
  for (const RecordedFile& source : record.sources) recorded.push_back(shown_path(source.path));
  Phrases wanted;
  for (const fs::path& source : recipe.sources) {
    const bool is_named =
        std::ranges::count(record.sources, source.filename(), &RecordedFile::path);
    wanted.push_back(is_named ? source.filename().string() : shown_path(settled_path(source)));
  }
  Phrases changes;
  compare_lists("source", recorded, wanted, changes);
  compare_lists("flag", record.flags, recipe.flags, changes);
  return changes;
}

std::vector<RecordedFile> locate_inputs(const ImageRecord& record, const Recipe& recipe) {
  std::vector<fs::path> source_folders;
  source_folders.reserve(recipe.sources.size());
  for (const fs::path& source : recipe.sources) {
    source_folders.push_back(settled_path(source).parent_path());
  }
  std::vector<RecordedFile> inputs;
  for (const auto& [path, hash] : record.sources) {
    const auto same_name = std::ranges::find(recipe.sources, path, &fs::path::filename);
    inputs.push_back({same_name == recipe.sources.end() ? path : settled_path(*same_name), hash});
  }
  for (const auto& [path, hash] : record.headers) {
    inputs.push_back({path.is_absolute()
                          ? included_now(path, record, recipe)
                          : find_included(path, recipe.include_folders)
                                .value_or(find_included(path, source_folders).value_or(path)),
                      hash});
  }
  return inputs;
}

Phrases changed_files(const std::vector<RecordedFile>& inputs) {
  Phrases changes;
  for (const auto& [path, hash] : inputs) {
    if (path.is_relative() || !fs::is_regular_file(path)) {
      changes.push_back(shown_path(path) + " is missing");
    } else if (file_hash(path) != hash) {
      changes.push_back(shown_path(path) + " changed");
    }
  }
  return changes;
}

Phrases new_namesakes(const ImageRecord& record) {
  Phrases changes;
  for (const fs::path& path : find_namesakes(record)) {
    if (std::ranges::count(record.namesakes, path) > 0) continue;
    changes.push_back(shown_path(path) + " is new and may hide a header of that name");
  }
  return changes;
}

std::vector<std::string> drop_named_inputs(ImageRecord& record) {
  std::vector<std::string> names;
  for (std::vector<RecordedFile>* files : {&record.sources, &record.headers}) {
    std::erase_if(*files, [&](const RecordedFile& file) {
      if (file.path.is_relative()) names.push_back(file.path);
      return file.path.is_relative();
    });
  }
  return names;
}

}  // namespace devbin

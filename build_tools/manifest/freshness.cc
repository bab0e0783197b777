#include "build_tools/manifest/freshness.h"

#include <algorithm>
#include <set>

#include "build_tools/manifest/input_set.h"
#include "support/content_hash.h"
#include "support/paths.h"
#include "support/text.h"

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

std::optional<fs::path> find_included(const fs::path& name,
                                      const std::vector<fs::path>& directories) {
  for (const fs::path& directory : directories) {
    if (fs::is_regular_file(directory / name)) return logical_path(directory / name);
  }
  return std::nullopt;
}

/// The file that the #include which found `header` would find under the recipe.
fs::path included_now(const fs::path& header, const InputSet& inputs, const Recipe& recipe) {
  for (const fs::path& directory : inputs.include_directories) {
    const std::optional<fs::path> name = path_below(directory, header);
    // If an earlier directory has that name too, the header was found beside its includer.
    if (!name || find_included(*name, inputs.include_directories).value_or(header) != header)
      continue;
    if (const auto found = find_included(*name, recipe.include_directories)) return *found;
  }
  return header;
}

void compare_settings(const ImageRecord& record, const Recipe& recipe, Phrases& changes) {
  const auto spell = [](const fs::path& path) { return shown_path(resolved_path(path)); };
  Phrases recorded;
  for (const auto& [path, hash] : record.inputs.sources) {
    recorded.push_back(path.is_relative() ? path.string() : spell(path));
  }
  Phrases wanted;
  for (const fs::path& source : recipe.sources) {
    const bool is_named =
        std::ranges::count(record.inputs.sources, source.filename(), &RecordedFile::path);
    wanted.push_back(is_named ? source.filename().string() : spell(source));
  }
  compare_lists("source", recorded, wanted, changes);
  compare_lists("flag", record.flags, recipe.flags, changes);

  if (record.generator == 0) return;  // It recorded no environment.
  Environment then = record.inputs.environment;
  then.erase("SOURCE_DATE_EPOCH");  // Distributions set it for every build.
  const Environment now = option_variables(record.toolchain);
  if (now == then) return;
  changes.push_back(concat("the environment had ",
                           then.empty() ? "no compiler options" : environment_text(then),
                           " and now has ", now.empty() ? "none" : environment_text(now)));
}

/// The recorded files, each at the path that a build from `recipe` would read. A file that is
/// recorded by name keeps that name if the recipe does not lead to it.
std::vector<RecordedFile> locate_inputs(const InputSet& inputs, const Recipe& recipe) {
  std::vector<fs::path> source_directories;
  source_directories.reserve(recipe.sources.size());
  for (const fs::path& source : recipe.sources) {
    source_directories.push_back(logical_path(source).parent_path());
  }
  std::vector<RecordedFile> files;
  for (const auto& [path, hash] : inputs.sources) {
    const auto same_name = std::ranges::find(recipe.sources, path, &fs::path::filename);
    files.push_back({same_name == recipe.sources.end() ? path : logical_path(*same_name), hash});
  }
  for (const auto& [path, hash] : inputs.headers) {
    files.push_back({path.is_absolute()
                         ? included_now(path, inputs, recipe)
                         : find_included(path, recipe.include_directories)
                               .value_or(find_included(path, source_directories).value_or(path)),
                     hash});
  }
  return files;
}

void add_new_shadowing_headers(const InputSet& inputs, Phrases& changes) {
  std::vector<fs::path> found;
  std::ranges::copy_if(find_shadowing_headers(inputs), std::back_inserter(found),
                       [&](const fs::path& path) {
                         return std::ranges::count(inputs.shadowing_headers, path) == 0;
                       });
  if (found.empty()) return;
  // One file can have several logical paths, and the first release recorded resolved ones.
  std::set<fs::path> known;
  for (const fs::path& path : inputs.shadowing_headers) known.insert(resolved_path(path));
  for (const auto& [path, hash] : inputs.files()) {
    if (path.is_absolute()) known.insert(resolved_path(path));
  }
  for (const fs::path& path : found) {
    if (known.contains(resolved_path(path))) continue;
    changes.push_back(shown_path(path) + " is new and may hide a header of that name");
  }
}

}  // namespace

Freshness check_freshness(const ImageRecord& record, const FreshnessQuery& query) {
  Freshness result;
  if (query.compare_settings) compare_settings(record, *query.recipe, result.changes);
  InputSet inputs = record.inputs;
  result.has_inputs = !inputs.sources.empty() || !inputs.headers.empty();
  for (std::vector<RecordedFile>* files : {&inputs.sources, &inputs.headers}) {
    std::erase_if(*files, [&](const RecordedFile& file) {
      if (file.path.is_absolute() || query.generated_files_exist) return false;
      result.unchecked_names.push_back(file.path);
      return true;
    });
  }
  // A producer may have a script and no sources.
  result.sources_are_absent =
      std::ranges::none_of(record.inputs.sources.empty() ? inputs.headers : inputs.sources,
                           [](const RecordedFile& file) { return fs::exists(file.path); });
  for (const auto& [path, hash] : locate_inputs(inputs, query.recipe ? *query.recipe : Recipe{})) {
    result.checked_files.push_back({path, hash});
    if (path.is_relative() || !fs::is_regular_file(path)) {
      result.changes.push_back(shown_path(path) + " is missing");
    } else if (file_hash(path) != hash) {
      result.changes.push_back(
          concat(shown_path(path), ' ', hash == kChangedWhileRead ? hash : "changed"));
    }
  }
  add_new_shadowing_headers(inputs, result.changes);
  return result;
}

std::string miscompilation_warning(const ImageRecord& record) {
  if (record.generator != 0 || record.toolchain.starts_with("producer")) return "";
  const auto count_sources = [&](const Phrases& extensions) {
    return std::ranges::count_if(record.inputs.sources, [&](const RecordedFile& source) {
      return has_name(extensions, source.path.extension().native());
    });
  };
  std::string fault;
  if (count_sources({".cu", ".hip", ".ptx", ".ll", ".bc"}) > 0 &&
      count_sources({".c", ".cu", ".hip", ".ptx", ".ll", ".bc"}) > 1) {
    fault = "joining several sources could change or lose a kernel";
  } else if (count_sources({".hip"}) > 0) {
    fault =
        "a static device variable could be replaced by its initial value, and headers could go "
        "unrecorded";
  } else if (has_name(record.flags, "--wave-size=64") &&
             (record.target.starts_with("gfx10") || record.target.starts_with("gfx11"))) {
    fault = "shuffles could return wrong values in wave64";
  } else if (record.target.starts_with("gfx125") &&
             !has_name(record.flags, "--code-object-version=6")) {
    fault = "code object v5 lost the cluster size that the code relies on";
  }
  if (fault.empty()) return "";
  return concat(record.file, " was built by an earlier devbin, in which ", fault,
                "; build it again");
}

}  // namespace devbin

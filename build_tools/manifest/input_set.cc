#include "build_tools/manifest/input_set.h"

#include <algorithm>
#include <set>

#include "support/paths.h"

namespace devbin {
namespace {

/// Names as an #include spells them, by their first component. A library has many headers and many
/// directories but few first components, which saves most of the look-ups.
class IncludeNames {
 public:
  void add(const fs::path& name) {
    if (!name.empty()) by_first_component_[*name.begin()].push_back(name);
  }

  void find_in(const fs::path& directory, std::set<fs::path>& files) const {
    std::error_code unreadable;  // A compiler would not find such a file either.
    for (const auto& [first, names] : by_first_component_) {
      if (!fs::exists(directory / first, unreadable)) continue;
      for (const fs::path& name : names) {
        if (fs::is_regular_file(directory / name, unreadable))
          files.insert(logical_path(directory / name));
      }
    }
  }

 private:
  std::map<fs::path, std::vector<fs::path>> by_first_component_;
};

}  // namespace

std::vector<RecordedFile> InputSet::files() const {
  std::vector<RecordedFile> all = sources;
  all.insert(all.end(), headers.begin(), headers.end());
  return all;
}

std::vector<fs::path> find_shadowing_headers(const InputSet& inputs) {
  const std::vector<RecordedFile> files = inputs.files();
  IncludeNames names;
  IncludeNames angled_names;
  for (const std::string& name : inputs.outside_includes) {
    name.starts_with('<') ? angled_names.add(name.substr(1, name.size() - 2)) : names.add(name);
  }
  std::set<fs::path> found;
  // Backwards, so that each directory is searched for the names that later ones hold.
  for (size_t i = inputs.include_directories.size(); i-- > 0;) {
    const fs::path& directory = inputs.include_directories[i];
    names.find_in(directory, found);
    angled_names.find_in(directory, found);
    for (const RecordedFile& file : files) names.add(path_below(directory, file.path).value_or(""));
  }
  std::set<fs::path> includer_directories;
  for (const RecordedFile& file : files) {
    if (file.path.is_absolute()) {
      includer_directories.insert(file.path.parent_path());
    } else {
      names.add(file.path);
    }
  }
  for (const fs::path& directory : includer_directories) names.find_in(directory, found);
  for (const RecordedFile& file : files) found.erase(file.path);
  return {found.begin(), found.end()};
}

void record_by_name(InputSet& inputs, const PathTest& is_generated, const PathTest& is_foreign) {
  std::vector<fs::path> roots = inputs.include_directories;
  for (RecordedFile& source : inputs.sources) {
    if (!is_generated(source.path)) continue;
    roots.push_back(source.path.parent_path());
    source.path = source.path.filename();
  }
  for (RecordedFile& header : inputs.headers) {
    if (!is_foreign(header.path)) continue;
    const auto root = std::ranges::find_if(roots, [&](const fs::path& directory) {
      return is_foreign(directory) && path_below(directory, header.path);
    });
    if (root != roots.end()) header.path = *path_below(*root, header.path);
  }
  std::erase_if(inputs.include_directories, is_foreign);
  inputs.shadowing_headers = find_shadowing_headers(inputs);
}

}  // namespace devbin

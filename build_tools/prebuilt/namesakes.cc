#include "build_tools/prebuilt/namesakes.h"

#include <map>
#include <set>

#include "build_tools/system/paths.h"

namespace devbin {
namespace {

/// Names as an #include spells them, by their first component. A library has many headers and many
/// folders but few such components, which spares most of the look-ups.
using IncludeNames = std::map<fs::path, std::vector<fs::path>>;

void add_files_named(const IncludeNames& names, const fs::path& folder, std::set<fs::path>& files) {
  std::error_code unreadable;  // To a compiler, too, such a file is not there.
  for (const auto& [first, group] : names) {
    if (!fs::exists(folder / first, unreadable)) continue;
    for (const fs::path& name : group) {
      if (fs::is_regular_file(folder / name, unreadable)) files.insert(settled_path(folder / name));
    }
  }
}

}  // namespace

std::vector<fs::path> find_namesakes(const std::vector<fs::path>& inputs,
                                     const std::vector<fs::path>& include_folders) {
  std::set<fs::path> found;
  IncludeNames names;
  // Backwards, so that each folder is searched for the names that later ones hold.
  for (auto next = include_folders.rbegin(); next != include_folders.rend(); ++next) {
    const fs::path folder = settled_path(*next);
    add_files_named(names, folder, found);
    for (const fs::path& input : inputs) {
      if (const auto name = path_below(folder, input)) names[*name->begin()].push_back(*name);
    }
  }
  std::set<fs::path> includers_folders;
  for (const fs::path& input : inputs) {
    if (input.is_absolute()) {
      includers_folders.insert(input.parent_path());
    } else if (!input.empty()) {
      names[*input.begin()].push_back(input);
    }
  }
  for (const fs::path& folder : includers_folders) add_files_named(names, folder, found);
  for (const fs::path& input : inputs) found.erase(input);
  return {found.begin(), found.end()};
}

std::vector<fs::path> find_namesakes(const ImageRecord& record) {
  std::vector<fs::path> inputs;
  for (const std::vector<RecordedFile>* files : {&record.sources, &record.headers}) {
    for (const RecordedFile& file : *files) inputs.push_back(file.path);
  }
  return find_namesakes(inputs, record.include_folders);
}

}  // namespace devbin

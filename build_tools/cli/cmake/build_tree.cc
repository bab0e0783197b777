#include "build_tools/cli/cmake/build_tree.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "support/content_hash.h"
#include "support/error.h"
#include "support/files.h"
#include "support/mapped_file.h"
#include "support/paths.h"

namespace devbin {
namespace {

/// The length of the longest of `trees` that holds `path`; 0 if none does.
template <typename Trees>
size_t nearest_tree(const Trees& trees, const fs::path& path) {
  size_t longest = 0;
  for (const auto& tree : trees) {
    const fs::path root = resolved_path(tree);
    if (path_below(root, path)) longest = std::max(longest, root.native().size());
  }
  return longest;
}

}  // namespace

bool ProjectTrees::is_generated(const fs::path& path) const {
  const fs::path settled = resolved_path(path);
  return nearest_tree(build_trees, settled) > nearest_tree(source_trees, settled);
}

std::vector<fs::path> ProjectTrees::with_link_directories(std::vector<fs::path> files) const {
  std::set<fs::path> directories;
  for (const fs::path& file : files) {
    for (const fs::path& link : links_in_path(file)) {
      // The build itself changes the directories of its tree, and would never be up to date.
      const bool is_in_build = nearest_tree(build_trees, link.parent_path()) > 0;
      std::error_code dangling;
      const bool leads_to_project =
          path_below(fs::canonical(link, dangling), fs::current_path()).has_value();
      if (!is_in_build && !dangling && !leads_to_project) directories.insert(link.parent_path());
    }
  }
  files.insert(files.end(), directories.begin(), directories.end());
  return files;
}

void ProjectTrees::make_portable(ImageRecord& record) const {
  const auto is_foreign = [&](const fs::path& path) {
    const fs::path resolved = resolved_path(path);
    // A link in the source tree moves with the project, wherever it leads.
    const bool is_own = nearest_tree(source_trees, resolved) > 0 ||
                        std::ranges::any_of(source_trees, [&](const fs::path& tree) {
                          return path_below(tree, path).has_value();
                        });
    return is_generated(path) ||
           (nearest_tree(linked_include_directories, resolved) > 0 && !is_own);
  };
  InputSet& inputs = record.inputs;
  // A link in the build tree does not move with the project, but the file that it leads to may.
  const auto leave_build_tree = [&](fs::path& path) {
    for (const fs::path& link : links_in_path(path)) {
      if (is_generated(link.parent_path())) path = resolved_path(path);
    }
  };
  std::ranges::for_each(inputs.include_directories, leave_build_tree);
  std::ranges::for_each(inputs.sources, leave_build_tree, &RecordedFile::path);
  std::ranges::for_each(inputs.headers, leave_build_tree, &RecordedFile::path);
  record_by_name(inputs, [&](const fs::path& path) { return is_generated(path); }, is_foreign);
}

namespace {

std::string escape_for_depfile(const fs::path& path) {
  std::string escaped;
  for (const char c : path.native()) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

}  // namespace

fs::path spellable_path(const fs::path& path, const fs::path& directory) {
  // devbin_embed_files() has the same list, since it asks the tool nothing.
  constexpr std::string_view kUnspellable = "\t\n\r\"#$%&'()*:;<=>?[\\]^`|";
  fs::path logical = logical_path(path);
  // Build systems would also cancel a `..` against the link before it.
  if (logical.native().find_first_of(kUnspellable) == std::string::npos &&
      std::count(logical.begin(), logical.end(), "..") == 0) {
    return logical;
  }
  fs::path link = directory / ".inputs" / content_hash(logical.native());
  fs::create_directories(link.parent_path());
  if (!fs::is_symlink(link)) fs::create_symlink(logical, link);
  return link;
}

void write_step_depfile(const fs::path& directory, const fs::path& output,
                        const std::vector<fs::path>& inputs) {
  std::set<fs::path> named;
  for (const fs::path& input : inputs) {
    // One that is missing would make every build run the step again.
    if (fs::exists(input)) named.insert(spellable_path(input, directory));
  }
  std::string rule = escape_for_depfile(output) + ':';
  for (const fs::path& path : named) rule += " \\\n  " + escape_for_depfile(path);
  write_file(directory / "depfile", rule + '\n');
}

namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

/// A JSON array without its closing bracket and the white space around that.
std::string_view without_closing_bracket(std::string_view array) {
  const size_t bracket = array.find_last_not_of(kJsonSpace);
  if (bracket == array.npos || bracket == 0 || array[bracket] != ']') return {};
  return array.substr(0, array.find_last_not_of(kJsonSpace, bracket - 1) + 1);
}

}  // namespace

void add_compile_commands(const fs::path& database, std::string_view entries_json,
                          const fs::path& receipt) {
  const DirectoryLock lock(database.parent_path());
  // Each module's rule runs when the database is newer than its last visit. That must happen only
  // when CMake writes the file, so the time is put back.
  const fs::file_time_type generated = fs::last_write_time(database);
  const std::string state = concat(generated.time_since_epoch().count(), entries_json);
  if (without_closing_bracket(entries_json) == "[" ||
      (fs::exists(receipt) && read_file(receipt) == state))
    return;

  const MappedFile mapped(database);
  const std::string_view head = without_closing_bracket(mapped.bytes());
  if (head.empty()) {
    fail(Fault::kBadInput, database.string(), ": not a list of commands; configure again");
  }
  const std::string tail = concat(head.ends_with('[') ? "" : ",", entries_json.substr(1));
  std::ofstream file(database, std::ios::in | std::ios::binary);
  file.seekp(static_cast<std::streamoff>(head.size())) << tail << std::flush;
  if (!file)
    fail(Fault::kSystem, "cannot write '", database.string(),
         "'; free some disk space and configure again");
  file.close();
  fs::last_write_time(database, generated);
  write_file(receipt, state);
}

}  // namespace devbin

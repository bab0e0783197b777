#include "build_tools/cli/cmake/depfile.h"

#include <algorithm>
#include <set>

#include "support/content_hash.h"
#include "support/paths.h"

namespace devbin {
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

}  // namespace devbin

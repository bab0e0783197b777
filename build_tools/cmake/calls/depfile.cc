#include "build_tools/cmake/calls/depfile.h"

#include <set>

#include "build_tools/prebuilt/manifest.h"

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

bool is_plain_path(const fs::path& path) {
  return path.native().find_first_of("\t\n\r\"#$%&'()*:;<=>?[\\]^`|") == std::string::npos;
}

void write_step_depfile(const fs::path& output, const std::vector<fs::path>& inputs) {
  std::set<fs::path> named;
  for (const fs::path& input : inputs) {
    // One that is missing would make every build run the step again.
    if (!fs::is_regular_file(input)) continue;
    fs::path path = settled_path(input);
    if (!is_plain_path(path)) {
      const fs::path link = output.parent_path() / ".inputs" / content_hash(path.native());
      fs::create_directories(link.parent_path());
      if (!fs::is_symlink(link)) fs::create_symlink(path, link);
      path = link;
    }
    named.insert(path);
  }
  std::string rule = escape_for_depfile(output) + ':';
  for (const fs::path& path : named) rule += " \\\n  " + escape_for_depfile(path);
  write_file(output.parent_path() / "depfile", rule + '\n');
}

}  // namespace devbin

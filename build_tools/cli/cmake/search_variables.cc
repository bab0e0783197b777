#include "build_tools/cli/cmake/search_variables.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>

#include "build_tools/manifest/compiler_environment.h"
#include "support/process.h"
#include "support/text.h"

namespace devbin {
namespace {

constexpr std::string_view kSettingEnd("\0", 1);

Environment read_variables(const fs::path& file) {
  Environment variables;
  const std::string text = fs::exists(file) ? read_file(file) : "";
  for (const std::string_view setting : split(text, kSettingEnd)) {
    const size_t equals = setting.find('=');
    variables.emplace(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return variables;
}

bool selects_compiler(const std::string& name) {
  constexpr char kPattern[] =
      "@(PATH|CONDA_PREFIX|CUDACXX|CUDAHOSTCXX|@(ROCM|HIP|CUDA|DEVICE_LIB)*([A-Za-z_])_@(PATH|HOME|"
      "ROOT|DIR))";
  return fnmatch(kPattern, name.c_str(), FNM_EXTMATCH) == 0;
}

}  // namespace

void remember_search_variables(const fs::path& file) {
  for (const auto& [name, value] : read_variables(file)) setenv(name.c_str(), value.c_str(), 0);
  std::set<std::string> settings;
  for (char** setting = environ; *setting != nullptr; ++setting) {
    const std::string name(*setting, std::strcspn(*setting, "="));
    if (selects_compiler(name) || std::ranges::count(compiler_variable_names(), name) != 0)
      settings.insert(*setting);
  }
  write_file_if_changed(file, join(std::vector(settings.begin(), settings.end()), kSettingEnd));
}

bool restore_search_variables(const fs::path& file) {
  const std::string own_path = environment_variable("PATH");
  Environment remembered = read_variables(file);
  for (const auto& [name, value] : remembered)
    setenv(name.c_str(), value.c_str(), selects_compiler(name));
  // A producer or a launcher may run what only the build's own PATH holds.
  if (!own_path.empty())
    setenv("PATH", concat(environment_variable("PATH"), ':', own_path).c_str(), true);
  return std::ranges::any_of(option_variables("nvcc clang"), [&](const auto& variable) {
    return remembered[variable.first] != environment_variable(variable.first.c_str());
  });
}

}  // namespace devbin

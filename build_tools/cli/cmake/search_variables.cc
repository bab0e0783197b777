#include "build_tools/cli/cmake/build_tree.h"

#include <algorithm>

#include "build_tools/manifest/input_set.h"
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
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  const auto ends = [&](std::string_view suffix) { return name.ends_with(suffix); };
  return std::ranges::count(split("PATH CONDA_PREFIX CUDACXX CUDAHOSTCXX", " "), name) != 0 ||
         (std::ranges::any_of(split("ROCM HIP CUDA DEVICE_LIB", " "), starts) &&
          std::ranges::any_of(split("_PATH _HOME _ROOT _DIR", " "), ends));
}

}  // namespace

void remember_search_variables(const fs::path& file) {
  Environment variables = environment_variables();
  variables.merge(read_variables(file));
  std::vector<std::string> settings;
  for (const auto& [name, value] : variables) {
    if (!selects_compiler(name) && std::ranges::count(compiler_variable_names(), name) == 0)
      continue;
    set_environment_variable(name.c_str(), value);
    settings.push_back(concat(name, '=', value));
  }
  write_file_if_changed(file, join(settings, kSettingEnd));
}

bool restore_search_variables(const fs::path& file) {
  const std::string own_path = environment_variable("PATH");
  const Environment own = environment_variables();
  Environment remembered = read_variables(file);
  for (const auto& [name, value] : remembered) {
    if (selects_compiler(name) || !own.contains(name))
      set_environment_variable(name.c_str(), value);
  }
  // A producer or a launcher may run what only the build's own PATH holds.
  if (!own_path.empty())
    set_environment_variable("PATH", concat(environment_variable("PATH"), ':', own_path));
  return std::ranges::any_of(option_variables("nvcc clang"), [&](const auto& variable) {
    return remembered[variable.first] != environment_variable(variable.first.c_str());
  });
}

}  // namespace devbin

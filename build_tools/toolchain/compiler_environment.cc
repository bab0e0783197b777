#include "build_tools/toolchain/compiler_environment.h"

#include "build_tools/system/process.h"
#include "targets/text.h"

namespace devbin {
namespace {

struct OptionVariable {
  const char* name;
  std::string_view tool;
};

// nvcc also appends each *_FLAGS variable of nvcc.profile to the command of that step.
constexpr OptionVariable kOptionVariables[] = {
    {"NVCC_PREPEND_FLAGS", "nvcc"},   {"NVCC_APPEND_FLAGS", "nvcc"}, {"CUDAFE_FLAGS", "nvcc"},
    {"NVVM_FLAGS", "nvcc"},           {"OCG_FLAGS", "nvcc"},         {"PTXAS_FLAGS", "nvcc"},
    {"CCC_OVERRIDE_OPTIONS", "clang"}};

constexpr const char* kIncludePathVariables[] = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};

// These choose a part of the toolchain, or fix the date.
constexpr const char* kOtherVariables[] = {
    "SOURCE_DATE_EPOCH", "NVCC_CCBIN",   "INCLUDES",    "SYSTEM_INCLUDES",     "GCC_EXEC_PREFIX",
    "COMPILER_PATH",     "LIBRARY_PATH", "LD_RUN_PATH", "HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"};

/// The options in `value` that choose a host compiler, or else all the others.
std::string filter_options(const std::string& value, bool for_host_compiler) {
  std::vector<std::string> kept;
  bool is_value = false;
  for (const std::string_view word : split(value, " \t\n")) {
    const std::string_view name = word.substr(0, word.find('='));
    const bool names_compiler = name == "-ccbin" || name == "--compiler-bindir";
    if (for_host_compiler ==
        (is_value || names_compiler || name.ends_with("-allow-unsupported-compiler"))) {
      kept.emplace_back(word);
    }
    is_value = names_compiler && name == word;
  }
  return join(kept, " ");
}

}  // namespace

Environment option_variables(std::string_view toolchain) {
  Environment environment;
  for (const auto& [name, tool] : kOptionVariables) {
    const std::string value = filter_options(environment_variable(name), false);
    if (!value.empty() && toolchain.find(tool) != toolchain.npos) environment[name] = value;
  }
  return environment;
}

std::vector<std::string> variables_without_options() {
  std::vector<std::string> settings;
  for (const auto& [name, value] : option_variables("nvcc clang")) {
    settings.push_back(concat(name, '=', filter_options(environment_variable(name.c_str()), true)));
  }
  return settings;
}

std::vector<fs::path> include_path_variables() {
  std::vector<fs::path> directories;
  for (const char* name : kIncludePathVariables) {
    const std::string value = environment_variable(name);
    for (const std::string_view directory : split(value, ":")) directories.emplace_back(directory);
  }
  return directories;
}

const std::vector<std::string>& compiler_variable_names() {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names(std::begin(kOtherVariables), std::end(kOtherVariables));
    names.insert(names.end(), std::begin(kIncludePathVariables), std::end(kIncludePathVariables));
    for (const OptionVariable& variable : kOptionVariables) names.emplace_back(variable.name);
    return names;
  }();
  return kNames;
}

std::string compiler_environment_key() {
  std::string key;
  for (const std::string& name : compiler_variable_names()) {
    key += environment_variable(name.c_str()) + '\n';
  }
  return key;
}

std::string environment_text(const Environment& environment) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : environment)
    settings.push_back(concat(name, '=', quote_command({value})));
  return join(settings, " ");
}

}  // namespace devbin

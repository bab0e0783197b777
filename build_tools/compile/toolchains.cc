#include "build_tools/compile/toolchains.h"

#include <algorithm>

#include "build_tools/compile/compiler.h"
#include "build_tools/manifest/input_set.h"
#include "build_tools/vendors/registry.h"
#include "support/content_hash.h"
#include "support/error.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/process.h"

namespace devbin {
namespace {

/// Empty if the user has no writable cache directory.
fs::path work_directory_in_cache() {
  const std::string home = environment_variable("HOME");
  fs::path cache = environment_variable("XDG_CACHE_HOME");
  if (cache.empty() && home.empty()) return {};
  if (cache.empty()) cache = fs::path(home) / ".cache";
  const fs::path directory = cache / "devbin" / "work";
  std::error_code ignored;
  fs::create_directories(directory, ignored);
  return is_writable(directory) ? directory : fs::path();
}

void check_named_directory(std::string_view flag, const std::string& directory) {
  if (!directory.empty() && !fs::is_directory(directory)) {
    fail(Fault::kNoToolchain, flag, ": '", directory, "' is not a directory");
  }
}

}  // namespace

Toolchains::Toolchains(const TargetMap& map, ToolchainOptions options)
    : map_(map), options_(std::move(options)) {
  options_.kind = lower_case(options_.kind);
  const std::vector<std::string> kinds = {"auto", "rocm", "llvm-tools", "llvm-project"};
  if (!has_name(kinds, options_.kind)) {
    fail(Fault::kUsage, "unknown toolchain '", options_.kind,
         "'; --toolchain or DEVBIN_TOOLCHAIN is one of ", join(kinds, ", "));
  }
  std::vector<std::string> known = {"clang", "python"};
  for (const VendorTools& vendor : all_vendor_tools()) {
    if (vendor.compiler != nullptr) append(known, vendor.compiler->tool_names());
  }
  for (const std::string& setting : options_.tools) {
    const size_t sign = setting.find('=');
    const std::string name = setting.substr(0, sign);
    if (sign == std::string::npos || std::ranges::find(known, name) == known.end()) {
      fail(Fault::kUsage, "--tool '", setting, "' is not NAME=PATH with one of the names ",
           join(known, ", "));
    }
    tools_[name] = setting.substr(sign + 1);
  }
}

const fs::path& Toolchains::work_directory() {
  std::call_once(work_directory_once_, [this] {
    fs::path directory = options_.work_directory;
    if (directory.empty()) directory = work_directory_in_cache();
    if (directory.empty()) directory = temporary_work_directory_.emplace().path();
    work_directory_ = resolved_path(directory);
  });
  return work_directory_;
}

void Toolchains::check_options() const {
  check_named_directory("--rocm-root", options_.rocm_root);
  check_named_directory("--cuda-root", options_.cuda_root);
  check_named_directory("--device-libs-dir", options_.device_libs);
  const CommandLine launcher = split_words(options_.launcher);
  if (!launcher.empty() && !find_program(launcher.front())) {
    fail(Fault::kNoToolchain, "the compiler launcher '", launcher.front(), "' is not a program");
  }
  if (options_.kind == "llvm-project") return;  // Its tools and headers may not be built yet.
  check_named_directory("--llvm-tools-dir", options_.llvm_tools);
  const fs::path resources = options_.resource_directory;
  if (!resources.empty() && !fs::exists(resources / "include" / "stdint.h")) {
    fail(Fault::kNoToolchain, "--clang-resource-dir: '", resources.string(),
         "' has no include/stdint.h; `clang -print-resource-dir` prints such a directory");
  }
  for (const auto& [name, path] : tools_) named_tool(name);
}

std::optional<fs::path> Toolchains::named_tool(const std::string& name) const {
  const auto found = tools_.find(name);
  if (found == tools_.end() || (name == "clang" && clang_is_off())) return std::nullopt;
  if (const auto program = find_program(found->second)) return fs::absolute(*program);
  if (options_.kind == "llvm-project") return found->second;
  fail(Fault::kNoToolchain, "--tool ", name, ": '", found->second, "' is not a program");
}

bool Toolchains::clang_is_off() const {
  return tools_.contains("clang") && tools_.at("clang") == "none";
}

ProcessResult Toolchains::probe(const CommandLine& command, const std::string& context) {
  const std::lock_guard lock(mutex_);
  const std::pair question(command, context);
  if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
  const std::string key = quote_command(command) + file_identity(command.front()).text + context +
                          compiler_environment_key();
  const fs::path file = work_directory() / "answers" / content_hash(key);
  if (fs::exists(file)) return answers_[question] = {.output = read_file(file)};
  // The output is cached, so it must not depend on this user's language or search paths.
  std::vector<std::string> variables = {"LC_ALL=C",
                                        "CPATH=", "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH="};
  // Only a dry run asks about the user's options. Others ask about the tool itself.
  if (!has_name(command, "--dryrun")) append(variables, variables_without_options());
  ProcessResult result;
  try {
    result = run_process(command, variables);
  } catch (const Failure& failure) {
    if (failure.fault() != Fault::kNoToolchain) throw;
    result = {127, failure.what()};
  }
  if (result.status == 0) write_file(file, result.output);
  return answers_[question] = result;
}

std::vector<fs::path> Toolchains::clangs_in(const fs::path& directory) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = clangs_.try_emplace(directory);
  std::vector<fs::path>& clangs = entry->second;
  if (is_new) {
    clangs = versioned_entries(directory, "clang-");
    clangs.insert(clangs.begin(), directory / "clang");
    std::erase_if(clangs, [](const fs::path& clang) { return !find_program(clang); });
  }
  return clangs;
}

std::vector<std::string> compiler_search_variable_names() {
  return split_words(
      "PATH CC CONDA_PREFIX DEVBIN_TOOLCHAIN ROCM_PATH ROCM_HOME ROCM_ROOT HIP_PATH HIP_CLANG_PATH "
      "CUDA_PATH CUDA_HOME CUDA_ROOT CUDAToolkit_ROOT CUDA_TOOLKIT_ROOT_DIR CUDACXX CUDAHOSTCXX");
}

std::vector<ToolPlace> places_in_variables(std::initializer_list<const char*> variables) {
  std::vector<ToolPlace> places;
  for (const char* variable : variables) {
    const std::string value = environment_variable(variable);
    if (!value.empty()) places.push_back({value, variable});
  }
  return places;
}

std::vector<fs::path> versioned_entries(const fs::path& directory, std::string_view prefix) {
  std::multimap<Version, fs::path, std::greater<>> by_version;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    const std::string_view path = entry.path().native();
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (!name.starts_with(prefix)) continue;
    if (const auto version = parse_version(name.substr(prefix.size()))) {
      by_version.emplace(*version, entry.path());
    }
  }
  std::vector<fs::path> entries;
  for (const auto& [version, path] : by_version) entries.push_back(path);
  return entries;
}

std::string complaint(const fs::path& program, const ProcessResult& result) {
  constexpr size_t kMaxLength = 600;
  const std::string_view said = std::string_view(result.output).substr(0, kMaxLength);
  std::vector<std::string> lines;
  for (const std::string_view line : split(said, "\r\n")) lines.emplace_back(line);
  return concat("'", program.string(), "' does not work (status ", result.status, ")",
                lines.empty() ? "" : ": ", join(lines, " "));
}

std::string version_after(std::string_view answer, std::string_view marker) {
  const size_t start = answer.find(marker);
  if (start == std::string_view::npos) return "";
  answer.remove_prefix(start + marker.size());
  return std::string(answer.substr(0, answer.find_first_not_of("0123456789.")));
}

}  // namespace devbin

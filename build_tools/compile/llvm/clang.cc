#include "build_tools/compile/llvm/clang.h"

#include <algorithm>
#include <functional>
#include <set>

#include "support/error.h"
#include "support/files.h"

namespace devbin {
namespace {

constexpr uint32_t kMinimumLlvm = 19;

void add_rocm_clang_directories(const ToolPlace& root, std::vector<ToolPlace>& directories) {
  for (const char* below : {"llvm/bin", "lib/llvm/bin", "bin"}) {
    directories.push_back({root.path / below, root.origin});
  }
}

std::vector<ToolPlace> clang_directories(const ToolchainOptions& options) {
  std::vector<ToolPlace> directories;
  if (options.kind != "rocm" && !options.llvm_tools.empty()) {
    return {{options.llvm_tools, "--llvm-tools-dir"}};
  }
  if (options.kind != "rocm" && options.kind != "auto") {
    fail(Fault::kUsage, "the toolchain '", options.kind,
         "' needs --llvm-tools-dir or --tool clang=");
  }
  for (const ToolPlace& root : stated_rocm_roots(options))
    add_rocm_clang_directories(root, directories);
  if (!options.rocm_root.empty()) return directories;
  if (options.kind == "auto") {
    std::ranges::copy(places_in_variables({"HIP_CLANG_PATH"}), std::back_inserter(directories));
    const std::string path = environment_variable("PATH");
    for (const std::string_view directory : split(path, ":"))
      directories.push_back({directory, "PATH"});
  }
  for (const ToolPlace& root : default_rocm_roots()) add_rocm_clang_directories(root, directories);
  if (options.kind == "auto") {
    for (const fs::path& root : versioned_entries("/usr/lib", "llvm-")) {
      directories.push_back({root / "bin", "a default location"});
    }
  }
  return directories;
}

Clang examine_clang(Toolchains& toolchains, const ToolPlace& place, const std::string& triple) {
  Clang clang{.place = place, .installed_directory = place.path.parent_path()};
  if (!find_program(place.path)) return clang;
  const std::string answer =
      toolchains.ask(triple.empty() ? CommandLine{place.path, "--version"}
                                    : CommandLine{place.path, "--target=" + triple, "-nogpulib",
                                                  "--print-supported-cpus"});
  clang.version = version_after(answer, "clang version ");
  if (clang.version.empty()) {
    clang.version = "of no known version";
    const ProcessResult result = toolchains.probe({place.path, "--version"});
    if (result.status != 0) clang.problem = complaint(place.path, result);
  }
  clang.major = parse_version(clang.version).value_or(Version{}).major;
  constexpr std::string_view kInstalled = "InstalledDir: ";
  for (const std::string_view line : split(answer, "\n")) {
    if (line.starts_with(kInstalled)) clang.installed_directory = line.substr(kInstalled.size());
    if (line.starts_with('\t')) clang.processors.emplace_back(line.substr(1));
  }
  return clang;
}

/// Stops when `visit` returns true, so that later programs are never run.
void visit_clangs(Toolchains& toolchains, const std::string& triple,
                  const std::function<bool(const Clang&)>& visit) {
  if (toolchains.clang_is_off()) return;
  const auto examine = [&](const ToolPlace& place) {
    const Clang clang = examine_clang(toolchains, place, triple);
    if (place.is_explicit() && clang.problem.empty() && !clang.version.empty() &&
        clang.major < kMinimumLlvm) {
      fail(Fault::kNoToolchain, place.origin, ": '", place.path.string(), "' is ",
           clang.description(), ", and device code needs ", kMinimumLlvm, " or newer");
    }
    return visit(clang);
  };
  if (const auto named = toolchains.named_tool("clang")) {
    examine({*named, "--tool clang"});
    return;
  }
  const ToolchainOptions& options = toolchains.options();
  const std::vector<ToolPlace> directories = clang_directories(options);
  std::set<fs::path> seen;
  for (const ToolPlace& directory : directories) {
    for (const fs::path& clang : toolchains.clangs_in(fs::absolute(directory.path))) {
      if (!seen.insert(fs::canonical(clang)).second) continue;
      if (examine({clang, directory.origin}) || directory.is_explicit()) return;
    }
  }
  if (!seen.empty()) return;
  if (options.kind == "llvm-project") {
    examine({directories.front().path / "clang", directories.front().origin});
  } else if (!directories.empty() && directories.front().is_explicit()) {
    fail(Fault::kNoToolchain, directories.front().origin, ": there is no clang in '",
         directories.front().path.string(), "'");
  } else if (options.kind == "rocm") {
    fail(Fault::kNoToolchain, "the toolchain is 'rocm', and no ROCm with a clang was found; name ",
         "its root with --rocm-root or ROCM_PATH");
  }
}

uint32_t llvm_tool_major(Toolchains& toolchains, const fs::path& tool) {
  const std::string answer = toolchains.ask({tool, "--version"});
  const std::string version = version_after(answer, "LLD ") + version_after(answer, "version ");
  return parse_version(version).value_or(Version{}).major;
}

std::vector<fs::path> llvm_tool_candidates(const Clang& clang, const std::string& name) {
  const fs::path directory = clang.place.path.parent_path();
  return {directory / concat(name, '-', clang.major), directory / name,
          clang.installed_directory / name};
}

}  // namespace

bool Clang::knows(const std::string& processor) const {
  return version.empty() || std::ranges::find(processors, processor) != processors.end();
}

ClangSearch find_clang(Toolchains& toolchains, const std::string& triple,
                       const std::string& processor, const std::vector<std::string>& tools) {
  ClangSearch search;
  std::vector<std::string> reasons;
  visit_clangs(toolchains, triple, [&](const Clang& clang) {
    const std::string subject = concat(clang.description(), " (", clang.place.path.string(), ")");
    const auto is_missing = [&](const std::string& tool) {
      return !find_llvm_tool(toolchains, clang, tool);
    };
    if (clang.version.empty()) {
      search.found = clang;
    } else if (!clang.problem.empty()) {
      reasons.push_back(clang.problem);
    } else if (clang.major < kMinimumLlvm) {
      reasons.push_back(subject + " is too old");
    } else if (clang.processors.empty()) {
      reasons.push_back(subject + " cannot compile for " + triple);
    } else if (const auto tool = std::ranges::find_if(tools, is_missing); tool != tools.end()) {
      reasons.push_back(concat(subject, ' ', missing_tool_reason(toolchains, clang, *tool)));
    } else {
      // Only the first is named: the reason goes into manifests, which hold no machine's paths.
      if (!search.any_usable) search.reason = clang.description() + " does not know " + processor;
      search.any_usable = true;
      if (clang.knows(processor)) search.found = clang;
    }
    return search.found.has_value();
  });
  if (!search.found && !search.any_usable) {
    if (reasons.empty()) reasons.emplace_back("no clang was found");
    search.reason = concat(join(reasons, "; "), "; ", kHowToGetClang);
  }
  return search;
}

std::vector<Clang> installed_clangs(Toolchains& toolchains) {
  std::vector<Clang> clangs;
  visit_clangs(toolchains, "", [&](const Clang& clang) {
    if (clang.major >= kMinimumLlvm || !clang.is_usable()) clangs.push_back(clang);
    return false;
  });
  return clangs;
}

std::vector<std::string> clang_processors(Toolchains& toolchains, const fs::path& path,
                                          const std::string& triple) {
  return examine_clang(toolchains, {path}, triple).processors;
}

std::string missing_tool_reason(Toolchains& toolchains, const Clang& clang,
                                const std::string& name) {
  const std::optional<fs::path> named = toolchains.named_tool(name);
  for (const fs::path& tool : named ? std::vector{*named} : llvm_tool_candidates(clang, name)) {
    if (!find_program(tool)) continue;
    const ProcessResult result = toolchains.probe({tool, "--version"});
    if (result.status != 0) return concat("needs ", name, ", but ", complaint(tool, result));
  }
  return concat("has no ", name, " of its own release");
}

std::optional<fs::path> find_llvm_tool(Toolchains& toolchains, const Clang& clang,
                                       const std::string& name) {
  const fs::path directory = clang.place.path.parent_path();
  std::optional<fs::path> named = toolchains.named_tool(name);
  if (clang.version.empty()) return named.value_or(directory / name);
  if (named) {
    if (find_program(*named) && toolchains.probe({*named, "--version"}).status != 0)
      return std::nullopt;
    // An older release cannot read the bitcode of a newer one.
    if (find_program(*named) && llvm_tool_major(toolchains, *named) < clang.major) {
      fail(Fault::kNoToolchain, "--tool ", name, ": '", named->string(), "' is older than ",
           clang.description(), "; name the one of that release");
    }
    return named;
  }
  for (const fs::path& tool : llvm_tool_candidates(clang, name)) {
    if (find_program(tool) && llvm_tool_major(toolchains, tool) == clang.major) return tool;
  }
  if (toolchains.options().kind == "llvm-project") return directory / name;
  return std::nullopt;
}

namespace {

std::vector<ToolPlace> all_rocm_roots(const ToolchainOptions& options, const Clang& clang) {
  std::vector<ToolPlace> roots = stated_rocm_roots(options);
  // ROCm keeps clang in bin, llvm/bin or lib/llvm/bin.
  fs::path root = clang.installed_directory;
  for (int level = 0; level < 3 && root.has_relative_path(); ++level) {
    root = root.parent_path();
    roots.push_back({root, "beside clang"});
  }
  std::ranges::copy(places_in_variables({"CONDA_PREFIX"}), std::back_inserter(roots));
  std::ranges::copy(default_rocm_roots(), std::back_inserter(roots));
  roots.push_back({"/usr", "a default location"});
  return roots;
}

}  // namespace

std::vector<ToolPlace> stated_rocm_roots(const ToolchainOptions& options) {
  if (!options.rocm_root.empty()) return {{options.rocm_root, "--rocm-root"}};
  return places_in_variables({"ROCM_PATH", "ROCM_HOME", "ROCM_ROOT", "HIP_PATH"});
}

std::vector<ToolPlace> default_rocm_roots() {
  std::vector<ToolPlace> roots = {{"/opt/rocm", "a default location"}};
  for (const fs::path& root : versioned_entries("/opt", "rocm-")) {
    roots.push_back({root, "a default location"});
  }
  return roots;
}

std::optional<ToolPlace> find_device_libs(const ToolchainOptions& options, const Clang& clang,
                                          const std::string& library) {
  std::vector<ToolPlace> roots = {{options.device_libs, "--device-libs-dir"}};
  if (options.device_libs.empty()) {
    roots = places_in_variables({"HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"});
    std::ranges::copy(all_rocm_roots(options, clang), std::back_inserter(roots));
  }
  for (const ToolPlace& root : roots) {
    for (const std::string& below : std::initializer_list<std::string>{
             "", "amdgcn/bitcode", "lib/amdgcn/bitcode", "lib64/amdgcn/bitcode",
             "lib/x86_64-linux-gnu/amdgcn/bitcode", "lib/aarch64-linux-gnu/amdgcn/bitcode",
             concat("lib/clang/", clang.major, "/lib/amdgcn/bitcode"),
             concat("lib/clang/", clang.major, "/amdgcn/bitcode")}) {
      if (fs::exists(root.path / below / library)) return ToolPlace{root.path / below, root.origin};
    }
  }
  if (options.device_libs.empty()) return std::nullopt;
  fail(Fault::kNoToolchain, "--device-libs-dir: '", options.device_libs, "' has no ", library);
}

std::optional<ToolPlace> find_hip_root(const ToolchainOptions& options, const Clang& clang) {
  for (const ToolPlace& root : all_rocm_roots(options, clang)) {
    if (fs::exists(root.path / "include/hip/hip_runtime.h")) return root;
  }
  return std::nullopt;
}

}  // namespace devbin

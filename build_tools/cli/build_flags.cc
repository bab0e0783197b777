#include "build_tools/cli/build_flags.h"

#include "support/error.h"
#include "support/process.h"

namespace devbin {

void declare_module_flags(Flags& flags, ModuleSpec& spec) {
  // An empty list of selectors covers no target, and must not look like a variant's section.
  flags.ordered_option(
      "--for",
      [&spec](const std::string& list) {
        spec.sections.push_back({.selectors = list.empty() ? " " : list});
      },
      "The settings that follow are for these targets only; sm_90@big is that of one variant",
      {.value_name = "SELECTORS", .opens_section = true});
  flags.ordered_option(
      "--variant", [&spec](const std::string& name) { spec.sections.push_back({.variant = name}); },
      "Build one more image for each target, with the settings that follow",
      {.value_name = "NAME", .opens_section = true});
  for (const SettingRow& row : setting_rows()) {
    const auto add = [&spec, &row](const std::string& value) {
      Settings& settings = spec.sections.empty() || row.is_for_module()
                               ? spec.common
                               : spec.sections.back().settings;
      for (const std::string& part :
           row.kind == SettingRow::Kind::kCommand ? split_words(value) : CommandLine{value}) {
        about(row.flag, [&] { settings.add(row.keyword, part); });
      }
    };
    const std::vector<std::string_view> choices = split(row.choices, " ");
    if (row.kind == SettingRow::Kind::kSwitch) {
      flags.flag(
          std::string(row.flag), [add](bool is_on) { add(is_on ? "ON" : "OFF"); },
          std::string(row.help));
    } else {
      flags.ordered_option(
          std::string(row.flag), add, std::string(row.help),
          {.value_name = std::string(row.value_name), .choices = {choices.begin(), choices.end()}});
    }
  }
}

void add_positional_sources(const std::vector<std::string>& sources, ModuleSpec& spec) {
  Settings settings;
  for (const std::string& source : sources) settings.add("SOURCES", source);
  settings.merge(spec.common);
  spec.common = settings;
}

void declare_compiler_search_flags(Flags& flags, ToolchainOptions& options) {
  flags.option("--toolchain", options.kind,
               "Where LLVM comes from: auto, rocm, llvm-tools or llvm-project",
               {.value_name = "KIND", .variable = "DEVBIN_TOOLCHAIN"});
  flags.option("--rocm-root", options.rocm_root, "The ROCm installation", {"DIR"});
  flags.option("--llvm-tools-dir", options.llvm_tools, "The directory of clang and ld.lld",
               {"DIR"});
  flags.option("--cuda-root", options.cuda_root, "The CUDA toolkit", {"DIR"});
  flags.option("--cuda-root-for", options.cuda_roots_for, "Another toolkit, for these targets",
               {"SELECTORS=DIR"});
  flags.option("--tool", options.tools,
               "Use this clang, ld.lld, clang-offload-bundler, nvcc, ptxas, nvlink, fatbinary, cc, "
               "nvcc-host or python",
               {"NAME=PATH"});
  flags.option("--clang-resource-dir", options.resource_directory, "clang's resource directory",
               {"DIR"});
  flags.option("--device-libs-dir", options.device_libs, "ROCm's device libraries", {"DIR"});
  flags.option("--work-dir", options.work_directory,
               "Keep the state of builds here, and not in the user's cache", {"DIR"});
}

void declare_toolchain_flags(Flags& flags, ToolchainOptions& options) {
  declare_compiler_search_flags(flags, options);
  flags.option("--compiler-launcher", options.launcher,
               "Put this command, such as ccache, before each compile",
               {.value_name = "COMMAND", .variable = "DEVBIN_COMPILER_LAUNCHER"});
}

void declare_build_flags(Flags& flags, BuildOptions& options) {
  flags.option("-j,--jobs", options.parallel, "Run at most this many programs at a time", {"N"});
  flags.flag("--dry-run", options.dry_run, "Print the commands, and run none");
  flags.flag("-v,--verbose", options.verbose, "Show each command as it runs");
  flags.flag("--keep-intermediates", options.keep_intermediates,
             "Keep the files between the steps, in .intermediates beside the images");
}

}  // namespace devbin

#include "build_tools/cli/run/checks.h"

#include <fstream>

#include "build_tools/compile/compiler.h"
#include "targets/selectors.h"

namespace devbin {

void preload_sanitizer(const TargetMap& map, const ToolchainOptions& options) {
  Toolchains toolchains(map, options);
  const Compiler& compiler = *vendor_compiler(expand_selectors(map, "host").front().target);
  set_environment_variable("LD_PRELOAD", concat(compiler.sanitizer_library(toolchains), ' ',
                                                environment_variable("LD_PRELOAD")));
  // Wide guards catch an index that is far off. The user's own options come last, and so prevail.
  set_environment_variable("ASAN_OPTIONS", "detect_leaks=0:redzone=1024:allow_addr2line=1:" +
                                               environment_variable("ASAN_OPTIONS"));
}

void restart_with_sanitizer(const TargetMap& map, const ToolchainOptions& options) {
  constexpr const char* kSavedPreload = "DEVBIN_SAVED_PRELOAD_";
  if (const std::string saved = environment_variable(kSavedPreload); !saved.empty()) {
    return set_environment_variable("LD_PRELOAD", saved);
  }
  set_environment_variable(kSavedPreload, environment_variable("LD_PRELOAD") + ' ');
  preload_sanitizer(map, options);
  CommandLine command;
  std::ifstream arguments("/proc/self/cmdline");
  for (std::string argument; std::getline(arguments, argument, '\0');) command.push_back(argument);
  command.front() = fs::read_symlink("/proc/self/exe");
  replace_process(command);
}

}  // namespace devbin

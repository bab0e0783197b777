// devbin cmake-find-targets: the selectors for which a compiler is installed.
#include <algorithm>

#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/cmake/search_variables.h"
#include "build_tools/cli/run/native_devices.h"
#include "support/error.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

class CmakeFindTargetsCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("selectors", selectors_, "What to look for", {.required = true});
    flags.option("--answer", answer_, "The file for the result", {.required = true});
    flags.option("--host-option", host_options_, "Ignored", {});
    declare_toolchain_flags(flags, toolchain_options_);
  }

  void run(const TargetMap& map) override {
    remember_search_variables(fs::path(toolchain_options_.work_directory) / "search_variables");
    Toolchains toolchains(map, toolchain_options_);
    toolchains.check_options();
    std::vector<std::string> found;
    const std::string all = join(selectors_, " ");
    for (const std::string_view selector : split(all, kSelectorSeparators)) {
      const std::vector<Request> requests = expand_selectors(map, selector, native_devices);
      try {
        if (!plan_module(map, {.common = {.sources = {"any.c"}}}, requests, toolchains)
                 .jobs.empty()) {
          found.emplace_back(selector);
        }
      } catch (const Failure& failure) {
        if (failure.fault() != Fault::kNoToolchain) throw;
        const std::string_view message = failure.what();
        print_line(
            concat("devbin: leaving out ", selector, ": ", message.substr(0, message.find('\n'))));
      }
    }
    if (found.empty())
      fail(Fault::kNoToolchain, "no compiler was found for any of ", all, "; see `devbin doctor`");
    write_file_if_changed(answer_, join(found, ";"));
  }

 private:
  std::vector<std::string> selectors_;
  std::string answer_;
  std::vector<std::string> host_options_;
  ToolchainOptions toolchain_options_;
};

}  // namespace

const CommandInfo kCmakeFindTargetsCommand = {"cmake-find-targets",
                                              make_command<CmakeFindTargetsCommand>};

}  // namespace devbin

// devbin targets: what selectors expand to, or the entire map.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/run/devices.h"
#include "support/error.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

class TargetsCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("selectors", selectors_, "What to expand; with none, every target in the map",
                 {.value_name = "SELECTOR"});
    flags.flag("--json", json_, "Print each target's vendor, file name and devices too");
    flags.flag("--check", check_,
               "Print the rows that the installed clang and ptxas know, and the map lacks");
    declare_compiler_search_flags(flags, toolchain_options_);
  }

  void run(const TargetMap& map) override {
    if (check_) return check(map);
    reject_toolchain_flags();
    const std::vector<Target> targets = list_targets(map);
    if (json_) {
      print_json(map, targets);
    } else {
      for (const Target& target : targets) fmt::print("{}\n", target.name);
    }
  }

 private:
  void reject_toolchain_flags() const {
    const ToolchainOptions from_environment{.kind = environment_variable("DEVBIN_TOOLCHAIN")};
    if (toolchain_options_ != ToolchainOptions{} && toolchain_options_ != from_environment) {
      fail(
          Fault::kUsage,
          "selectors expand the same way for every toolchain; leave out its flags, or add --check");
    }
  }

  void check(const TargetMap& map) const {
    if (json_ || !selectors_.empty())
      fail(Fault::kUsage, "--check takes no selectors and no --json");
    Toolchains toolchains(map, toolchain_options_);
    const MapCheck found = check_map(toolchains);
    const std::string tools = join(found.compared, " and ");
    fmt::print("{}", found.missing_rows);
    if (!found.missing_rows.empty()) {
      fail(Fault::kFailed, "the map lacks targets of ", tools,
           "; put the rows above in a --map file");
    }
    report_note(concat("the map has every target of ", tools));
  }

  std::vector<Target> list_targets(const TargetMap& map) const {
    std::vector<Target> targets;
    for (const Request& request : expand_selectors(map, join(selectors_, " "), native_devices)) {
      targets.push_back(request.target);
    }
    if (!selectors_.empty()) return targets;
    for (const auto& vendor : map.vendors()) {
      for (const Target& target : vendor->targets()) targets.push_back(target);
    }
    return targets;
  }

  static void print_json(const TargetMap& map, const std::vector<Target>& targets) {
    const std::vector<KnownDevice> known = map.devices();
    auto rows = nlohmann::ordered_json::array();
    for (const Target& target : targets) {
      const Rule rule = map.rule(target);
      std::vector<std::string> devices;
      for (const KnownDevice& device : known) {
        if (runs_on_processor(rule, {.name = device.name})) devices.push_back(device.name);
      }
      rows.push_back({{"target", target.name},
                      {"vendor", target.vendor},
                      {"format", target.format},
                      {"file", image_file_name(target)},
                      {"devices", devices}});
    }
    fmt::print("{}\n", nlohmann::ordered_json{{"targets", rows}}.dump(2));
  }

  std::vector<std::string> selectors_;
  bool json_ = false;
  bool check_ = false;
  ToolchainOptions toolchain_options_;
};

}  // namespace

const CommandInfo kTargetsCommand = {"targets",
                                     make_command<TargetsCommand>,
                                     "Expand selectors to targets, or list the target map",
                                     {"devbin targets gfx110X-all exact:gfx942 '8.6+PTX'",
                                      "devbin targets native", "devbin targets --check"}};

}  // namespace devbin

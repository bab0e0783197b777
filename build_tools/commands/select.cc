// devbin select: the runtime's choice of image, for a device that need not be here.
#include <fmt/core.h>

#include <algorithm>

#include "build_tools/commands/scanned_file.h"
#include "build_tools/formats/printable.h"
#include "build_tools/reports/json_output.h"

namespace devbin {
namespace {

class SelectCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    file_.declare(flags);
    flags.option("--device", device_, "One GPU model: sm_89, 8.9, gfx90a:xnack-, Ascend910B1",
                 {.value_name = "DEVICE", .required = true});
    flags.option("--driver", driver_, "Its driver: 12.4 or rocm-6.3; by default, the newest",
                 {.value_name = "VERSION"});
    flags.flag("--json", json_, "Print JSON");
  }

  void run(const TargetMap& map) override {
    const DeviceModel device = map.device(device_, driver_);
    std::vector<ModuleImages> modules = read_modules(map, device);
    const std::string too_old = why_driver_is_too_old(map, device);
    if (!too_old.empty()) {
      for (ModuleImages& module : modules) std::ranges::fill(module.refusals, too_old);
    }
    if (json_) fmt::print("{}\n", choices_json(modules, device));
    if (!too_old.empty()) fail(Fault::kNoMatch, too_old);

    std::vector<std::string> no_matches;
    for (const ModuleImages& module : modules) {
      const std::vector<size_t> loadable = module.loadable_on(device);
      if (loadable.empty()) {
        no_matches.push_back(module.explain_no_match(device));
      } else if (!json_) {
        const std::string& target = module.candidates[loadable[0]].target;
        fmt::print("{}\n",
                   printable(modules.size() > 1 ? concat(module.name, ": ", target) : target));
      }
    }
    if (!no_matches.empty()) fail(Fault::kNoMatch, join(no_matches, "\n"));
  }

 private:
  std::vector<ModuleImages> read_modules(const TargetMap& map, const DeviceModel& device) const {
    std::vector<ModuleImages> modules;
    file_.scan_some(map, [&](const FoundImage& image) {
      // Only the content tells which driver an image needs, so read all that are for this GPU.
      Rule for_any_driver = image.rule;
      for_any_driver.least_driver = {};
      add_to_modules(modules, image, misfit(for_any_driver, device).empty());
    });
    // As in the runtime, a module's name alone means its untagged images, where it has some.
    const auto is_named = [&](const ModuleImages& module) {
      return std::ranges::count(file_.modules, module.name) != 0;
    };
    if (file_.modules.size() == 1 && std::ranges::any_of(modules, is_named)) {
      std::erase_if(modules, std::not_fn(is_named));
    }
    return modules;
  }

  ScannedFile file_;
  std::string device_;
  std::string driver_;
  bool json_ = false;
};

const bool kSelectRegistered = register_command<SelectCommand>(
    {"select",
     "Print the target that would load on a device; needs no GPU",
     {"devbin select blas.dbpack --device sm_89 --driver 12.4",
      "devbin select build/app --device gfx90a:xnack- --driver rocm-6.3 --module gemm"}});

}  // namespace
}  // namespace devbin

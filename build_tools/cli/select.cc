// devbin select: the runtime's choice of image, for a device that need not be here.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "build_tools/cli/reports/json_output.h"
#include "build_tools/cli/scanned_file.h"
#include "build_tools/formats/module_images.h"
#include "build_tools/formats/names.h"
#include "support/report.h"

namespace devbin {
namespace {

// A vendor's library may have hundreds of modules with no match, and only a few lists of targets.
std::string explain_unmatched_modules(std::span<const ModuleImages* const> unmatched,
                                      size_t module_count, const DeviceModel& device) {
  constexpr size_t kMaxExplained = 3;
  constexpr size_t kMaxGroups = 6;
  if (unmatched.size() <= kMaxExplained) {
    std::vector<std::string> messages;
    for (const ModuleImages* module : unmatched)
      messages.push_back(module->explain_no_match(device));
    return join(messages, "\n");
  }

  std::map<std::string, std::vector<std::string>> names_by_targets;
  for (const ModuleImages* module : unmatched) {
    std::vector<std::string> targets;
    targets.reserve(module->candidates.size());
    for (const Candidate& candidate : module->candidates) targets.push_back(candidate.target);
    names_by_targets[join(targets, ", ")].push_back(module->name);
  }
  std::vector<std::pair<std::string, std::vector<std::string>>> groups(names_by_targets.begin(),
                                                                       names_by_targets.end());
  std::ranges::stable_sort(groups, std::greater(), [](auto& group) { return group.second.size(); });
  groups.resize(std::min(groups.size(), kMaxGroups));

  std::string text =
      concat(unmatched.size(), " of ", module_count, " modules have no image for ", device.text());
  size_t others = unmatched.size();
  for (const auto& [targets, names] : groups) {
    text += concat("\n  built for ", printable(concat(targets, ": ", summarize_names(names))));
    others -= names.size();
  }
  if (others > 0) text += concat("\n  built for other targets: ", count_of(others, "module"));
  return concat(text, '\n', unmatched.front()->explain_no_match(device),
                "\nuse --module to see the reasons for another module");
}

class SelectCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    files_.declare(flags);
    flags.option("--device", device_, "One GPU model: sm_89, 8.9, gfx90a:xnack-, Ascend910B1",
                 {.value_name = "DEVICE", .required = true});
    flags.option("--driver", driver_,
                 "The device's driver: 12.4 or rocm-6.3; by default, the newest",
                 {.value_name = "VERSION"});
    flags.flag("--json", json_, "Print JSON");
  }

  void run(const TargetMap& map) override {
    const DeviceModel device = map.device(device_, driver_);
    std::vector<ModuleImages> modules = read_modules(map, device);
    const std::string too_old = why_driver_is_too_old(map, device);
    if (!too_old.empty()) {
      for (ModuleImages& module : modules) std::ranges::fill(module.rejections, too_old);
    }
    if (json_) fmt::print("{}\n", choices_json(modules, device));
    if (!too_old.empty()) fail(Fault::kNoMatch, too_old);

    std::vector<const ModuleImages*> unmatched;
    for (const ModuleImages& module : modules) {
      const std::vector<size_t> loadable = module.loadable_on(device);
      if (loadable.empty()) {
        if (!module.is_optional) unmatched.push_back(&module);
      } else if (!json_) {
        const std::string& target = module.candidates[loadable[0]].target;
        fmt::print("{}\n",
                   printable(modules.size() > 1 ? concat(module.name, ": ", target) : target));
      }
    }
    if (!unmatched.empty()) {
      fail(Fault::kNoMatch, explain_unmatched_modules(unmatched, modules.size(), device));
    }
  }

 private:
  std::vector<ModuleImages> read_modules(const TargetMap& map, const DeviceModel& device) {
    std::vector<ModuleImages> modules;
    DeviceModel any_driver = device;
    any_driver.driver.version = {};
    files_.scan_some(map, [&](DeviceImage image) {
      // Only the content shows which driver an image needs, so examine all that are for this GPU.
      if (mismatch_reason(image.rule, any_driver).empty() || may_be_empty(image)) {
        image = examine_if_present(std::move(image));
      }
      add_to_modules(modules, std::move(image));
    });
    // As in the runtime, a module's name alone means its untagged images, where it has some.
    const auto is_named = [&](const ModuleImages& module) {
      return std::ranges::count(files_.modules(), module.name) != 0;
    };
    if (files_.modules().size() == 1 && std::ranges::any_of(modules, is_named)) {
      std::erase_if(modules, std::not_fn(is_named));
    }
    mark_optional_modules(modules);
    return modules;
  }

  ScannedFiles files_;
  std::string device_;
  std::string driver_;
  bool json_ = false;
};

}  // namespace

const CommandInfo kSelectCommand = {
    "select",
    make_command<SelectCommand>,
    "Print the target that would load on a device; needs no GPU",
    {"devbin select blas.dbpack --device sm_89 --driver 12.4",
     "devbin select build/app --device gfx90a:xnack- --driver rocm-6.3 --module gemm"}};

}  // namespace devbin

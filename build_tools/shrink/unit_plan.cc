#include "build_tools/shrink/unit_plan.h"

#include <algorithm>

#include "build_tools/shrink/unit_images.h"
#include "runtime/shim/repacked_library.h"

namespace devbin {
namespace {

std::string other_code_name(const Member& member) {
  if (!member.other_code.empty()) return member.other_code;
  return member.foreign_code.empty() ? concat("code for '", member.label, "'")
                                     : member.foreign_code;
}

std::vector<bool> members_to_keep(UnitImages& images, const std::vector<DeviceModel>& devices,
                                  UnitPlan& plan) {
  const std::vector<Member>& members = images.members();
  std::vector<bool> kept(members.size(), devices.empty());
  for (const DeviceModel& device : devices) {
    for (const size_t index : images.loaded_by(device)) {
      kept[index] = true;
      plan.served.insert(device.text());
    }
  }
  for (size_t index = 0; index < members.size(); ++index) {
    if (images.is_image(index)) continue;
    kept[index] = true;
    plan.left_because = concat(other_code_name(members[index]), " is kept, as devbin cannot tell ",
                               "which devices use it");
  }
  // With one image that does not fit, a launch fails as it did before, and other units still work.
  if (!members.empty() && std::ranges::count(kept, true) == 0) {
    const auto size = [](const Member& member) { return member.bytes.size(); };
    kept[std::ranges::min_element(members, {}, size) - members.begin()] = true;
  }
  return kept;
}

std::string why_unit_cannot_move(const Unit& unit, UnitImages& images,
                                 const std::vector<bool>& kept) {
  if (unit.is_for_linker()) return "the driver links it if no linked image fits the device";
  if (!unit.is_only_registered) return "the program may load it without registering it";
  std::set<std::string> targets;
  for (size_t index = 0; index < kept.size(); ++index) {
    if (kept[index] && !targets.insert(images.image(index).target.name).second) {
      return "it has two images for one target";
    }
  }
  return "";
}

void move_into_pack(const Unit& unit, UnitImages& images, const std::vector<bool>& kept,
                    const std::vector<std::string_view>& exports, UnitPlan& plan) {
  const auto is_exported = [&](std::string_view name) {
    return std::ranges::binary_search(exports, name);
  };
  std::vector<std::string> dropped;
  for (size_t index = 0; index < kept.size(); ++index) {
    if (!kept[index]) dropped.push_back(unit.runtime->describe_entry(images.members()[index]));
  }
  for (size_t index = 0; index < kept.size(); ++index) {
    if (!kept[index]) continue;
    DeviceImage image = images.image(index);
    // The vendor's runtime finds kernels by itself, so the pack needs no table of them.
    for (const ImageKernel& kernel : std::exchange(image.kernels, std::vector<ImageKernel>())) {
      plan.exports_names |= is_exported(kernel.info.name);
    }
    for (const VariableInfo& variable :
         std::exchange(image.variables, std::vector<VariableInfo>())) {
      plan.exports_names |= is_exported(variable.symbol);
    }
    image.attributes.emplace_back(kEntryAttribute,
                                  unit.runtime->describe_entry(images.members()[index]));
    if (!dropped.empty()) image.attributes.emplace_back(kDroppedAttribute, join(dropped, " "));
    plan.packed.push_back(std::move(image));
    plan.moves = true;
  }
}

}  // namespace

UnitPlan plan_unit(const TargetMap& map, const Unit& unit, const ShrinkOptions& options,
                   bool may_move, const std::vector<std::string_view>& exports) {
  UnitImages images(map, unit.bytes);
  UnitPlan plan;
  plan.images_before = plan.images_after = images.members().size();
  const std::vector<bool> kept = members_to_keep(images, options.keep, plan);
  if (may_move && plan.left_because.empty()) {
    plan.left_because = why_unit_cannot_move(unit, images, kept);
  }
  if (!unit.pinned_because.empty()) {
    plan.left_because = unit.pinned_because;
    return plan;
  }
  if (!unit.is_for_linker() && !images.unloadable().empty()) {
    plan.left_because = "no driver loads it as it is, so the program may link it";
    return plan;
  }
  const auto count = static_cast<size_t>(std::ranges::count(kept, true));
  if (may_move && plan.left_because.empty()) {
    move_into_pack(unit, images, kept, exports, plan);
  } else if (count < kept.size()) {
    plan.container = find_container_format(unit.bytes)->subset(unit.bytes, kept);
    if (plan.container.size() > unit.bytes.size()) {
      plan.container.clear();
      plan.left_because = "its images are compressed together, and are larger apart";
      return plan;
    }
  }
  plan.images_after = count;
  return plan;
}

}  // namespace devbin

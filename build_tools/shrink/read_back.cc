#include "build_tools/shrink/read_back.h"

#include <algorithm>

#include "build_tools/shrink/unit_images.h"
#include "runtime/pack/payload.h"
#include "runtime/shim/repacked_library.h"
#include "support/mapped_file.h"
#include "support/process.h"

namespace devbin {
namespace {

template <typename... Parts>
[[noreturn]] void fail_read_back(const Parts&... what) {
  fail(Fault::kBadInput, "the shrunk copy is discarded, because ", what...,
       " differs when it is read back; if the input did not change meanwhile, report this fault");
}

void compare_host_sections(const LinkedFile& input, std::span<const Unit> units,
                           const LinkedFile& output) {
  for (const ElfSection& section : input.elf().sections()) {
    const auto is_rewritten = [&](const Unit& unit) {
      return unit.section == &section || unit.runtime->wrapper_section == section.name;
    };
    if ((section.header.sh_flags & SHF_ALLOC) == 0 || section.header.sh_type != SHT_PROGBITS ||
        section.name == ".interp" || std::ranges::any_of(units, is_rewritten)) {
      continue;
    }
    const std::string_view before = input.elf().contents(section);
    const std::string_view after =
        output.loaded_at(section.header.sh_addr).substr(0, before.size());
    if (before != after) fail_read_back("its section ", section.name);
  }
}

// The indices of the members that must survive.
std::vector<size_t> needed_members(UnitImages& images, const std::vector<DeviceModel>& devices) {
  std::vector<size_t> needed;
  for (size_t index = 0; index < images.members().size(); ++index) {
    if (devices.empty() || !images.is_image(index)) needed.push_back(index);
  }
  for (const DeviceModel& device : devices) {
    std::ranges::copy(images.loaded_by(device), std::back_inserter(needed));
  }
  return needed;
}

bool container_has_same_images(const TargetMap& map, UnitImages& before, std::string_view container,
                               const std::vector<DeviceModel>& devices) {
  UnitImages after(map, container);
  return std::ranges::equal(
      needed_members(before, devices), needed_members(after, devices), [&](size_t old, size_t now) {
        const Member& first = before.members()[old];
        const Member& second = after.members()[now];
        return first.label == second.label &&
               read_member_image(first).view == read_member_image(second).view;
      });
}

bool pack_has_same_images(UnitImages& before, const Toc& toc, uint32_t first_entry,
                          const std::vector<DeviceModel>& devices, const std::string& directory) {
  if (first_entry >= toc.entry_count()) return false;
  const auto [first, last] = toc.find_module(toc.entry(first_entry).module);
  return std::ranges::all_of(needed_members(before, devices), [&, first, last](size_t index) {
    const Member& member = before.members()[index];
    for (uint64_t entry = first; entry < last; ++entry) {
      if (toc.entry(entry).target != before.target_name(index)) continue;
      return read_payload(toc, entry, directory).image == read_member_image(member).view;
    }
    return false;
  });
}

}  // namespace

void read_back_shrunk_file(const TargetMap& map, const LinkedFile& input,
                           std::span<const Unit> units, const ShrinkOptions& options,
                           const fs::path& output_path) {
  const MappedFile mapped(output_path);
  const LinkedFile output(mapped.bytes());
  compare_host_sections(input, units, output);

  std::map<uint64_t, uint64_t> targets;
  const auto is_loaded = [&](uint64_t target) { return !output.loaded_at(target).empty(); };
  for (const DataPointer& pointer : output.pointers(is_loaded)) {
    targets[pointer.address] = pointer.target;
  }
  run_in_parallel(units.size(), options.pack.jobs, [&](size_t index) {
    const Unit& unit = units[index];
    const auto differs = [&] { fail_read_back("container ", index + 1); };
    if (!unit.pinned_because.empty() &&
        !output.loaded_at(unit.range.start).starts_with(unit.bytes)) {
      differs();
    }
    UnitImages before(map, unit.bytes);
    for (const DataPointer& pointer : unit.wrappers) {
      const auto target = targets.find(pointer.address);
      if (target == targets.end()) differs();
      const std::string_view data = output.loaded_at(target->second);
      const auto wrapper = load_at<RepackedWrapper>(
          output.loaded_at(pointer.address - kWrapperPointerOffset), 0, "a wrapper");
      const bool is_same = wrapper.magic == RepackedWrapper::kMagic
                               ? pack_has_same_images(before, Toc(data), wrapper.first_entry,
                                                      options.keep, output_path.parent_path())
                               : data.starts_with(unit.bytes) ||
                                     container_has_same_images(map, before, data, options.keep);
      if (!is_same) differs();
    }
  });
}

}  // namespace devbin

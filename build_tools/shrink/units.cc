#include "build_tools/shrink/units.h"

#include <algorithm>
#include <map>

#include "build_tools/shrink/code_references.h"

namespace devbin {
namespace {

constexpr std::string_view kNoWrapper = "no relocation points at it, so code may reach it directly";
constexpr std::string_view kOtherUse = "the program reaches it without the vendor's wrapper";
constexpr std::string_view kExported = "the file exports it";

const HostRuntime* runtime_of_section(const ElfSection& section) {
  if ((section.header.sh_flags & SHF_ALLOC) == 0 || section.name.empty()) return nullptr;
  for (const VendorTools& vendor : all_vendor_tools()) {
    const HostRuntime* runtime = vendor.host_runtime;
    if (runtime != nullptr && (section.name == runtime->container->section ||
                               section.name == runtime->container->relocatable_section)) {
      return runtime;
    }
  }
  return nullptr;
}

void add_units_of_section(const LinkedFile& file, const ElfSection& section,
                          const HostRuntime& runtime, std::vector<Unit>& units) {
  const std::string_view bytes = file.elf().contents(section);
  for (size_t start = bytes.find_first_not_of('\0'); start != std::string_view::npos;) {
    const ContainerFormat* format = find_container_format(bytes.substr(start));
    if (format == nullptr || format->subset == nullptr) {
      fail_damaged("the data at offset ", start, " is not ", runtime.container->description);
    }
    const uint64_t size = format->open(bytes.substr(start)).size;
    const uint64_t address = section.header.sh_addr + start;
    if (!units.empty() && address < units.back().range.end) fail_damaged("its sections overlap");
    units.push_back({&runtime, &section, {address, address + size}, bytes.substr(start, size)});
    start = bytes.find_first_not_of('\0', start + size);
  }
}

Unit* unit_at(std::vector<Unit>& units, uint64_t address) {
  const auto next =
      std::ranges::upper_bound(units, address, {}, [](const Unit& unit) { return unit.range.end; });
  return next != units.end() && next->range.contains(address) ? &*next : nullptr;
}

bool is_in_wrapper(const LinkedFile& file, const HostRuntime& runtime, const DataPointer& pointer) {
  const ElfSection* wrappers = file.elf().find_section(runtime.wrapper_section);
  const uint64_t start = pointer.address - kWrapperPointerOffset;
  return wrappers != nullptr && addresses_of(wrappers->header).contains(start) &&
         load_at<uint32_t>(file.loaded_at(start), 0, "a wrapper") == runtime.wrapper_magic;
}

void follow_pointers(const LinkedFile& file, const std::vector<const ElfSection*>& sections,
                     std::vector<Unit>& units) {
  // Without relocations, any number could be taken for an address inside a large container.
  const auto reaches_unit = [&](uint64_t target) {
    const Unit* unit = unit_at(units, target);
    return unit != nullptr && (file.is_position_independent() || target == unit->range.start);
  };
  for (const DataPointer& pointer : file.pointers(reaches_unit, sections)) {
    Unit& unit = *unit_at(units, pointer.target);
    if (pointer.target == unit.range.start && is_in_wrapper(file, *unit.runtime, pointer)) {
      unit.wrappers.push_back(pointer);
    } else {
      unit.pinned_because = kOtherUse;
    }
  }
  for (const ElfSymbol& symbol : file.dynamic_symbols()) {
    // Clang exports a bundle as __hip_fatbin, for the wrappers of the same link alone.
    if (!symbol.defined() || symbol.type() == STT_TLS || symbol.name.starts_with("__")) continue;
    if (Unit* unit = unit_at(units, symbol.entry.st_value)) unit->pinned_because = kExported;
  }
}

void follow_code(const LinkedFile& file, const std::vector<const ElfSection*>& sections,
                 std::vector<Unit>& units) {
  std::map<uint64_t, Unit*> wrapper_owners;
  std::vector<uint64_t> targets;
  for (Unit& unit : units) {
    // Code that reads a container begins with its header, or with what follows that.
    for (const uint64_t offset : {0, 4, 6, 8, 16}) {
      if (offset < unit.range.size()) targets.push_back(unit.range.start + offset);
    }
    for (const DataPointer& pointer : unit.wrappers) {
      for (const uint64_t address : {pointer.address - kWrapperPointerOffset, pointer.address}) {
        wrapper_owners[address] = &unit;
        targets.push_back(address);
      }
    }
  }
  std::ranges::sort(targets);

  std::map<const HostRuntime*, std::vector<uint64_t>> register_slots;
  std::vector<uint64_t> other_uses;
  for (const CodeReference& reference : find_code_references(file, targets)) {
    const auto owner = wrapper_owners.find(reference.target);
    if (owner == wrapper_owners.end()) {
      unit_at(units, reference.target)->pinned_because = kOtherUse;
      continue;
    }
    Unit& unit = *owner->second;
    const auto [slots, is_new] = register_slots.try_emplace(unit.runtime);
    if (is_new) slots->second = file.import_slots(unit.runtime->register_function);
    if (is_argument_of_import(file, reference, slots->second)) {
      unit.is_only_registered = true;
    } else {
      other_uses.push_back(reference.target);
    }
  }
  const auto is_wrapper = [&](uint64_t target) { return wrapper_owners.contains(target); };
  for (const DataPointer& pointer : file.pointers(is_wrapper, sections)) {
    other_uses.push_back(pointer.target);
  }
  for (const ElfSymbol& symbol : file.dynamic_symbols()) {
    if (symbol.defined() && is_wrapper(symbol.entry.st_value))
      other_uses.push_back(symbol.entry.st_value);
  }
  for (const uint64_t address : other_uses) {
    Unit& unit = *wrapper_owners.at(address);
    // The first wrapper's address is also the end of the table before it, which start-up code uses:
    // GCC's __TMC_END__, or clang's __stop_llvm_offload_entries.
    if (address != file.elf().find_section(unit.runtime->wrapper_section)->header.sh_addr) {
      unit.is_only_registered = false;
    }
  }
}

}  // namespace

bool has_unit_section(const ElfFile& elf) {
  return std::ranges::any_of(elf.sections(), runtime_of_section);
}

std::vector<Unit> find_units(const LinkedFile& file) {
  std::vector<const ElfSection*> sections;
  for (const ElfSection& section : file.elf().sections()) {
    if (runtime_of_section(section) != nullptr) sections.push_back(&section);
  }
  std::ranges::sort(sections, {}, [](auto* section) { return section->header.sh_addr; });
  std::vector<Unit> units;
  for (const ElfSection* section : sections) {
    about(section->name,
          [&] { add_units_of_section(file, *section, *runtime_of_section(*section), units); });
  }
  follow_pointers(file, sections, units);
  follow_code(file, sections, units);
  for (Unit& unit : units) {
    if (unit.wrappers.empty() && unit.pinned_because.empty()) unit.pinned_because = kNoWrapper;
  }
  return units;
}

}  // namespace devbin

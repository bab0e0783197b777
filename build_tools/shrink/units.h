// The containers that a vendor's compiler puts into a linked file, and how the program reaches
// each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "build_tools/formats/format.h"
#include "build_tools/shrink/linked_file.h"
#include "build_tools/vendors/registry.h"

namespace devbin {

/// Where a wrapper holds the address of its container, after a magic number and a version.
inline constexpr uint64_t kWrapperPointerOffset = 8;

/// One fatbin or offload bundle: the device code of a translation unit, or of a device link.
struct Unit {
  const HostRuntime* runtime = nullptr;
  const ElfSection* section = nullptr;
  AddressRange range;
  std::string_view bytes;
  /// The pointers to it, each in a wrapper that the program passes to the vendor's runtime.
  std::vector<DataPointer> wrappers;
  /// Why it must keep its address and its bytes; empty if it need not.
  std::string_view pinned_because;
  /// The program does nothing with its wrappers but pass them to the imported register function.
  bool is_only_registered = false;

  bool is_for_linker() const { return section->name == runtime->container->relocatable_section; }
};

/// By section and address. They point into `file`. Throws kBadInput.
std::vector<Unit> find_units(const LinkedFile& file);

/// Whether an ELF file has a section in which find_units() would look.
bool has_unit_section(const ElfFile& elf);

}  // namespace devbin

// Finds the device code in a host executable, library or object.
#pragma once

#include <string_view>
#include <vector>

#include "build_tools/formats/format.h"

namespace devbin {

struct HostRegion {
  enum class Kind {
    kContainers,  ///< Packs or containers, with zeros between.
    kMember,      ///< One member of a container that has a section for each.
    kEmbedded,    ///< One valid pack, container or image, found among the program's other data.
  };

  Kind kind;
  Member content;  ///< Its name is that of the section.
  bool for_linker = false;
};

/// Whether it is ELF, PE or COFF. The first few KiB are enough.
bool is_host_file(std::string_view bytes);
/// Whether a host file is an executable or a shared library, and not an object.
bool is_linked_host_file(std::string_view file);

/// In file order. Needs no symbols, and no section table either.
std::vector<HostRegion> find_host_regions(std::string_view file);

}  // namespace devbin

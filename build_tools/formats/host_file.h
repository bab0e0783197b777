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

/// In file order. Needs no symbols, and no section table either.
std::vector<HostRegion> find_host_regions(std::string_view file);

}  // namespace devbin

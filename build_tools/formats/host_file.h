// Where device code lies in a host executable, library or object.
#pragma once

#include <string_view>
#include <vector>

namespace devbin {

struct HostRegion {
  enum class Kind {
    kContainers,   ///< Packs or containers, with zeros between.
    kBundleEntry,  ///< One entry of an offload bundle, whose ID ends the section's name.
    kEmbedded,     ///< One sound pack, container or image, found among the program's other data.
  };

  Kind kind;
  std::string_view section;
  std::string_view bytes;
};

/// Where nvcc puts relocatable device code.
inline constexpr std::string_view kRelocatableSection = "__nv_relfatbin";

/// In file order. Needs no symbols, and no section table either.
std::vector<HostRegion> find_host_regions(std::string_view file);

}  // namespace devbin

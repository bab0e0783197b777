// What an image is built for, and how a user came to ask for it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace devbin {

struct Target {
  std::string vendor;     ///< "amdgpu", "nvidia", "ascend" or "host".
  std::string name;       ///< Canonical: "gfx90a:xnack+", "sm_90a", "compute_80", "host".
  std::string processor;  ///< Its row in the map: "gfx90a", "gfx11-generic", "sm_90", "sm_80".
  std::string format;     ///< "hsaco", "cubin", "ptx", "ascend" or "host".
  std::string triple;     ///< "amdgcn-amd-amdhsa"; "host" for the CPU.
  std::string extension;  ///< ".so", ".cubin", ".ptx" or ".o".
  std::string family;  ///< Names its side file: "gfx11", "gfx90a", "sm_8x", "ptx"; none for host.

  bool operator==(const Target& other) const { return name == other.name; }
};

/// `<triple>--<target><extension>`, with '_' for each colon.
std::string image_file_name(const Target& target);

/// Before a selector: each processor itself, and not the generic that covers it.
inline constexpr std::string_view kExactPrefix = "exact:";

/// One target of an expanded list of selectors.
struct Request {
  Target target;
  std::string selector;  ///< The first selector that led here, as it was typed.
  bool named = false;    ///< Named outright: to be unable to build it is an error, not a note.
  /// For a generic that stands in for processors, those processors: they are built exactly where
  /// the toolchain lacks the generic.
  std::vector<Request> members;
};

}  // namespace devbin

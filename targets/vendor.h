// What the target map asks of each vendor. Shared code calls this, and never tests a vendor's name.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "targets/match.h"

namespace devbin {

class MapRow;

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

/// One target of an expanded list of selectors.
struct Request {
  Target target;
  std::string selector;  ///< The first selector that led here, as it was typed.
  bool named = false;    ///< Named outright: to be unable to build it is an error, not a note.
  /// For a generic that stands in for processors, those processors: they are built exactly where
  /// the toolchain lacks the generic.
  std::vector<Request> members;
};

/// A GPU model in the map.
struct KnownDevice {
  std::string vendor;
  std::string name;
  std::vector<std::string> products;  ///< The names that people know: "H100", "Radeon RX 7900".
  Driver first_driver = {};  ///< No older one runs it at all. Unset where the map does not say.
};

/// All text that reaches a Vendor is in lower case. "Nothing" means "not of this vendor"; text that
/// is this vendor's, and wrong, throws.
class Vendor {
 public:
  virtual ~Vendor() = default;

  virtual std::string_view name() const = 0;

  /// Adds a row of a map file, or changes the fields that it gives of an existing one.
  virtual void add(MapRow& row) = 0;
  /// Once all rows of the file are in: throws where `row` refers to one that does not exist.
  virtual void check(const MapRow& /*row*/) const {}

  virtual std::optional<std::vector<Request>> expand(const std::string& selector) const = 0;
  /// Selectors to suggest for a typo.
  virtual std::vector<std::string> selectors() const = 0;

  /// The target of that very name. It need not be in the map, as other people's binaries hold any.
  virtual std::optional<Target> target(const std::string& name) const = 0;
  /// Every target in the map, less those with features.
  virtual std::vector<Target> targets() const = 0;
  /// Leaves `excludes` empty, and sets the minimum driver that the target alone calls for.
  virtual Rule rule(const Target& target) const = 0;
  /// TargetMap::covers(), where both are this vendor's. By default, their rules decide.
  virtual bool covers(const Request& scope, const Target& target) const;

  /// A device, which need not be in the map. Of its driver, only the family is set.
  virtual std::optional<DeviceModel> device(const std::string& typed) const = 0;
  virtual std::vector<KnownDevice> devices() const = 0;
};

#define DEVBIN_VENDOR(name) std::unique_ptr<Vendor> make_##name##_vendor();
#include "targets/vendors.inc"
#undef DEVBIN_VENDOR

}  // namespace devbin

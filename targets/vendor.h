// Targets, and the interface that each vendor implements. Shared code never tests a vendor's name.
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
  bool named = false;    ///< Named explicitly, so failing to build it is an error, not a note.
  /// The processors that a generic target replaces. They are built instead if the toolchain does
  /// not support the generic target.
  std::vector<Request> members;
};

/// A GPU model in the map.
struct KnownDevice {
  std::string vendor;
  std::string name;
  std::vector<std::string> products;  ///< Marketing names: "H100", "Radeon RX 7900".
  Driver first_driver = {};           ///< The first driver that supports it; unset if unknown.
};

/// All text passed to a Vendor is in lower case. std::nullopt means that the text is not this
/// vendor's. Text that is this vendor's but invalid throws.
class Vendor {
 public:
  virtual ~Vendor() = default;

  virtual std::string_view name() const = 0;

  /// Adds a row of a map file, or overrides fields of an existing row.
  virtual void add(MapRow& row) = 0;
  /// Called after all of a file's rows are added. Throws if `row` conflicts with the map.
  virtual void check(const MapRow& /*row*/) const {}

  virtual std::optional<std::vector<Request>> expand(const std::string& selector) const = 0;
  /// Selectors to suggest for a typo.
  virtual std::vector<std::string> selectors() const = 0;

  /// The target with exactly this name. Third-party binaries may have targets that the map lacks.
  virtual std::optional<Target> target(const std::string& name) const = 0;
  /// Every target in the map, without target features.
  virtual std::vector<Target> targets() const = 0;
  /// Leaves `excludes` empty, and sets the minimum driver that the target itself requires.
  virtual Rule rule(const Target& target) const = 0;
  /// TargetMap::covers() for two targets of this vendor. By default, their rules decide.
  virtual bool covers(const Request& scope, const Target& target) const;

  /// A device, which need not be in the map. Only the family of its driver is set.
  virtual std::optional<DeviceModel> device(const std::string& typed) const = 0;
  virtual std::vector<KnownDevice> devices() const = 0;
  /// The features that may follow a device's name, as in "gfx90a:xnack-".
  virtual std::vector<std::string> target_features() const { return {}; }
};

#define DEVBIN_VENDOR(name) std::unique_ptr<Vendor> make_##name##_vendor();
#include "targets/vendors.inc"
#undef DEVBIN_VENDOR

}  // namespace devbin

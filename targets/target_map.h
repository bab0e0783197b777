// The target map: the built-in rows of every vendor, and those of the user's map files.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "targets/vendor.h"

namespace devbin {

class TargetMap {
 public:
  /// The built-in map.
  TargetMap();

  /// Adds the rows of a map file. An error names `file_name`, the line and the cause.
  void add_rows(std::string_view toml, std::string_view file_name);

  /// The target with exactly this name, in any letter case: "gfx942" is gfx942, not its generic.
  std::optional<Target> find_target(std::string_view name) const;
  /// The target that image_file_name() gives this name, if there is one.
  std::optional<Target> target_of_file_name(std::string_view file_name) const;
  Rule rule(const Target& target) const;
  /// Whether `target` is what `scope` expands to, or a narrower form of it: sm_90a and compute_90
  /// are within sm_90, sm_103a within sm_100f, gfx90a:xnack+ within gfx90a, and gfx1100 itself
  /// within the selector gfx1100. Later SMs are not within compute_80, so that a PTX fallback can
  /// have its own settings.
  bool covers(const Request& scope, const Target& target) const;

  /// A device as people type it ("sm_89", "8.9", "GFX90A:xnack-"); it need not be in the map.
  DeviceModel device(std::string_view typed, std::string_view driver = "") const;
  std::vector<KnownDevice> devices() const;

  const std::vector<std::unique_ptr<Vendor>>& vendors() const { return vendors_; }

  /// Vendor-specific data, for that vendor's code: `map.vendor<AmdgpuVendor>().find_mach(0x4c)`.
  template <typename Kind>
  const Kind& vendor() const {
    return static_cast<const Kind&>(vendor_named(Kind::kName));
  }

 private:
  Vendor& vendor_named(std::string_view name) const;

  std::vector<std::unique_ptr<Vendor>> vendors_;
};

}  // namespace devbin

// What the target map asks of each vendor. Shared code calls this, and never tests a vendor's name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "targets/match.h"
#include "targets/target.h"

namespace devbin {

class MapRow;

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

}  // namespace devbin

// Whether an image runs on a device, and which of several to choose. The runtime and the tool share
// this code. It has no device table: a Rule has all the facts, except for the few differences
// between driver releases that match.cc lists.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/version.h"

namespace devbin {

/// ROCr and HIP 6.3 parse generic code objects, and then reject them.
inline Driver first_driver_with_generics() { return {"rocm", {6, 4}}; }

/// A selector prefix that requests each processor itself instead of its generic target.
inline constexpr std::string_view kExactPrefix = "exact:";

/// What precedes the target ID in an HSA ISA name. LLVM 23 writes the environment field of the
/// triple as "unknown"; ROCm leaves it empty.
inline constexpr std::string_view kIsaPrefixes[] = {"amdgcn-amd-amdhsa--",
                                                    "amdgcn-amd-amdhsa-unknown-"};

/// One real GPU model, with what its driver can load.
struct DeviceModel {
  std::string name;                   ///< "sm_89", "gfx90a", "Ascend910B1", "host".
  std::vector<std::string> features;  ///< Target features: "sramecc+", "xnack-".
  std::string generic;                ///< The generic target that its driver reports, if any.
  Driver driver;                      ///< Unset: assume the newest.
  bool loads_generics = true;
  std::string note;  ///< For diagnostics: an override that is in force, say.

  /// "gfx90a:xnack-"
  std::string text() const;
};

/// Sets the driver, and `loads_generics` to match.
void set_driver(DeviceModel& device, const Driver& driver);

/// The target ID in an HSA ISA name: "gfx942:xnack-" for "amdgcn-amd-amdhsa--gfx942:xnack-". Any
/// other text is returned unchanged.
std::string_view strip_isa_prefix(std::string_view name);

/// Reads a name with its features, and a driver (see parse_driver), which may be empty.
DeviceModel parse_device_model(std::string_view model, std::string_view driver = "");

/// The devices that an image runs on. Packs store every field, so their meaning is fixed.
///
/// A device list has space-separated items: a full name, in any letter case, or a range
/// of numbered names, "sm_80..sm_86" or, with no end, "sm_75..". In `excludes`, a name may
/// have features, and then matches only a device with those features.
struct Rule {
  std::string serves;    ///< A device list.
  std::string generic;   ///< Set for generic code, which also runs on devices reporting this name.
  std::string features;  ///< Required target features, space-separated: "xnack+".
  std::string excludes;  ///< A device list: never chosen there, though it would load.
  Driver minimum_driver;
  std::string driver_reason;  ///< Why it needs that driver: "PTX ISA 9.0".
  uint32_t rank = 0;          ///< The matching image of highest rank is tried first.

  bool operator==(const Rule&) const = default;
};

bool list_has_device(std::string_view device_list, std::string_view name);

/// Whether the device's processor runs code under `rule`. Features, exclusions and the driver's
/// version are not checked.
bool runs_on_processor(const Rule& rule, const DeviceModel& device);

/// The oldest driver that loads code under `rule` on `device`.
Driver minimum_driver(const Rule& rule, const DeviceModel& device);

/// Why code under `rule` does not run on `device`; empty if it does.
std::string mismatch_reason(const Rule& rule, const DeviceModel& device);

struct Candidate {
  std::string target;
  Rule rule;

  bool operator==(const Candidate&) const = default;
};

/// Checks a user's device name without a map. Throws kUsage if the candidates show that it is a
/// target rather than a device, or that its driver is another vendor's.
void check_device_name(std::span<const Candidate> candidates, const DeviceModel& device);

/// The indices of the matching candidates, best first, regardless of their order.
std::vector<size_t> rank_candidates(std::span<const Candidate> candidates,
                                    const DeviceModel& device);

/// The no-match message: the device, each image with its reason, and the selector that fixes it.
/// `rejections`, if not empty, has the reason that each matching candidate failed to load.
std::string explain_no_match(std::string_view module, std::span<const Candidate> candidates,
                             const DeviceModel& device,
                             std::span<const std::string> rejections = {});

}  // namespace devbin

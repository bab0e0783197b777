// Converts a user's selectors to targets and devices. docs/targets.md lists the selectors.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "targets/target_map.h"

namespace devbin {

inline constexpr std::string_view kSelectorSeparators = ";, \t\r\n";

/// The targets that are built if the user names none.
inline constexpr std::string_view kDefaultSelectors =
    "gfx9-generic gfx90a gfx9-4-generic gfx10-1-generic gfx10-3-generic gfx11-generic "
    "gfx12-generic sm_75 sm_80 sm_90 sm_100 sm_120 compute_75";

/// The models of this machine's GPUs ("sm_90", "gfx942"), queried only for `native`.
using NativeDevices = std::function<std::vector<std::string>()>;

/// Expands selectors separated by ';', ',' or white space. Each target appears once, in the order
/// of its first mention. An unknown selector throws, with the nearest known one.
std::vector<Request> expand_selectors(const TargetMap& map, std::string_view selectors,
                                      const NativeDevices& native = {});

/// The devices in a list such as `--require` takes: device names, and selectors of groups
/// ("gfx110X-all", "Hopper"), which expand to their members.
std::vector<DeviceModel> expand_devices(const TargetMap& map, std::string_view list);

/// Whether excluding `device` from an image of this rule could make a difference.
bool may_run_on(const TargetMap& map, const Rule& rule, const DeviceModel& device);

}  // namespace devbin

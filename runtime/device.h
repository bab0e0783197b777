// The devices of this process: one devbin_device for each vendor context, created on first use.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runtime/backend.h"
#include "runtime/pending_streams.h"

struct devbin_device {
  std::unique_ptr<devbin::Context> context;
  devbin::DeviceDescription description;
  std::string name;
  std::string model;
  std::string driver;
  devbin_device_info info{};  ///< Points into the strings above.
  devbin_device_limits limits{};
  devbin::PendingStreams pending_streams;
  devbin::LastLaunch last_launch;
};

namespace devbin {

/// Unlike getting the device, this creates no context on it. `ordinal` is below the count.
DeviceDescription describe_device(std::string_view backend, size_t ordinal);

/// Throws kUsage if the caller has destroyed the vendor's context.
Context& live_context(const devbin_device& device);

/// Returns `action(context)` for the live context, and names the device in any Failure.
template <typename Action>
decltype(auto) on_device(const devbin_device& device, const Action& action) {
  Context& context = live_context(device);
  return about(device.name, [&] { return action(context); });
}

/// Like on_device(), for an action that waits, and so reports the faults of earlier kernels. A
/// driver error also names the kernel that was launched last.
template <typename Action>
void wait_on_device(devbin_device& device, const Action& action) {
  try {
    on_device(device, action);
  } catch (const Failure& failure) {
    const std::string kernel = failure.fault() == Fault::kDriver ? device.last_launch.name() : "";
    if (kernel.empty()) throw;
    fail(Fault::kDriver, failure.what(), "; the last kernel launched was '", kernel, "'");
  }
}

/// Throws kUsage if either is NULL.
void require_copy_pointers(const void* to, const void* from);

}  // namespace devbin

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
  devbin::PendingStreams pending_streams;
  devbin::LastLaunch last_launch;
};

namespace devbin {

/// Unlike getting the device, this creates no context on it. `ordinal` is below the count.
DeviceDescription describe_device(std::string_view backend, size_t ordinal);

/// Throws kUsage if the caller has destroyed the vendor's context.
Context& live_context(const devbin_device& device);

}  // namespace devbin

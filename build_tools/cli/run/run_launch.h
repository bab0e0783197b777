// The launch of `devbin run`, with its buffers on the device.
#pragma once

#include <devbin/devbin.h>

#include <memory>
#include <vector>

#include "build_tools/cli/run/array.h"

namespace devbin {

class RunLaunch {
 public:
  /// An argument with a shape is a buffer, which the kernel gets a pointer to.
  RunLaunch(devbin_device* device, devbin_kernel* kernel, const devbin_launch_config& config,
            std::vector<devbin_launch_attribute> attributes, std::vector<Array> arguments);

  /// Uploads the original arguments and launches. Returns the seconds until the kernel finished.
  double run();
  /// The median of several runs.
  double time();
  /// The buffers after the last run.
  std::vector<Array> buffers() const;

 private:
  devbin_device* device_;
  devbin_kernel* kernel_;
  devbin_launch_config config_;
  std::vector<devbin_launch_attribute> attributes_;
  std::vector<Array> arguments_;
  std::vector<std::shared_ptr<void>> memory_;  ///< For each argument; null for a scalar.
};

}  // namespace devbin

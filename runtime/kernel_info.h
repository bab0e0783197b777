// A kernel's description in the form of the C API.
#pragma once

#include <devbin/devbin.h>

#include <vector>

#include "runtime/pack/kernel_table.h"

namespace devbin {

class PublicKernelInfo {
 public:
  /// The result points into `kernel`.
  explicit PublicKernelInfo(const KernelInfo& kernel);
  PublicKernelInfo(const PublicKernelInfo&) = delete;
  PublicKernelInfo& operator=(const PublicKernelInfo&) = delete;

  const devbin_kernel_info* get() const { return &info_; }

 private:
  std::vector<devbin_param_info> params_;
  std::vector<const devbin_param_info*> pointers_;
  devbin_kernel_info info_{};
};

}  // namespace devbin

#include "runtime/kernel_info.h"

#include <algorithm>

namespace devbin {

PublicKernelInfo::PublicKernelInfo(const KernelInfo& kernel) {
  params_.reserve(kernel.params.size());
  for (const Param& param : kernel.params) {
    pointers_.push_back(&params_.emplace_back(
        devbin_param_info{param.name.c_str(), param.type.c_str(), param.offset, param.size}));
  }
  info_ = {.name = kernel.shown_name().c_str(),
           .symbol = kernel.name.c_str(),
           .param_count = pointers_.size(),
           .params = pointers_.data(),
           .max_threads = kernel.max_threads};
  std::ranges::copy(kernel.required_block, info_.required_block);
  std::ranges::copy(kernel.required_cluster, info_.required_cluster);
}

}  // namespace devbin

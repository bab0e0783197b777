#include "runtime/backend.h"

namespace devbin {

void reject_attributes(const LaunchAttributes& attributes, std::string_view who) {
  const auto reject = [&](const char* what, const char* hint) {
    fail(Fault::kUnsupported, who, " does not support ", what, "; ", hint);
  };
  if (attributes.has_cluster()) reject("clusters", "they need an NVIDIA GPU from sm_90 on");
  if (attributes.cooperative) reject("cooperative launches", "use one launch for each phase");
  if (attributes.dependent) reject("dependent launches", "launch without that attribute");
}

void reject_cooperative_grid(const devbin_launch_config& config, uint64_t resident_blocks) {
  fail(Fault::kUsage, "the ", volume_of(config.grid), " blocks of a cooperative grid cannot all ",
       "be resident; at most ", resident_blocks, " fit, so use a smaller grid");
}

}  // namespace devbin

// Process-wide state of ROCr, shared by the hsa backend and the hip backend, which runs on ROCr.
#pragma once

#include <string>

namespace devbin {

inline constexpr const char* kNoRocmHint =
    "install ROCm, or add its lib directory to LD_LIBRARY_PATH";
inline constexpr const char* kNoAmdGpuHint =
    "check that the amdgpu driver is loaded, that this user may open /dev/kfd, and that no "
    "*_VISIBLE_DEVICES variable hides the GPU";

/// Names each variable that makes ROCr report a processor other than the real one; empty if none.
std::string gfx_override_note();

/// ROCr's queues and threads do not survive a fork: a child that used them would crash or hang.
void remember_rocr_start();
bool forked_after_rocr_start();
/// Throws kDriver in such a child.
void reject_forked_child();

}  // namespace devbin

// /dev/kfd, the interface of the amdgpu kernel driver that ROCr speaks to.
#pragma once

namespace simulated_amd {

/// A new descriptor for /dev/kfd or a render node; the first call starts the driver.
int open_device_file();
bool is_device_file(int descriptor);

/// False where the request is rejected.
bool handle_kfd_request(unsigned long request, void* args);

}  // namespace simulated_amd

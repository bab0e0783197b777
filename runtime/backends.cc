// The one list of backends. Each open_NAME_backend() is defined in runtime/NAME/.
#include "runtime/backend.h"

namespace devbin {

std::unique_ptr<Backend> open_cuda_backend();
std::unique_ptr<Backend> open_hip_backend();
std::unique_ptr<Backend> open_hsa_backend();
std::unique_ptr<Backend> open_host_backend();

std::span<const BackendEntry> backend_entries() {
  static constexpr BackendEntry kEntries[] = {
      {"cuda", open_cuda_backend},
      {"hip", open_hip_backend},
      {"hsa", open_hsa_backend},
      {"host", open_host_backend, false},
  };
  return kEntries;
}

}  // namespace devbin

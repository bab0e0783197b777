// The one list of backends.
#include "runtime/backend.h"
#include "runtime/cuda/cuda_backend.h"
#include "runtime/hip/hip_backend.h"
#include "runtime/host/host_backend.h"
#include "runtime/hsa/hsa_backend.h"

namespace devbin {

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

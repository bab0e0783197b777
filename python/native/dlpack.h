// The parts of DLPack 1.3's ABI that nanobind does not declare: https://dmlc.github.io/dlpack/
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>

namespace devbin::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

enum DeviceType : int32_t {
  kCpu = 1,
  kCuda = 2,
  kCudaHost = 3,
  kRocm = 10,
  kRocmHost = 11,
  kCudaManaged = 13,
};

constexpr uint32_t kMajorVersion = 1;
constexpr uint64_t kReadOnlyFlag = 1;

struct VersionedTensor {
  uint32_t major, minor;
  void* manager;
  void* deleter;
  uint64_t flags;
  Tensor tensor;
};

/// A type's `__dlpack_c_exchange_api__`. The functions return 0, or set a Python exception.
struct ExchangeApi {
  uint32_t major, minor;
  const ExchangeApi* previous;
  void* owning_functions[3];
  int (*borrow_tensor)(void* object, Tensor* tensor);  ///< May be null.
  int (*current_stream)(int32_t device_type, int32_t device_id, void** stream);
};

}  // namespace devbin::python::dlpack

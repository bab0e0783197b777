// Launches the built-in kernels, using only the public API.
#include <devbin/builtins.h>

#include <algorithm>

namespace {

template <typename... Args>
devbin_status launch_builtin(devbin_device* device, const char* name, size_t threads, void* stream,
                             const Args&... args) {
  // The kernels stride over the grid, so it need only be large enough to fill the largest GPU.
  constexpr size_t kBlock = 256;
  constexpr size_t kMaxBlocks = 4096;
  const devbin_launch_config config = {
      {static_cast<uint32_t>(std::min((threads + kBlock - 1) / kBlock, kMaxBlocks)), 1, 1},
      {static_cast<uint32_t>(std::min(threads, kBlock)), 1, 1},
      0,
      stream};
  const void* const values[] = {&args...};
  const size_t sizes[] = {sizeof(Args)...};

  devbin_module* module = nullptr;
  devbin_kernel* kernel = nullptr;
  devbin_status status = devbin_module_load(device, devbin_builtins_pack(), "builtins", &module);
  if (status == DEVBIN_OK) status = devbin_module_kernel(module, name, &kernel);
  return status == DEVBIN_OK ? devbin_launch(kernel, &config, values, sizes, sizeof...(Args))
                             : status;
}

// We cannot set the last error from here, so we let devbin_upload reject the NULL.
devbin_status reject_null(devbin_device* device, void* to, const void* from) {
  return devbin_upload(device, to, from, 1);
}

size_t threads_for_bytes(size_t size) { return size / 16 + 1; }

}  // namespace

devbin_status devbin_fill8(devbin_device* device, void* to, size_t size, uint8_t pattern,
                           void* stream) {
  return devbin_fill64(device, to, size, pattern * 0x0101010101010101ULL, stream);
}

devbin_status devbin_fill16(devbin_device* device, void* to, size_t size, uint16_t pattern,
                            void* stream) {
  return devbin_fill64(device, to, size, pattern * 0x0001000100010001ULL, stream);
}

devbin_status devbin_fill32(devbin_device* device, void* to, size_t size, uint32_t pattern,
                            void* stream) {
  return devbin_fill64(device, to, size, pattern * 0x0000000100000001ULL, stream);
}

devbin_status devbin_fill64(devbin_device* device, void* to, size_t size, uint64_t pattern,
                            void* stream) {
  if (to == nullptr && size > 0) return reject_null(device, to, &pattern);
  return launch_builtin(device, "fill", threads_for_bytes(size), stream, to, uint64_t{size},
                        pattern);
}

devbin_status devbin_copy(devbin_device* device, void* to, const void* from, size_t size,
                          void* stream) {
  if ((to == nullptr || from == nullptr) && size > 0) return reject_null(device, to, from);
  return launch_builtin(device, "copy", threads_for_bytes(size), stream, to, from, uint64_t{size});
}

devbin_status devbin_write_timestamp(devbin_device* device, void* to, void* stream) {
  if (to == nullptr) return reject_null(device, to, nullptr);
  return launch_builtin(device, "timestamp", 1, stream, to);
}

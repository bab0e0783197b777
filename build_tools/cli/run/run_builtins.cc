// The only part of the tool that uses the built-in kernels.
#include <devbin/builtins.h>

#include <algorithm>
#include <memory>

#include "build_tools/cli/run/devices.h"
#include "support/error.h"

namespace devbin {

std::string run_builtins(devbin_device* device) {
  constexpr size_t kSize = 1001;
  constexpr size_t kStamp = 2 * kSize + 1;
  std::vector<uint8_t> bytes(kStamp + sizeof(uint64_t));
  devbin_module* module = nullptr;
  check_status(devbin_module_load(device, devbin_builtins_pack(), nullptr, &module));
  void* memory = nullptr;
  check_status(devbin_alloc(device, bytes.size(), &memory));
  const std::shared_ptr<void> owner(memory,
                                    [device](void* pointer) { devbin_free(device, pointer); });
  auto* start = static_cast<uint8_t*>(memory);
  check_status(devbin_upload(device, start, bytes.data(), bytes.size()));
  check_status(devbin_fill32(device, start + 1, kSize, 0x04030201, nullptr));
  check_status(devbin_copy(device, start + 1 + kSize, start + 1, kSize, nullptr));
  check_status(devbin_write_timestamp(device, start + kStamp, nullptr));
  check_status(devbin_download(device, bytes.data(), start, bytes.size()));
  for (size_t i = 0; i < kStamp; ++i) {
    if (bytes[i] != (i == 0 ? 0 : (i - 1) % kSize % 4 + 1))
      fail(Fault::kFailed, "byte ", i, " came back wrong");
  }
  if (std::all_of(bytes.begin() + kStamp, bytes.end(), [](uint8_t byte) { return byte == 0; })) {
    fail(Fault::kFailed, "the timestamp came back as 0");
  }
  return devbin_module_get_info(module)->target;
}

}  // namespace devbin

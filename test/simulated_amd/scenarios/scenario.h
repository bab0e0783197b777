// What the scenarios share. Each runs in a process of its own, which conftest.py starts on a
// simulated machine with two GPUs.
#pragma once

#include <devbin/devbin.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "test/simulated_amd/scenarios/driver_spy.h"

namespace scenario {

using testing::HasSubstr;

inline void must(devbin_status status) {
  if (status != DEVBIN_OK) throw std::runtime_error(devbin_last_error());
}

inline std::string error_of(devbin_status status) {
  return status == DEVBIN_OK ? "no error" : devbin_last_error();
}

/// "hsa" or "hip".
inline std::string backend() { return std::getenv("SCENARIO_BACKEND"); }

inline int loads() {
  return spy::successes("hsa_executable_freeze") + spy::successes("hipModuleLoadData");
}

/// conftest.py lists its modules.
inline devbin_pack* pack() {
  static devbin_pack* const opened = [] {
    devbin_pack* result = nullptr;
    must(devbin_pack_open_file(std::getenv("SCENARIO_PACK"), &result));
    return result;
  }();
  return opened;
}

inline devbin_device* device(int ordinal = 0) {
  devbin_device* result = nullptr;
  must(devbin_device_get((backend() + ":" + std::to_string(ordinal)).c_str(), &result));
  return result;
}

inline devbin_module* load(devbin_device* on, const char* module = "kernels") {
  devbin_module* result = nullptr;
  must(devbin_module_load(on, pack(), module, &result));
  return result;
}

inline devbin_kernel* kernel(devbin_device* on, const char* name, const char* module = "kernels") {
  devbin_kernel* result = nullptr;
  must(devbin_module_kernel(load(on, module), name, &result));
  return result;
}

inline devbin_launch_config one_thread(void* stream = nullptr) {
  return {{1, 1, 1}, {1, 1, 1}, 0, stream};
}

template <typename... Args>
devbin_status launch(devbin_kernel* kernel, const devbin_launch_config& config, Args... args) {
  const void* values[] = {&args..., nullptr};
  const size_t sizes[] = {sizeof(Args)..., 0};  // NOLINT(bugprone-sizeof-expression)
  return devbin_launch(kernel, &config, values, sizes, sizeof...(Args));
}

/// Device memory, zeroed.
class Words {
 public:
  explicit Words(devbin_device* on, size_t count = 1) : device_(on), count_(count) {
    must(devbin_alloc(on, count * 4, &address_));
    must(devbin_upload(on, address_, std::vector<uint32_t>(count).data(), count * 4));
  }
  ~Words() { devbin_free(device_, address_); }
  Words(const Words&) = delete;

  void* address() const { return address_; }
  std::vector<uint32_t> read() const {
    std::vector<uint32_t> words(count_);
    must(devbin_download(device_, words.data(), address_, count_ * 4));
    return words;
  }

 private:
  devbin_device* device_;
  size_t count_;
  void* address_ = nullptr;
};

/// Starts `count` launches that each depend on the one before; returns what `state` must become.
inline uint32_t launch_chain(devbin_kernel* chain, const Words& state, uint32_t count,
                             void* stream = nullptr) {
  uint32_t expected = 0;
  for (uint32_t value = 1; value <= count; ++value) {
    must(launch(chain, one_thread(stream), state.address(), value));
    expected = expected * 31 + value;
  }
  return expected;
}

inline void expect_chain_works(devbin_device* on, const char* module = "kernels",
                               uint32_t count = 3, void* stream = nullptr) {
  const Words state(on);
  const uint32_t expected = launch_chain(kernel(on, "chain", module), state, count, stream);
  must(devbin_wait(on, stream));
  EXPECT_EQ(state.read()[0], expected);
}

}  // namespace scenario

#include "build_tools/cli/run/run_launch.h"

#include <algorithm>
#include <chrono>

#include "build_tools/cli/run/devices.h"

namespace devbin {

RunLaunch::RunLaunch(devbin_device* device, devbin_kernel* kernel,
                     const devbin_launch_config& config,
                     std::vector<devbin_launch_attribute> attributes, std::vector<Array> arguments)
    : device_(device),
      kernel_(kernel),
      config_(config),
      attributes_(std::move(attributes)),
      arguments_(std::move(arguments)) {
  for (const Array& argument : arguments_) {
    void* pointer = nullptr;
    if (argument.is_buffer()) check_status(devbin_alloc(device, argument.bytes.size(), &pointer));
    memory_.emplace_back(pointer, [device](void* memory) { devbin_free(device, memory); });
  }
}

double RunLaunch::run() {
  std::vector<void*> pointers(arguments_.size());
  std::vector<const void*> values;
  std::vector<size_t> sizes;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const std::string& bytes = arguments_[i].bytes;
    const bool is_buffer = arguments_[i].is_buffer();
    pointers[i] = memory_[i].get();
    if (is_buffer) check_status(devbin_upload(device_, pointers[i], bytes.data(), bytes.size()));
    values.push_back(is_buffer ? static_cast<const void*>(&pointers[i]) : bytes.data());
    sizes.push_back(is_buffer ? sizeof(void*) : bytes.size());
  }
  const auto start = std::chrono::steady_clock::now();
  // devbin_launch rejects an empty grid, which on a command line is a mistake.
  check_status(attributes_.empty()
                   ? devbin_launch(kernel_, &config_, values.data(), sizes.data(), values.size())
                   : devbin_launch_ex(kernel_, &config_, attributes_.data(), attributes_.size(),
                                      values.data(), sizes.data(), values.size()));
  check_status(devbin_wait(device_, nullptr));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double RunLaunch::time() {
  constexpr size_t kMinRuns = 3;
  constexpr size_t kMaxRuns = 101;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  std::vector<double> seconds;
  while (seconds.size() < kMinRuns ||
         (seconds.size() < kMaxRuns && std::chrono::steady_clock::now() < deadline)) {
    seconds.push_back(run());
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

std::vector<Array> RunLaunch::buffers() const {
  std::vector<Array> results;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (!arguments_[i].is_buffer()) continue;
    std::string& bytes = results.emplace_back(arguments_[i]).bytes;
    check_status(devbin_download(device_, bytes.data(), memory_[i].get(), bytes.size()));
  }
  return results;
}

}  // namespace devbin

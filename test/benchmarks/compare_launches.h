// Times batches of launches through devbin and through the driver, in turns.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <devbin/devbin.hpp>

constexpr int kBatch = 200;

template <typename... Args>
auto driver_function(const char* name) {
  return reinterpret_cast<int (*)(Args...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

template <typename... Args>
void call_driver(const char* name, Args... args) {
  if (driver_function<Args...>(name)(args...) != 0)
    throw std::runtime_error(std::string(name) + " failed");
}

template <typename Launch>
auto batch_of(Launch launch) {
  return [launch] {
    for (int i = 0; i < kBatch; ++i) launch();
  };
}

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

template <typename Ours, typename Theirs>
void compare(devbin::Device device, void* stream, const Ours& our_batch,
             const Theirs& their_batch) {
  const auto time = [&](const auto& batch) {
    device.wait(stream).value();
    const auto start = std::chrono::steady_clock::now();
    batch();
    const auto elapsed = std::chrono::steady_clock::now() - start;
    return std::chrono::duration<double, std::micro>(elapsed).count() / kBatch;
  };
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < 1001; ++round) {
    const bool ours_first = round % 2 == 0;
    if (ours_first) ours.push_back(time(our_batch));
    theirs.push_back(time(their_batch));
    if (!ours_first) ours.push_back(time(our_batch));
  }
  device.wait(stream).value();
  std::printf("%f %f\n", median(ours), median(theirs));
}

/// `launch` runs saxpy on 64 values. The baseline is cuLaunchKernel on the same function.
template <typename Launch>
void compare_saxpy(devbin::Device device, void* function, const Launch& launch) {
  const auto buffer = device.alloc<float>(64).value();
  float a = 0;
  float* data = buffer.data();
  uint32_t n = 64;
  const auto raw = driver_function<void*, unsigned, unsigned, unsigned, unsigned, unsigned,
                                   unsigned, unsigned, void*, void**, void**>("cuLaunchKernel");
  const auto through_driver = [&] {
    void* args[] = {&a, static_cast<void*>(&data), static_cast<void*>(&data), &n};
    if (raw(function, 1, 1, 1, 64, 1, 1, 0, nullptr, args, nullptr) != 0) std::abort();
  };
  compare(device, nullptr, batch_of([&] { launch(a, data, n); }), batch_of(through_driver));
}

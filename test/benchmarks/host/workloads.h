// The launches of kernels.c, each with the plain loop that gives the same result.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>

struct Workload {
  const char* kernel;
  uint32_t n;
  size_t elements;
  uint32_t grid[2];
  uint32_t block[2];
  void (*loop)(const float* x, const float* y, float* out, size_t n);
};

inline void saxpy_loop(const float* x, const float* y, float* out, size_t n) {
  for (size_t i = 0; i < n; ++i) out[i] = 2 * x[i] + y[i];
}

inline void matmul_loop(const float* x, const float* y, float* out, size_t n) {
  for (size_t row = 0; row < n; ++row) {
    for (size_t column = 0; column < n; ++column) {
      float sum = 0;
      for (size_t k = 0; k < n; ++k) sum += x[row * n + k] * y[k * n + column];
      out[row * n + column] = sum;
    }
  }
}

inline void reverse_loop(const float* x, const float* y, float* out, size_t n) {
  for (size_t i = 0; i < n; ++i) out[i] = x[n - 1 - i] + y[n - 1 - i];
}

inline constexpr Workload kWorkloads[] = {
    {"saxpy", 1 << 22, 1 << 22, {1 << 14, 1}, {256, 1}, saxpy_loop},
    {"matmul", 256, 1 << 16, {16, 16}, {16, 16}, matmul_loop},
    {"reverse", 256, 256, {1, 1}, {256, 1}, reverse_loop}};

/// Small whole numbers, so that every order of summation gives the same result.
struct Arrays {
  std::vector<float> x, y, out;

  explicit Arrays(size_t count) : x(count), y(count), out(count) {
    for (size_t i = 0; i < count; ++i) {
      x[i] = static_cast<float>(i % 7);
      y[i] = static_cast<float>(i % 5);
    }
  }
};

/// Prints the kernel's name, and the fewest seconds of the launch and of the loop. `launch` must
/// leave its result in `arrays.out`.
inline void compare_with_loop(const Workload& work, Arrays& arrays,
                              const std::function<void()>& launch) {
  using Clock = std::chrono::steady_clock;
  std::vector<float> expected(work.elements);
  const auto loop = [&] { work.loop(arrays.x.data(), arrays.y.data(), expected.data(), work.n); };
  const std::function<void()> actions[] = {launch, loop};
  std::vector<double> seconds[2];
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  while (seconds[0].size() < 15 || Clock::now() < deadline) {
    for (size_t side = 0; side < 2; ++side) {
      const auto start = Clock::now();
      actions[side]();
      seconds[side].push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
  }
  if (arrays.out != expected) std::abort();
  std::printf("%s %g %g\n", work.kernel, std::ranges::min(seconds[0]),
              std::ranges::min(seconds[1]));
}

/// The workloads that the command line names after its first argument.
inline std::vector<Workload> named_workloads(int argc, char** argv) {
  std::vector<Workload> named;
  for (const Workload& work : kWorkloads) {
    if (std::count(argv + 2, argv + argc, std::string_view(work.kernel)) != 0)
      named.push_back(work);
  }
  return named;
}

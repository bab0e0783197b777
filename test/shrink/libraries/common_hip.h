// The part of HIP's interface that the libraries use, so that clang needs no ROCm headers.
// Each exported function returns its result, or a HIP error as a negative number.
#pragma once

#define EXPORT extern "C" __attribute__((visibility("default")))
#define KERNEL extern "C" __attribute__((global))

using Size = decltype(sizeof 0);
struct dim3 {
  dim3(unsigned count = 1) : x(count) {}  // NOLINT(google-explicit-constructor)
  unsigned x, y = 1, z = 1;
};
struct ihipStream_t;

extern "C" {
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __hipPushCallConfiguration(dim3, dim3, Size = 0, ihipStream_t* = nullptr);
int hipLaunchKernel(const void*, dim3, dim3, void**, Size, ihipStream_t*);
int hipGetLastError();
int hipSetDevice(int);
int hipMalloc(void*, Size);
int hipMemcpy(void*, const void*, Size, int);
int hipMemcpyFromSymbol(void*, const void*, Size, Size, int);
}
constexpr int kDeviceToHost = 2;

template <typename Launch>
static int result_of(const Launch& launch) {
  int* out = nullptr;
  int result = 0;
  int error = hipMalloc(static_cast<void*>(&out), sizeof *out);
  if (error == 0) error = launch(out);
  if (error == 0) error = hipMemcpy(&result, out, sizeof result, kDeviceToHost);
  return error != 0 ? -error : result;
}

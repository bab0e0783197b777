// A kernel library as its authors would write it: on the caller's device, memory and stream.
#include <cstdio>
#include <devbin/devbin.hpp>

extern "C" devbin_pack* PACK();

extern "C" int SCALE(const char* backend, float* values, uint32_t n, void* stream) {
  try {
    const auto module = devbin::Device::get(backend).value().load(PACK(), "gemm").value();
    const auto scale = module.kernel<void(float*, uint32_t)>("scale").value();
    scale({.grid = (n + 127) / 128, .block = 128, .stream = stream}, values, n).value();
    return 0;
  } catch (const devbin::Error& error) {
    std::printf("%s\n", error.what());
    return error.status();
  }
}

// Opens, uses and closes the packs named by its arguments in turn, in an exit handler.
#include <cstdio>
#include <cstdlib>
#include <devbin/devbin.hpp>

namespace {

std::span<char*> paths;

void use_packs() {
  const auto device = devbin::Device::get("host").value();
  for (const char* path : paths) {
    const auto pack = devbin::Pack::open_file(path).value();
    const auto module = device.load(pack.handle(), "gemm").value();
    float value = 1;
    module.kernel<void(float*, uint32_t)>("scale").value()({}, &value, 1).value();
    std::printf("%g\n", value);
  }
}

}  // namespace

int main(int argc, char** argv) {
  paths = {argv + 1, argv + argc};
  std::atexit(use_packs);  // Registered before devbin's own handler, so it runs after it.
  return devbin::Device::get("host").status();
}

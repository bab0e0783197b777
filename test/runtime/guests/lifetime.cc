// Prints each stage of a process's life, so that a tracing driver shows when it is called.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <devbin/devbin.hpp>

extern "C" devbin_pack* times2_pack();

namespace {

// Made before main() and destroyed after it, with a module and memory still in hand.
struct Global {
  Global() {
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    size_t count = 0;
    devbin_pack_image_count(times2_pack(), &count);
    std::printf("constructor sees %zu images\n", count);
  }
  ~Global() { devbin_pack_close(times2_pack()); }

  devbin::Buffer<float> buffer;
} global;

void use_gpu() {
  const devbin::Device device = devbin::Device::get("cuda:0").value();
  global.buffer = device.alloc<float>(4).value();
  std::printf("loaded %s\n", device.load(times2_pack()).value().info().target);
}

}  // namespace

int main() try {
  const devbin::Image image = devbin::select(times2_pack(), "gemm", "sm_90").value();
  std::printf("chose %s of %zu bytes\n", image.info().target, image.bytes().value().size());
  std::printf("fork\n");
  if (fork() != 0) {
    int status = 0;
    wait(&status);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 99;
  }
  use_gpu();
  std::printf("exit\n");
} catch (const devbin::Error& error) {
  std::printf("%s\n", error.what());
  return error.status();
}

// Prints those of its arguments that a repacked library may import from a runtime with no hook.
#include <cstdio>
#include <span>
#include <string_view>

namespace devbin {
bool is_plain_cuda_runtime_call(std::string_view name);
bool is_plain_hip_runtime_call(std::string_view name);
}  // namespace devbin

int main(int argc, char** argv) {
  for (const char* name : std::span(argv, argc).subspan(1)) {
    if (devbin::is_plain_cuda_runtime_call(name) || devbin::is_plain_hip_runtime_call(name)) {
      std::puts(name);
    }
  }
}

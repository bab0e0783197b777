/* Runs the kernel `answer` of each module that is named, on the CPU, and prints what it wrote. */
#include <devbin/devbin.h>
#include <stdio.h>

devbin_pack* kernels_pack(void);

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    devbin_device* device;
    devbin_module* module;
    devbin_kernel* kernel;
    int answer = 0;
    int* out = &answer;
    const void* args[] = {&out};
    const size_t sizes[] = {sizeof out};
    const devbin_launch_config config = {{1, 1, 1}, {1, 1, 1}, 0, NULL};
    if (devbin_device_get("host", &device) ||
        devbin_module_load(device, kernels_pack(), argv[i], &module) ||
        devbin_module_kernel(module, "answer", &kernel) ||
        devbin_launch(kernel, &config, args, sizes, 1) || devbin_wait(device, NULL)) {
      fprintf(stderr, "%s\n", devbin_last_error());
      return 1;
    }
    printf("%d\n", answer);
  }
  return 0;
}

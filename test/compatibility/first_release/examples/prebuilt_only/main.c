#include <devbin/devbin.h>
#include <stdio.h>
#include <stdlib.h>

#include "blas.h"

enum { kCount = 1000, kBlock = 256 };

static void check(devbin_status status) {
  if (status == DEVBIN_OK) return;
  fprintf(stderr, "%s\n", devbin_last_error());
  exit(EXIT_FAILURE);
}

static void* copy_to_device(devbin_device* device, const void* bytes, size_t size) {
  void* copy;
  check(devbin_alloc(device, size, &copy));
  check(devbin_upload(device, copy, bytes, size));
  return copy;
}

int main(void) {
  /* The first GPU; the CPU where there is none, or the pack has no image for it. */
  devbin_device* device;
  devbin_module* module;
  check(devbin_device_get(NULL, &device));
  devbin_status status = devbin_module_load(device, blas_pack(), "blas", &module);
  if (status == DEVBIN_NO_MATCH) {
    fprintf(stderr, "%s\nusing the CPU instead\n", devbin_last_error());
    check(devbin_device_get("host", &device));
    status = devbin_module_load(device, blas_pack(), "blas", &module);
  }
  check(status);
  devbin_kernel* saxpy;
  check(devbin_module_kernel(module, "saxpy", &saxpy));

  float x[kCount], y[kCount];
  for (int i = 0; i < kCount; ++i) {
    x[i] = (float)i;
    y[i] = 1;
  }
  float a = 2;
  void* device_x = copy_to_device(device, x, sizeof x);
  void* device_y = copy_to_device(device, y, sizeof y);
  uint32_t n = kCount;
  const void* args[] = {&a, (void*)&device_x, (void*)&device_y, &n};
  size_t sizes[] = {sizeof a, sizeof device_x, sizeof device_y, sizeof n};
  devbin_launch_config config = {{(kCount + kBlock - 1) / kBlock, 1, 1}, {kBlock, 1, 1}, 0, NULL};
  check(devbin_launch(saxpy, &config, args, sizes, 4));
  check(devbin_download(device, y, device_y, sizeof y));
  check(devbin_free(device, device_x));
  check(devbin_free(device, device_y));

  int right = 0;
  for (int i = 0; i < kCount; ++i) right += y[i] == a * x[i] + 1;
  printf("saxpy on %s, from the %s image: %d of %d right\n", devbin_device_get_info(device)->name,
         devbin_module_get_info(module)->target, right, kCount);
  return right == kCount ? EXIT_SUCCESS : EXIT_FAILURE;
}

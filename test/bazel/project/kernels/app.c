#include <stdio.h>

#include "kernels_launchers.h"

int main(void) {
  const devbin_launch_config config = {{1, 1, 1}, {1, 1, 1}, 0, NULL};
  devbin_device* device;
  int small = 0;
  int large = 0;
  if (devbin_device_get("host", &device) || kernels_small_answer(device, &config, &small) ||
      kernels_large_answer(device, &config, &large) || devbin_wait(device, NULL)) {
    fprintf(stderr, "%s\n", devbin_last_error());
    return 1;
  }
  printf("%d %d\n", small, large);
  return 0;
}

/* Prints what the launchers of plain.c and templates.cu compute on TEST_DEVICE. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels_launchers.h"

int main(void) {
  devbin_device* device = NULL;
  void* memory = NULL;
  float values[2] = {1, 2};
  const affine by = {0.5F, 1};
  const devbin_launch_config config = {{1, 1, 1}, {2, 1, 1}, 0, NULL};
  const devbin_launch_config single = {{1, 1, 1}, {1, 1, 1}, 0, NULL};
  const devbin_launch_attribute independent = {DEVBIN_LAUNCH_DEPENDENT, {0, 0, 0}};
  if (devbin_device_get(getenv("TEST_DEVICE"), &device) ||
      devbin_alloc(device, sizeof values, &memory) ||
      devbin_upload(device, memory, values, sizeof values) ||
      kernels_plain_saxpy(device, &config, 3.0F, memory, (float*)memory, 2) ||
      kernels_plain_transform_ex(device, &config, &independent, 1, memory, by, false) ||
      kernels_plain_nothing(device, &config) ||
      kernels_templates_lib_scale_float_2(device, &single, memory) ||
      devbin_download(device, values, memory, sizeof values)) {
    puts(devbin_last_error());
    return 1;
  }
  printf("%g %g\n", values[0], values[1]);
  return 0;
}

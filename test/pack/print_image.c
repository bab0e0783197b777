/* print_image MODULE MODEL [KEY]: prints the image that the embedded pack `kernels` has for a
 * device, or one of its attributes. A failure's exit status is its devbin_status. */
#include <devbin/devbin.h>
#include <stdint.h>
#include <stdio.h>

devbin_pack* kernels_pack(void);

int main(int argc, char** argv) {
  devbin_image* image = NULL;
  const void* data = NULL;
  devbin_status status = devbin_pack_select(kernels_pack(), argv[1], argv[2], NULL, &image);
  if (status == DEVBIN_OK) status = devbin_image_data(image, &data);
  if (status != DEVBIN_OK) {
    fprintf(stderr, "%s\n", devbin_last_error());
    return (int)status;
  }
  const uint64_t size = devbin_image_get_info(image)->size;
  if ((uintptr_t)data % 64 != 0 || ((const char*)data)[size] != '\0') return 100;

  if (argc > 3) {
    const char* value = devbin_image_attribute(image, argv[3]);
    fputs(value != NULL ? value : "(none)", stdout);
  } else {
    fwrite(data, 1, size, stdout);
  }
  devbin_image_release(image);
  return 0;
}

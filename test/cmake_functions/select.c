/* select MODULE MODEL [KEY]: expands the image that a GPU would get, and prints its target or one
 * of its attributes. */
#include <devbin/devbin.h>
#include <stdio.h>

devbin_pack* kernels_pack(void);

int main(int argc, char** argv) {
  devbin_image* image;
  const void* data;
  if (devbin_pack_select(kernels_pack(), argv[1], argv[2], NULL, &image) ||
      devbin_image_data(image, &data)) {
    fprintf(stderr, "%s\n", devbin_last_error());
    return 1;
  }
  const char* text =
      argc > 3 ? devbin_image_attribute(image, argv[3]) : devbin_image_get_info(image)->target;
  printf("%s", text ? text : "");
  devbin_image_release(image);
  return 0;
}

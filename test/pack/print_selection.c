/* print_selection MODULE DEVICE...: for each device, prints the target and the bytes, in hex, that
 * the standalone selector returns; or "none". The module "NULL" is a null pointer. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "selector.h"

int main(int argc, char** argv) {
  const char* module = strcmp(argv[1], "NULL") == 0 ? NULL : argv[1];
  if (selector_select(module, NULL) != NULL) return 100;
  for (int i = 2; i < argc; ++i) {
    const devbin_file* image = selector_select(module, argv[i]);
    if (image == NULL) {
      puts("none");
      continue;
    }
    if ((uintptr_t)image->data % 64 != 0 || image->data[image->size] != '\0') return 101;
    printf("%s ", image->name);
    for (size_t byte = 0; byte < image->size; ++byte) printf("%02x", image->data[byte]);
    puts("");
  }
  return 0;
}

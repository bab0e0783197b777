#include <devbin/kernel.h>

/* A path in an image would differ among build systems. */
DEVBIN_KERNEL void file_name(char* out, int i) { *out = __FILE__[i]; }

/* <math.h> for C on a GPU, which cannot use the host's C library. */
#include <devbin/kernel.h>

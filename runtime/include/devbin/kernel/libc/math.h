/* <math.h> for C on a GPU, where the host's C library is out of reach. */
#include <devbin/kernel.h>

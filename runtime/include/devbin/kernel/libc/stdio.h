/* <stdio.h> for C on a GPU: printf. */
#include <devbin/kernel.h>

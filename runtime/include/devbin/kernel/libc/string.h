/* <string.h> for C on a GPU: the functions that the compiler inlines. */
#include <stddef.h>

#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset

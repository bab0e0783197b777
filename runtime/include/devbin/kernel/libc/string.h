/* <string.h> for C on a GPU: what the compiler expands in place. */
#include <stddef.h>

#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset

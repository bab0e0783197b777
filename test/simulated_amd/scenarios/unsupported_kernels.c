/* Kernels with no host image. The first two reach for services as printf and malloc do. */
#include <devbin/kernel.h>

#define HIDDEN_WORD(offset)                  \
  (((const __attribute__((address_space(4))) \
     uint64_t*)__builtin_amdgcn_implicitarg_ptr())[(offset) / 8])

DEVBIN_KERNEL void call_host(uint64_t* out) { *out = HIDDEN_WORD(80); }

DEVBIN_KERNEL void use_heap(uint64_t* out) { *out = HIDDEN_WORD(96); }

/* The simulated GPU cannot run it, and stops the queue. */
DEVBIN_KERNEL void fault(void) { __builtin_trap(); }

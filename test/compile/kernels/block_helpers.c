#include <devbin/kernel.h>

static DEVBIN_FN __attribute__((noinline)) uint32_t own_number(void) {
  return 2 * devbin_block_size(0);
}

DEVBIN_FN uint32_t other_files_number(void) { return own_number(); }

DEVBIN_FN uint32_t flat_thread(void) {
  uint32_t row = devbin_thread_id(2) * devbin_block_size(1) + devbin_thread_id(1);
  return row * devbin_block_size(0) + devbin_thread_id(0);
}

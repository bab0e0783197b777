#include <devbin/kernel.h>

DEVBIN_FN uint32_t flat_thread(void);
DEVBIN_GLOBAL uint32_t offset = 1000;

static DEVBIN_FN uint32_t own_number(void) { return 1; }
DEVBIN_FN uint32_t other_files_number(void);

DEVBIN_KERNEL void ids(uint32_t* out) {
  uint32_t threads = devbin_block_size(0) * devbin_block_size(1) * devbin_block_size(2);
  uint32_t row = devbin_block_id(2) * devbin_block_count(1) + devbin_block_id(1);
  uint32_t block = row * devbin_block_count(0) + devbin_block_id(0);
  out[block * threads + flat_thread()] =
      (uint32_t)(devbin_global_id(0) + 100 * devbin_global_id(1) + 10000 * devbin_global_id(2));
}

/* Reverses each block's values through static shared memory, and rotates them through dynamic. */
DEVBIN_KERNEL void reverse(uint32_t* restrict values) {
  DEVBIN_SHARED uint32_t tile[96];
  uint32_t* dynamic = devbin_dynamic_shared();
  uint32_t id = devbin_thread_id(0);
  tile[id] = values[devbin_global_id(0)];
  devbin_barrier();
  dynamic[id] = tile[95 - id];
  devbin_barrier();
  values[devbin_global_id(0)] = dynamic[(id + 1) % 96] + offset;
}

DEVBIN_KERNEL void linkage(uint32_t* out) {
  uint64_t start = devbin_timestamp();
  out[0] = own_number();
  out[1] = other_files_number();
  devbin_fence();
  out[2] = start != 0 && devbin_timestamp() >= start;
}

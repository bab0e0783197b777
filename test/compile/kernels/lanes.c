#include <devbin/kernel.h>

DEVBIN_KERNEL void lanes(uint64_t* out, double* sums) {
  const uint32_t id = devbin_thread_id(0);
  out += 9ull * id;
  out[0] = devbin_lane_count();
  out[1] = devbin_lane_id();
  out[2] = devbin_ballot(id % 3 == 0);
  out[3] = devbin_any(id == 70);
  out[4] = devbin_all(id != 70);
  out[5] = devbin_shuffle(((uint64_t)id << 40) + id, 5 + devbin_lane_count());
  out[6] = devbin_shuffle_xor(id, 17);
  out[7] = devbin_shuffle_up(id, 3);
  out[8] = (uint64_t)devbin_shuffle_down((float)id, 3);
  sums[id] = devbin_lane_sum(0.5 * id);
}

DEVBIN_KERNEL void sum_of_first(int32_t* sums, uint32_t count) {
  const int32_t id = (int32_t)devbin_thread_id(0);
  if ((uint32_t)id >= count) return;
  sums[id] = devbin_lane_sum(id + 1);
}

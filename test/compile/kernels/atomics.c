#include <devbin/kernel.h>

#define UPDATE(out, T, value)                                                      \
  do {                                                                             \
    devbin_atomic_add(&out[0], value);                                             \
    devbin_atomic_min(&out[1], value);                                             \
    devbin_atomic_max(&out[2], value);                                             \
    devbin_atomic_and(&out[3], ~(T)1);                                             \
    devbin_atomic_or(&out[4], value);                                              \
    devbin_atomic_xor(&out[5], value);                                             \
    devbin_atomic_add(&out[7], devbin_atomic_exchange(&out[6], 3));                \
    T seen = 0, old;                                                               \
    while ((old = devbin_atomic_cas(&out[8], seen, seen + 2)) != seen) seen = old; \
  } while (0)

DEVBIN_KERNEL void atomics(int32_t* i32, uint32_t* u32, int64_t* i64, uint64_t* u64, float* f32,
                           double* f64) {
  int32_t id = (int32_t)devbin_global_id(0);
  UPDATE(i32, int32_t, id - 100);
  UPDATE(u32, uint32_t, (uint32_t)(id - 100));
  UPDATE(i64, int64_t, (id - 100) * ((int64_t)1 << 33));
  UPDATE(u64, uint64_t, (uint64_t)id << 33);
  devbin_atomic_add(f32, 0.5f);
  devbin_atomic_add(f64, 0.25 * id);
}

DEVBIN_KERNEL void histogram(uint32_t* out) {
  DEVBIN_SHARED uint32_t bins[4];
  uint32_t id = devbin_thread_id(0);
  if (id < 4) bins[id] = 0;
  devbin_barrier();
  devbin_atomic_add(&bins[id % 4], id);
  devbin_barrier();
  if (id < 4) devbin_atomic_add(&out[id], bins[id]);
}

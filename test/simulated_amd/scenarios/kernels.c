/* The scenarios' kernels. They are built for AMD, and for the host to stand in for that. */
#include <devbin/kernel.h>

DEVBIN_GLOBAL uint32_t total = 5;

DEVBIN_KERNEL void add_to_total(uint32_t amount) { devbin_atomic_add(&total, amount); }

/* Its result depends on the value and the order of every launch. */
DEVBIN_KERNEL void chain(uint32_t* state, uint32_t value) { *state = *state * 31 + value; }

/* Each thread of a 3D grid writes its own number, plus one. */
DEVBIN_KERNEL void number_threads(uint32_t* out) {
  uint64_t index = 0;
  for (int d = 2; d >= 0; --d) {
    index = index * devbin_block_count(d) * devbin_block_size(d) + devbin_global_id(d);
  }
  out[index] = (uint32_t)index + 1;
}

/* Thread t of 64 gives 1000 * (63 - t) + (t ^ 1), through both kinds of shared memory and a lane.
 */
DEVBIN_KERNEL void exchange(uint32_t* out, uint32_t dynamic_words) {
  DEVBIN_SHARED uint32_t fixed[64];
  uint32_t* last = (uint32_t*)devbin_dynamic_shared() + dynamic_words - 64;
  uint32_t t = devbin_thread_id(0);
  fixed[t] = 400 * t;
  last[t] = 600 * t;
  devbin_barrier();
  out[t] = fixed[63 - t] + last[63 - t] + devbin_shuffle(t, devbin_lane_id() ^ 1);
}

static DEVBIN_FN __attribute__((noinline)) uint32_t fibonacci_of(uint32_t n) {
  return n < 2 ? n : fibonacci_of(n - 1) + fibonacci_of(n - 2);
}

DEVBIN_KERNEL void fibonacci(uint32_t* out, uint32_t n) { *out = fibonacci_of(n); }

/* The compiler cannot see what this calls, so it asks for every hidden argument. */
DEVBIN_KERNEL void call_indirectly(uint32_t* out, uint32_t n) {
  uint32_t (*volatile function)(uint32_t) = fibonacci_of;
  *out = function(n);
}

typedef struct {
  uint32_t words[1000];
} Table;

/* With the hidden ones, its arguments take more than a page. */
DEVBIN_KERNEL void spread(uint8_t first, Table table, uint32_t* out) {
  out[devbin_global_id(0)] = first + table.words[devbin_global_id(0)];
}

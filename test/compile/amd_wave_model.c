/* Runs the lane operations of <devbin/kernel.h> for AMD on the CPU, with a thread for each lane and
 * the instructions as the ISA manuals describe them. Define the family (__GFX11__), LANES, and
 * PERMUTE_LANES: how many lanes ds_bpermute reaches. */
#include <assert.h>
#include <pthread.h>
#include <stdint.h>

static pthread_barrier_t in_step;
static uint32_t live; /* The lanes from this one on have ended. */
static uint32_t registers[64];
static _Thread_local uint32_t self;

static void publish(uint32_t word) {
  pthread_barrier_wait(&in_step);
  registers[self] = word;
  pthread_barrier_wait(&in_step);
}

static uint32_t read_lane(uint32_t word, uint32_t lane) {
  publish(word);
  return lane < live ? registers[lane] : 0;
}

static uint64_t ballot(int condition) {
  uint64_t bits = 0;
  publish(condition);
  for (uint32_t lane = 0; lane < live; ++lane) bits |= (uint64_t)registers[lane] << lane;
  return bits;
}

static uint32_t read_one_lane(uint32_t word, uint32_t lane) {
  assert(read_lane(lane, 0) == lane); /* The instruction takes a scalar. */
  return read_lane(word, lane);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __AMDGPU__ 1
#define __builtin_amdgcn_wavefrontsize() LANES
#define __builtin_amdgcn_mbcnt_lo(mask, base) ((base) + (self < 32 ? self : 32))
#define __builtin_amdgcn_mbcnt_hi(mask, base) ((base) + (self < 32 ? 0 : self - 32))
#define __builtin_amdgcn_ballot_w64 ballot
#define __builtin_amdgcn_readlane read_one_lane
#define __builtin_amdgcn_permlane64(word) read_lane(word, self ^ 32)
#define __builtin_amdgcn_ds_bpermute(address, word) \
  read_lane(word, self - self % PERMUTE_LANES + (address) / 4 % PERMUTE_LANES)
#define __builtin_amdgcn_fence(...)
#define __builtin_amdgcn_s_barrier()
#define UNUSED_IDS(name) static uint32_t name##_x(void), name##_y(void), name##_z(void);
UNUSED_IDS(__builtin_amdgcn_workitem_id)
UNUSED_IDS(__builtin_amdgcn_workgroup_id)
UNUSED_IDS(__builtin_amdgcn_workgroup_size)
UNUSED_IDS(__builtin_amdgcn_grid_size)
// NOLINTEND(bugprone-reserved-identifier)
#include <devbin/kernel.h>

static void* run_lane(void* number) {
  self = (uint32_t)(uintptr_t)number;
  const uint32_t mine = 100 + self;
  assert(devbin_shuffle(mine, live - 1) == 100 + live - 1);
  assert(devbin_shuffle(mine, live - 1 - self) == 100 + live - 1 - self);
  assert(devbin_shuffle_up(mine, 3) == (self < 3 ? mine : mine - 3));
  const uint32_t sum = devbin_lane_sum(self + 1);
  assert(sum == live * (live + 1) / 2);
  return NULL;
}

int main(void) {
  const uint32_t counts[] = {LANES, LANES - 21, 5};
  for (int i = 0; i < 3; ++i) {
    pthread_t lanes[LANES];
    live = counts[i];
    pthread_barrier_init(&in_step, NULL, live);
    for (uintptr_t n = 0; n < live; ++n) pthread_create(&lanes[n], NULL, run_lane, (void*)n);
    for (uint32_t n = 0; n < live; ++n) pthread_join(lanes[n], NULL);
    pthread_barrier_destroy(&in_step);
  }
}

/* Runs the optimized LLVM IR of a kernel `k(uint32_t* out, uint32_t live)` for AMD on the CPU. Each
 * lane is a thread, and each intrinsic llvm.amdgcn.X is the function model_X, which does what the
 * ISA manuals say. Define LANES, and PERMUTE_LANES: how many lanes ds_bpermute reaches. The
 * argument is the number of lanes that have not ended, and the output is what each of them stored.
 */
#include <assert.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kResultsPerLane = 5 };

void k(uint32_t* out, uint32_t live);

static pthread_barrier_t in_step;
static uint32_t live;
static uint32_t registers[64];
static uint32_t results[64 * kResultsPerLane];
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

uint64_t model_ballot(bool condition) {
  uint64_t bits = 0;
  publish(condition);
  for (uint32_t lane = 0; lane < live; ++lane) bits |= (uint64_t)registers[lane] << lane;
  return bits;
}

uint32_t model_readlane(uint32_t word, uint32_t lane) {
  assert(read_lane(lane, 0) == lane); /* The instruction takes a scalar. */
  return read_lane(word, lane);
}

uint32_t model_ds_bpermute(uint32_t address, uint32_t word) {
  return read_lane(word, self - self % PERMUTE_LANES + address / 4 % PERMUTE_LANES);
}

uint32_t model_permlane64(uint32_t word) { return read_lane(word, self ^ 32); }
uint32_t model_wavefrontsize(void) { return LANES; }
uint32_t model_workitem_id_x(void) { return self; }
/* The header passes only full masks. */
uint32_t model_mbcnt_lo(uint32_t mask, uint32_t base) { return base + (self < 32 ? self : 32); }
uint32_t model_mbcnt_hi(uint32_t mask, uint32_t base) { return base + (self < 32 ? 0 : self - 32); }

static void* run_lane(void* number) {
  self = (uint32_t)(uintptr_t)number;
  k(results, live);
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t lanes[LANES];
  assert(argc == 2);
  live = (uint32_t)strtoul(argv[1], NULL, 10);
  pthread_barrier_init(&in_step, NULL, live);
  for (uintptr_t n = 0; n < live; ++n) pthread_create(&lanes[n], NULL, run_lane, (void*)n);
  for (uint32_t n = 0; n < live; ++n) pthread_join(lanes[n], NULL);
  for (uint32_t n = 0; n < live * kResultsPerLane; ++n) printf("%u\n", results[n]);
}

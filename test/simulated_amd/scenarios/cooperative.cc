// Cooperative launches through HIP. The simulated GPUs cannot run one, so here HIP's answers about
// them are replaced; this shows what devbin asks for, and not that a grid synchronizes.
#include "runtime/hip/hip_api.h"
#include "test/simulated_amd/scenarios/scenario.h"

namespace scenario {
namespace {

constexpr unsigned kLargestCooperativeGrid = 1000;

int claim_cooperative_launches(int* value, int attribute, int ordinal) {
  const int error = call_hip("hipDeviceGetAttribute", value, attribute, ordinal);
  if (attribute == devbin::kHipCooperativeLaunch) *value = 1;
  return error;
}

int launch_plainly(void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, void* stream, void** args) {
  if (gx > kLargestCooperativeGrid) return devbin::kHipCooperativeTooLarge;
  return call_hip("hipModuleLaunchKernel", function, gx, gy, gz, bx, by, bz, shared, stream, args,
                  nullptr);
}

devbin_status number_cooperatively(const Words& out, uint32_t blocks) {
  const devbin_launch_config config = {{blocks, 1, 1}, {2, 1, 1}, 0, nullptr};
  const devbin_launch_attribute cooperative = {DEVBIN_LAUNCH_COOPERATIVE, {1}};
  void* address = out.address();
  const void* args[] = {static_cast<const void*>(&address)};
  return devbin_launch_ex(kernel(device(), "number_threads"), &config, &cooperative, 1, args,
                          nullptr, 1);
}

TEST(Cooperative, GoesToHipsOwnCall) {
  spy::replace("hipDeviceGetAttribute", reinterpret_cast<void*>(claim_cooperative_launches));
  spy::replace("hipModuleLaunchCooperativeKernel", reinterpret_cast<void*>(launch_plainly));
  const Words out(device(), 6);
  must(number_cooperatively(out, 3));
  EXPECT_THAT(out.read(), testing::ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(spy::successes("hipModuleLaunchCooperativeKernel"), 1);
  EXPECT_THAT(error_of(number_cooperatively(out, kLargestCooperativeGrid + 1)),
              HasSubstr("cannot all be resident"));
}

TEST(Cooperative, IsUnsupportedInAHipThatLacksTheCall) {
  spy::replace("hipModuleLaunchCooperativeKernel", nullptr);
  EXPECT_EQ(number_cooperatively(Words(device(), 6), 3), DEVBIN_UNSUPPORTED);
  EXPECT_THAT(devbin_last_error(), HasSubstr("this release of HIP does not support cooperative"));
}

}  // namespace
}  // namespace scenario

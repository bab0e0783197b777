// What differs from one ROCm release or machine to the next.
#include <dlfcn.h>
#include <elf.h>
#include <hsa/hsa.h>

#include <list>

#include "test/simulated_amd/scenarios/scenario.h"

namespace scenario {
namespace {

std::string loaded_target(devbin_device* on, const char* module) {
  return devbin_module_get_info(load(on, module))->target;
}

TEST(Before64, TakesTheExactImageOrNamesTheSelectorForIt) {
  devbin_module* module = nullptr;
  EXPECT_EQ(devbin_module_load(device(), pack(), "generic", &module), DEVBIN_NO_MATCH);
  EXPECT_THAT(devbin_last_error(), HasSubstr("exact:gfx1100"));
  EXPECT_EQ(loads(), 0);
  EXPECT_EQ(loaded_target(device(), "both"), "gfx1100");
}

TEST(Generics, RunOnOneGpuAndExactCodeOnAnother) {
  EXPECT_EQ(loaded_target(device(0), "both"), "gfx10-3-generic");
  EXPECT_EQ(loaded_target(device(1), "both"), "gfx1200");
  expect_chain_works(device(0), "both");
  expect_chain_works(device(1), "both");
}

TEST(Generics, DoNotRunOnAnotherFamily) {
  devbin_module* module = nullptr;
  for (const int ordinal : {0, 1}) {
    EXPECT_EQ(devbin_module_load(device(ordinal), pack(), "generic", &module), DEVBIN_NO_MATCH);
  }
  EXPECT_EQ(loads(), 0);
}

TEST(Gfx12, RejectsBlockIdsThatDoNotFitSixteenBits) {
  devbin_kernel* add = kernel(device(0), "add_to_total");
  // HIP allows 65,536 blocks, whose IDs still fit.
  const uint32_t too_many = backend() == "hip" ? 65537 : 65536;
  EXPECT_EQ(launch(add, {{1, too_many, 1}, {1, 1, 1}}, 1U), DEVBIN_INVALID_ARGUMENT);
  EXPECT_EQ(launch(add, {{1, 1, too_many}, {1, 1, 1}}, 1U), DEVBIN_INVALID_ARGUMENT);
  must(launch(add, {{1, 65535, 1}, {1, 1, 1}}, 1U));
  must(launch(add, {{1, 1, 65535}, {1, 1, 1}}, 1U));
  must(launch(add, {{65537, 1, 1}, {1, 1, 1}}, 1U));
  must(devbin_wait(device(0), nullptr));
}

int images_to_corrupt = 0;

/// Marks the image as code for gfx1032, so that the real runtime rejects it on any other GPU.
const void* perhaps_corrupted(const void* image) {
  if (images_to_corrupt-- <= 0) return image;
  static std::list<std::string> copies;
  const auto& header = *static_cast<const Elf64_Ehdr*>(image);
  std::string& copy = copies.emplace_back(static_cast<const char*>(image),
                                          header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
  constexpr uint32_t kGfx1032 = 0x38;
  reinterpret_cast<Elf64_Ehdr*>(copy.data())->e_flags = kGfx1032;
  return copy.data();
}

hsa_status_t read_image(const void* image, size_t size, hsa_code_object_reader_t* reader) {
  return ROCR(hsa_code_object_reader_create_from_memory)(perhaps_corrupted(image), size, reader);
}

int load_image(void** module, const void* image) {
  return call_hip("hipModuleLoadData", module, perhaps_corrupted(image));
}

TEST(Load, QuotesTheRuntimeForARejectedImageAndTriesTheNext) {
  spy::replace("hsa_code_object_reader_create_from_memory", reinterpret_cast<void*>(read_image));
  spy::replace("hipModuleLoadData", reinterpret_cast<void*>(load_image));
  images_to_corrupt = 2;
  devbin_module* module = nullptr;
  EXPECT_THAT(error_of(devbin_module_load(device(1), pack(), "fallback", &module)),
              testing::ContainsRegex("gfx90a:xnack-.*(hsa_executable_load|hipModuleLoad).*failed"));
  images_to_corrupt = 1;
  EXPECT_EQ(loaded_target(device(1), "fallback"), "gfx90a");
  expect_chain_works(device(1), "fallback");
}

int loads_without_memory = 1;

hsa_status_t load_on_agent(hsa_executable_t executable, hsa_agent_t agent,
                           hsa_code_object_reader_t reader, const char* options,
                           hsa_loaded_code_object_t* loaded) {
  if (loads_without_memory-- > 0) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  return ROCR(hsa_executable_load_agent_code_object)(executable, agent, reader, options, loaded);
}

int load_on_device(void** module, const void* image) {
  constexpr int kHipOutOfMemory = 2;
  if (loads_without_memory-- > 0) return kHipOutOfMemory;
  return call_hip("hipModuleLoadData", module, image);
}

TEST(Load, ReportsOutOfMemoryAndDoesNotFallBack) {
  spy::replace("hsa_executable_load_agent_code_object", reinterpret_cast<void*>(load_on_agent));
  spy::replace("hipModuleLoadData", reinterpret_cast<void*>(load_on_device));
  devbin_module* module = nullptr;
  EXPECT_EQ(devbin_module_load(device(1), pack(), "fallback", &module), DEVBIN_DRIVER_ERROR);
  EXPECT_THAT(devbin_last_error(), testing::ContainsRegex("OUT_OF_RESOURCES|OutOfMemory"));
  EXPECT_EQ(loaded_target(device(1), "fallback"), "gfx90a:xnack-");
}

TEST(NoImage, LeavesTheOtherDeviceUsable) {
  devbin_module* module = nullptr;
  EXPECT_EQ(devbin_module_load(device(0), pack(), "kernels", &module), DEVBIN_NO_MATCH);
  std::puts(devbin_last_error());
  expect_chain_works(device(1));
}

TEST(Library, TheHipThatIsAlreadyLoadedIsTaken) {
  ASSERT_NE(dlopen(std::getenv("SCENARIO_HIP"), RTLD_NOW | RTLD_LOCAL), nullptr);
  expect_chain_works(device());
}

TEST(Library, AMissingFunctionIsNamed) {
  const std::string function = backend() == "hip" ? "hipModuleUnload" : "hsa_executable_freeze";
  spy::replace(function, nullptr);
  size_t count = 0;
  EXPECT_EQ(devbin_device_count(backend().c_str(), &count), DEVBIN_OLD_DRIVER);
  EXPECT_THAT(devbin_last_error(), HasSubstr("lacks " + function));
}

TEST(NoGpu, IsAnOrdinaryResult) {
  devbin_device* found = nullptr;
  EXPECT_EQ(devbin_device_get(backend().c_str(), &found), DEVBIN_NO_DEVICE);
  EXPECT_THAT(devbin_last_error(), HasSubstr("/dev/kfd"));
  std::puts(devbin_last_error());
  EXPECT_EQ(spy::successes("hsa_init"), spy::successes("hsa_shut_down"));
}

TEST(Library, DescribesItsDevices) {
  for (const int ordinal : {0, 1}) {
    const devbin_device_info& info = *devbin_device_get_info(device(ordinal));
    std::printf("%s|%s|%s|%s\n", info.name, info.model, info.product, info.driver);
  }
}

}  // namespace
}  // namespace scenario

// What differs from one ROCm release to the next. The Later scenarios dress 6.3.3 up as a release
// that loads generic code, so they test devbin's side of that alone.
#include <dlfcn.h>
#include <elf.h>
#include <hsa/hsa.h>

#include <cstring>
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

/// A copy of the image; generic code is marked as being for gfx1032.
const void* as_exact_code(const void* image) {
  static std::list<std::string> copies;
  const auto& header = *static_cast<const Elf64_Ehdr*>(image);
  std::string& copy = copies.emplace_back(static_cast<const char*>(image),
                                          header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
  auto& retagged = *reinterpret_cast<Elf64_Ehdr*>(copy.data());
  if (header.e_flags >> 24 != 0) {
    constexpr uint32_t kGfx1032 = 0x38;
    constexpr uint8_t kCodeObjectV5 = 3;
    retagged.e_flags = kGfx1032;
    retagged.e_ident[EI_ABIVERSION] = kCodeObjectV5;
  }
  return copy.data();
}

constexpr uint64_t kGenericIsa = 1;
constexpr char kGenericIsaName[] = "amdgcn-amd-amdhsa--gfx10-3-generic";

hsa_status_t iterate_isas_and_generic(hsa_agent_t agent, hsa_status_t (*visit)(hsa_isa_t, void*),
                                      void* data) {
  char name[64] = "";
  ROCR(hsa_agent_get_info)(agent, HSA_AGENT_INFO_NAME, name);
  const hsa_status_t status = ROCR(hsa_agent_iterate_isas)(agent, visit, data);
  return std::string_view(name).starts_with("gfx103") ? visit({kGenericIsa}, data) : status;
}

hsa_status_t describe_isa_or_generic(hsa_isa_t isa, hsa_isa_info_t attribute, void* value) {
  if (isa.handle != kGenericIsa) return ROCR(hsa_isa_get_info_alt)(isa, attribute, value);
  if (attribute == HSA_ISA_INFO_NAME) {
    std::memcpy(value, kGenericIsaName, sizeof kGenericIsaName);
  } else {
    *static_cast<uint32_t*>(value) = sizeof kGenericIsaName;
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t read_as_exact_code(const void* image, size_t size, hsa_code_object_reader_t* reader) {
  return ROCR(hsa_code_object_reader_create_from_memory)(as_exact_code(image), size, reader);
}

int load_as_exact_code(void** module, const void* image) {
  return call_hip("hipModuleLoadData", module, as_exact_code(image));
}

int report_hip_7(int* version) {
  *version = 70'125'424;
  return 0;
}

void claim_to_load_generics() {
  spy::replace("hsa_agent_iterate_isas", reinterpret_cast<void*>(iterate_isas_and_generic));
  spy::replace("hsa_isa_get_info_alt", reinterpret_cast<void*>(describe_isa_or_generic));
  spy::replace("hipRuntimeGetVersion", reinterpret_cast<void*>(report_hip_7));
  spy::replace("hipGetDeviceProperties", nullptr);
}

TEST(Later, RunsGenericCodeOnOneGpuAndExactCodeOnAnother) {
  claim_to_load_generics();
  spy::replace("hsa_code_object_reader_create_from_memory",
               reinterpret_cast<void*>(read_as_exact_code));
  spy::replace("hipModuleLoadData", reinterpret_cast<void*>(load_as_exact_code));
  EXPECT_EQ(loaded_target(device(0), "both"), "gfx10-3-generic");
  EXPECT_EQ(loaded_target(device(1), "both"), "gfx1200");
  expect_chain_works(device(0), "both");
  expect_chain_works(device(1), "both");
  EXPECT_STREQ(devbin_device_get_info(device())->driver, backend() == "hip" ? "rocm-7.1" : "");
}

TEST(Later, QuotesARuntimeThatRefusesTheCodeAfterAll) {
  claim_to_load_generics();
  devbin_module* module = nullptr;
  EXPECT_THAT(
      error_of(devbin_module_load(device(0), pack(), "both", &module)),
      testing::ContainsRegex("gfx10-3-generic.*(hsa_executable_load|hipModuleLoad).*failed"));
  expect_chain_works(device(1), "both");
}

TEST(NoImage, LeavesTheOtherDeviceUsable) {
  devbin_module* module = nullptr;
  EXPECT_EQ(devbin_module_load(device(0), pack(), "kernels", &module), DEVBIN_NO_MATCH);
  std::puts(devbin_last_error());
  expect_chain_works(device(1));
}

TEST(Library, TheHipThatIsAlreadyLoadedIsTaken) {
  ASSERT_NE(dlopen(std::getenv("SCENARIO_FRAMEWORKS_HIP"), RTLD_NOW | RTLD_LOCAL), nullptr);
  EXPECT_STREQ(devbin_device_get_info(device())->driver, "rocm-6.3");
  expect_chain_works(device());
}

TEST(Library, AMissingFunctionIsNamed) {
  const std::string function = backend() == "hip" ? "hipModuleUnload" : "hsa_executable_freeze";
  spy::replace(function, nullptr);
  size_t count = 0;
  EXPECT_EQ(devbin_device_count(backend().c_str(), &count), DEVBIN_OLD_DRIVER);
  EXPECT_THAT(devbin_last_error(), HasSubstr("lacks " + function));
}

TEST(Library, NoGpuIsAnOrdinaryResult) {
  devbin_device* found = nullptr;
  EXPECT_EQ(devbin_device_get(backend().c_str(), &found), DEVBIN_NO_DEVICE);
  EXPECT_THAT(devbin_last_error(), HasSubstr("/dev/kfd"));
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

// What a stand-in cannot show: how NVIDIA's own driver treats contexts, bytes and faulty PTX.
// TEST_PACK has the modules "good", of guests/scale.c, "slow", of slow.c, and "faulty".
// TEST_GOOD_PACK has only the first.
#include <cuda.h>
#include <gmock/gmock.h>

#include <devbin/devbin.hpp>
#include <fstream>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Scale = void(float*, uint32_t);

class RealCuda : public testing::Test {
 protected:
  RealCuda() { cuInit(0); }

  static CUcontext new_context() {
    CUcontext context = nullptr;
    EXPECT_EQ(cuCtxCreate_v4(&context, nullptr, 0, 0), CUDA_SUCCESS);
    return context;
  }

  static CUcontext current() {
    CUcontext context = nullptr;
    cuCtxGetCurrent(&context);
    return context;
  }

  static void check_scale(devbin::Device device, devbin::Module module, void* stream = nullptr) {
    const auto values = device.upload(std::vector<float>{1, 2}).value();
    module.kernel<Scale>("scale").value()({.block = 2, .stream = stream}, values.data(), 2).value();
    device.wait(stream).value();
    EXPECT_THAT(values.download().value(), ElementsAre(7, 14));
  }

  devbin::Module load(devbin::Device device) const {
    return device.load(pack.handle(), "good").value();
  }

  devbin::Pack pack = devbin::Pack::open_file(std::getenv("TEST_PACK")).value();
};

TEST_F(RealCuda, TheCallersContextAndStreamAreUsedAndLeftAsFound) {
  CUcontext first = new_context();
  CUstream stream = nullptr;
  ASSERT_EQ(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  CUcontext second = new_context();
  const auto device = devbin::Device::from_native("cuda", first).value();
  check_scale(device, load(device), stream);
  EXPECT_NE(load(device).native(), load(devbin::Device::get("cuda").value()).native());
  EXPECT_EQ(current(), second);
  cuCtxDestroy(second);
  cuCtxDestroy(first);
}

TEST_F(RealCuda, ADestroyedContextIsNeverReturnedFromTheCache) {
  for (int round = 0; round < 3; ++round) {
    CUcontext context = new_context();
    const auto device = devbin::Device::get("cuda").value();
    check_scale(device, load(device));
    const auto scale = load(device).kernel<Scale>("scale").value();
    cuCtxDestroy(context);
    EXPECT_THAT(device.load(pack.handle(), "good").message(), HasSubstr("destroyed or reset"));
    EXPECT_THAT(scale({}, nullptr, 0).message(), HasSubstr("destroyed or reset"));
  }
}

TEST_F(RealCuda, AResetPrimaryContextGetsAFreshLoad) {
  for (int round = 0; round < 3; ++round) {
    const auto device = devbin::Device::get("cuda:0").value();
    check_scale(device, load(device));
    EXPECT_EQ(current(), nullptr);
    ASSERT_EQ(cuDevicePrimaryCtxReset(0), CUDA_SUCCESS);
  }
}

TEST_F(RealCuda, TheCurrentDeviceComesBackAfterAReset) {
  cuCtxSetCurrent(static_cast<CUcontext>(devbin::Device::get("cuda:0").value().info().native));
  for (int round = 0; round < 3; ++round) {
    const auto device = devbin::Device::get("cuda").value();
    check_scale(device, load(device));
    ASSERT_EQ(cuDevicePrimaryCtxReset(0), CUDA_SUCCESS);
  }
  cuCtxSetCurrent(nullptr);
}

TEST_F(RealCuda, TheDriverNeedsNoImageBytesAfterTheLoad) {
  std::ifstream file(std::getenv("TEST_PACK"), std::ios::binary);
  const std::string saved(std::istreambuf_iterator<char>(file), {});
  std::string memory(saved.size() + 64, 0);
  char* aligned = memory.data() + (0 - reinterpret_cast<uintptr_t>(memory.data())) % 64;
  saved.copy(aligned, saved.size());
  const auto in_memory = devbin::Pack::open_memory(aligned, saved.size()).value();
  const auto device = devbin::Device::get("cuda:0").value();
  const auto module = device.load(in_memory.handle(), "good").value();
  const auto image = devbin::select(in_memory.handle(), "good", device.info().model).value();
  const std::span<const std::byte> bytes = image.bytes().value();
  std::fill_n(const_cast<std::byte*>(bytes.data()), bytes.size(), std::byte{0xff});
  ASSERT_NE(std::string_view(aligned, saved.size()), saved);
  check_scale(device, module);
}

TEST_F(RealCuda, TheJitLogIsInTheError) {
  const auto rejected = devbin::Device::get("cuda:0").value().load(pack.handle(), "faulty");
  EXPECT_EQ(rejected.status(), DEVBIN_DRIVER_ERROR);
  EXPECT_THAT(rejected.message(), HasSubstr("CUDA_ERROR_INVALID_PTX"));
  EXPECT_THAT(rejected.message(), HasSubstr("no_such_instruction"));
}

TEST_F(RealCuda, ADownloadFollowsALaunchOnANonBlockingStream) {
  CUcontext context = new_context();
  {
    CUstream stream = nullptr;
    ASSERT_EQ(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    const auto device = devbin::Device::get("cuda").value();
    auto module = device.load(pack.handle(), "slow").value();
    const auto store = module.kernel<void(uint32_t*)>("store_late").value();
    const auto value = device.upload(std::vector<uint32_t>(1)).value();
    store({.stream = stream}, value.data()).value();
    ASSERT_EQ(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    ASSERT_EQ(cuStreamDestroy(stream), CUDA_SUCCESS);
    EXPECT_THAT(value.download().value(), ElementsAre(1));
    module.unload();
  }
  cuCtxDestroy(context);
}

TEST_F(RealCuda, PreloadLoadsKernelsUnderLazyLoading) {
  const auto device = devbin::Device::get("cuda:0").value();
  ASSERT_EQ(cuCtxSetCurrent(static_cast<CUcontext>(device.info().native)), CUDA_SUCCESS);
  const auto good = devbin::Pack::open_file(std::getenv("TEST_GOOD_PACK")).value();
  const auto kernel_is_loaded = [&] {
    auto* module = static_cast<CUmodule>(device.load(good.handle()).value().native());
    CUfunction function = nullptr;
    CUfunctionLoadingState state{};
    EXPECT_EQ(cuModuleEnumerateFunctions(&function, 1, module), CUDA_SUCCESS);
    EXPECT_EQ(cuFuncIsLoaded(&state, function), CUDA_SUCCESS);
    return state == CU_FUNCTION_LOADING_STATE_LOADED;
  };
  EXPECT_FALSE(kernel_is_loaded());
  device.preload(good.handle()).value();
  EXPECT_TRUE(kernel_is_loaded());
}

TEST_F(RealCuda, AKernelsFaultIsReportedAsSuchAndNotAsALostContext) {
  const auto device = devbin::Device::get("cuda:0").value();
  load(device).kernel<Scale>("scale").value()({}, nullptr, 1).value();
  EXPECT_THAT(device.wait().message(), HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_THAT(device.alloc<float>(1).message(), HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
}

}  // namespace

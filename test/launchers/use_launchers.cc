// Launches plain.c and templates.cu on TEST_DEVICE, through launchers and by C++ name.
#include <gmock/gmock.h>

#include <thread>

#include "kernels_launchers.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Launchers : public testing::Test {
 protected:
  void TearDown() override {
    device_.wait().value();
    devbin_pack_close(kernels_pack());
  }

  const devbin::Device device_ = devbin::Device::get(std::getenv("TEST_DEVICE")).value();
  const devbin::Buffer<float> x_ = device_.upload(std::vector<float>{1, 2}).value();
  const devbin::Buffer<float> y_ = device_.upload(std::vector<float>{10, 20}).value();
  const devbin::Buffer<int> n_ = device_.upload(std::vector<int>{5}).value();
};

TEST_F(Launchers, LaunchCKernelsWithScalarsAndStructs) {
  kernels::plain::saxpy(device_, {.block = 2}, 2, x_, y_.data(), y_.size()).value();
  kernels::plain::transform(device_, {.grid = 2}, y_, affine{0.5F, 1}, true).value();
  kernels::plain::nothing(device_, {}).value();
  kernels::plain::saxpy(device_, {.grid = 0}, 2.0, x_, y_, 2).value();
  EXPECT_THAT(y_.download().value(), ElementsAre(-7, -13));
}

TEST_F(Launchers, AnIntegerThatDoesNotFitLaunchesNothing) {
  const auto result = kernels::plain::saxpy(device_, {.block = 2}, 2, x_, y_, -1);
  EXPECT_EQ(result.status(), DEVBIN_INVALID_ARGUMENT);
  EXPECT_THAT(result.message(), HasSubstr("argument 4 is out of range for unsigned int"));
  EXPECT_THAT(y_.download().value(), ElementsAre(10, 20));
}

TEST_F(Launchers, ChooseAnInstanceOrAnOverloadAtCompileTime) {
  namespace ours = kernels::templates::lib;
  ours::scale<float, 2>(device_, {}, y_).value();
  EXPECT_THAT(y_.download().value(), ElementsAre(20, 20));
  ours::scale<int32_t, 3U>(device_, {}, n_).value();
  ours::update<lib::Mode::kAdd>(device_, {}, n_, 4).value();
  EXPECT_THAT(n_.download().value(), ElementsAre(19));
  ours::update<lib::Mode::kSet>(device_, {}, n_, 4).value();
  EXPECT_THAT(n_.download().value(), ElementsAre(4));
  ours::fill(device_, {}, n_).value();
  ours::fill(device_, {}, y_).value();
  EXPECT_THAT(n_.download().value(), ElementsAre(7));
  EXPECT_THAT(y_.download().value(), ElementsAre(0.5, 20));
}

TEST_F(Launchers, LoadAgainAfterAnUnloadAndServeSeveralDevicesAndThreads) {
  const auto host = devbin::Device::get("host").value();
  for (int round = 0; round < 2; ++round) {
    std::vector<float> on_host = {1};
    std::jthread other(
        [&] { kernels::templates::lib::scale<float, 2>(host, {}, on_host.data()).value(); });
    kernels::templates::lib::scale<float, 2>(device_, {}, y_).value();
    other.join();
    EXPECT_THAT(on_host, ElementsAre(2));
    device_.wait().value();
    device_.load(kernels_pack(), "templates").value().unload();
  }
  EXPECT_THAT(y_.download().value(), ElementsAre(40, 20));
}

TEST_F(Launchers, KernelsAndVariablesAreFoundByTheirCxxNames) {
  const auto module = device_.load(kernels_pack(), "templates").value();
  module.kernel<void(int*)>("lib::scale<int,3>").value()({}, n_.data()).value();
  EXPECT_THAT(n_.download().value(), ElementsAre(15));
  const auto ambiguous = module.kernel<void(int*)>("fill");
  EXPECT_EQ(ambiguous.status(), DEVBIN_INVALID_ARGUMENT);
  EXPECT_THAT(ambiguous.message(), HasSubstr("\n  lib::fill(float*)\n  lib::fill(int*)"));
  EXPECT_EQ(module.global("lib::table").value().size, 4 * sizeof(int));
  EXPECT_EQ(module.global("lib::tables").status(), DEVBIN_NOT_FOUND);
}

TEST_F(Launchers, AModuleDescribesItself) {
  const auto module = device_.load(kernels_pack(), "plain").value();
  const auto all = module.kernels().value();
  ASSERT_EQ(all.size(), 3);
  EXPECT_STREQ(all[1]->name, "saxpy");
  ASSERT_EQ(all[1]->param_count, 4);
  EXPECT_STREQ(all[1]->params[1]->name, "x");
  EXPECT_STREQ(all[1]->params[1]->type, "float const*");
  EXPECT_EQ(all[1]->params[1]->offset, 8);
  EXPECT_STREQ(module.attribute("kind"), "plain");
  EXPECT_EQ(module.attribute("other"), nullptr);
  devbin_kernel* kernel = nullptr;
  EXPECT_EQ(devbin_module_kernel_at(module.handle(), 3, &kernel), DEVBIN_INVALID_ARGUMENT);
}

TEST_F(Launchers, TheLastReferenceUnloadsAModuleThatNothingElseLoaded) {
  std::optional first = device_.acquire(kernels_pack(), "plain").value();
  std::optional second = device_.acquire(kernels_pack(), "plain").value();
  const devbin::Module module(first->handle());
  first.reset();
  EXPECT_NE(module.native(), nullptr);
  second.reset();
  EXPECT_EQ(module.native(), nullptr);

  first = device_.acquire(kernels_pack(), "plain").value();
  kernels::plain::nothing(device_, {}).value();
  first.reset();
  EXPECT_NE(module.native(), nullptr);

  // The launcher remembers the kernel that another holder loads again, and must still keep it.
  devbin::Module(module).unload();
  first = device_.acquire(kernels_pack(), "plain").value();
  module.kernel<void()>("nothing").value();
  kernels::plain::nothing(device_, {}).value();
  first.reset();
  EXPECT_NE(module.native(), nullptr);
}

}  // namespace

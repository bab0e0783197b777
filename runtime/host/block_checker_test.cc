#include "runtime/host/block_checker.h"

#include <devbin/kernel/host_abi.h>
#include <gmock/gmock.h>

#include "support/error.h"

namespace devbin {
namespace {

class BlockCheckerTest : public testing::Test {
 protected:
  BlockCheckerTest() { checker_.begin_block(); }

  /// The failure's message, or nothing.
  std::string touch(uint32_t thread, size_t offset, bool is_write) {
    try {
      checker_.access(thread, {&memory_[offset], 4, is_write, nullptr, nullptr});
      return "";
    } catch (const Failure& failure) {
      return failure.what();
    }
  }

  std::vector<char> memory_ = std::vector<char>(DEVBIN_HOST_SHARED_BYTES);
  BlockChecker checker_{
      {memory_, memory_.data()}, {.grid = {1, 1, 1}, .block = {64, 1, 1}, .shared_bytes = 16}, 32};
};

TEST_F(BlockCheckerTest, AWriteRacesWithAnotherThreadsEarlierRead) {
  touch(1, 0, false);
  touch(2, 0, false);
  EXPECT_THAT(touch(2, 2, true), testing::HasSubstr("that thread (1, 0, 0) reads"));
}

TEST_F(BlockCheckerTest, SynchronizingLanesOrdersOnlyThoseLanesAndTheirEarlierAccesses) {
  touch(1, 0, true);
  checker_.synchronize_lanes(0, 0b110);
  touch(1, 4, true);
  EXPECT_EQ(touch(2, 0, false), "");
  EXPECT_NE(touch(2, 4, false), "");
  EXPECT_NE(touch(3, 0, false), "");
  checker_.synchronize_lanes(0, 0b10100);
  EXPECT_EQ(touch(4, 0, false), "") << "lane 2 passes on what it has seen";
  checker_.synchronize_lanes(32, ~0U);
  EXPECT_NE(touch(34, 0, false), "");
}

TEST_F(BlockCheckerTest, AnAccessMustEndWithinDynamicSharedMemory) {
  EXPECT_EQ(touch(0, 12, false), "");
  EXPECT_THAT(touch(0, 13, false), testing::HasSubstr("at offset 13 of 16 bytes"));
}

}  // namespace
}  // namespace devbin

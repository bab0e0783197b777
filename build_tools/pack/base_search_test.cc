#include "build_tools/pack/base_search.h"

#include <gmock/gmock.h>

#include <random>

namespace devbin {
namespace {

constexpr uint32_t kMaxChainLength = 3;

std::vector<uint32_t> bases_for(const std::vector<BaseOptions>& streams) {
  std::vector<uint32_t> bases;
  for (const BaseChoice& choice : search_bases(streams, kMaxChainLength))
    bases.push_back(choice.base);
  return bases;
}

TEST(BaseSearch, TheBaseIsTheStreamThatSavesMost) {
  EXPECT_THAT(bases_for({{1000, 0, {{1, 100}}}, {1200, 0, {{0, 900}}}}),
              testing::ElementsAre(1, kNoBase));
}

TEST(BaseSearch, ABaseThatSavesLittleOrExceedsTheBudgetIsNotTaken) {
  const BaseOptions base{1000, 0};
  const uint64_t chain_cost = frame_load_cost(1000, 0) + frame_load_cost(100, 0);
  EXPECT_EQ(bases_for({base, {1000, 0, {{0, 100, chain_cost}}}})[1], 0);
  EXPECT_EQ(bases_for({base, {1000, 0, {{0, 100, chain_cost - 1}}}})[1], kNoBase);
  EXPECT_EQ(bases_for({base, {1000, 0, {{0, 995}}}})[1], kNoBase);
}

TEST(BaseSearch, EveryChainIsShortAndWithinItsBudget) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::vector<BaseOptions> streams(500);
  for (BaseOptions& stream : streams) {
    stream = {1000 + random() % 1000, random() % 10000};
    const uint64_t budget = 2500 + random() % 4000;
    for (int i = 0; i < 6; ++i) {
      stream.options.push_back({static_cast<uint32_t>(random() % 500), random() % 1000, budget});
    }
  }
  const std::vector<BaseChoice> choices = search_bases(streams, kMaxChainLength);
  std::array<size_t, kMaxChainLength + 1> chains_of_length{};
  for (uint32_t i = 0; i < streams.size(); ++i) {
    uint64_t cost = 0;
    size_t length = 0;
    for (uint32_t link = i; link != kNoBase; link = choices[link].base) {
      cost += frame_load_cost(choices[link].stored_size, streams[link].content_size);
      ASSERT_LE(++length, kMaxChainLength);
    }
    ++chains_of_length[length];
    EXPECT_EQ(cost, choices[i].load_cost);
    EXPECT_TRUE(length == 1 || cost <= streams[i].options[0].max_load_cost) << i;
  }
  EXPECT_LT(chains_of_length[1], 200);
  EXPECT_GT(chains_of_length[3], 50);
}

}  // namespace
}  // namespace devbin

#include "build_tools/embed/selection_table.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "support/text.h"

namespace devbin {
namespace {

using testing::ElementsAre;

std::vector<Candidate> candidates_of(const TargetMap& map, std::string_view targets) {
  std::vector<Candidate> candidates;
  for (const std::string_view name : split(targets, " "))
    candidates.push_back({std::string(name), map.rule(*map.find_target(name))});
  return candidates;
}

TEST(SelectionTable, HasRangesThatReachLaterSms) {
  const TargetMap map;
  EXPECT_THAT(tabulate_selection(map, candidates_of(map, "sm_80 sm_90 compute_80")),
              ElementsAre(SelectionRow{"sm_", 80, 87, 1, 0}, SelectionRow{"sm_", 88, 88, 1, 2},
                          SelectionRow{"sm_", 89, 89, 1, 0}, SelectionRow{"sm_", 90, 99, 1, 1},
                          SelectionRow{"sm_", 100, 9999, 1, 2}));
}

TEST(SelectionTable, SplitsADeviceByItsFeatures) {
  const TargetMap map;
  ASSERT_THAT(selection_features(map), ElementsAre("sramecc", "xnack"));
  std::vector<Candidate> candidates = candidates_of(map, "gfx90a gfx90a:xnack+");
  candidates[0].rule.excludes = "gfx90a:sramecc-";
  EXPECT_THAT(tabulate_selection(map, candidates),
              ElementsAre(SelectionRow{"gfx90a", 0, 0, 0b011'000'011, 0},
                          SelectionRow{"gfx90a", 0, 0, 0b000'111'000, 1}));
}

// The table probes only some numbers. This would notice a rule that depends on another.
TEST(SelectionTable, AgreesWithTheRuleBetweenTheProbedNumbers) {
  const TargetMap map;
  std::vector<Candidate> candidates = candidates_of(
      map, "sm_70 sm_86 sm_100f sm_101 sm_130 compute_75 compute_120f gfx11-generic gfx1199");
  candidates[5].rule.excludes = "sm_140..sm_150";
  const std::vector<SelectionRow> rows = tabulate_selection(map, candidates);
  for (const std::string stem : {"sm_", "gfx"}) {
    for (uint32_t number = 10; number < 1400; ++number) {
      std::vector<size_t> expected = rank_candidates(candidates, map.device(concat(stem, number)));
      expected.resize(std::min<size_t>(expected.size(), 1));
      std::vector<size_t> found;
      for (const SelectionRow& row : rows) {
        if (row.stem == stem && row.first <= number && number <= row.last)
          found.push_back(row.image);
      }
      EXPECT_EQ(found, expected) << stem << number;
    }
  }
}

}  // namespace
}  // namespace devbin

#include "build_tools/compile/cxx_layer.h"

#include <gmock/gmock.h>

namespace devbin {
namespace {

using testing::HasSubstr;

TEST(UncoveredConstructHint, NamesTheConstructInTheFirstErrorOrItsLine) {
  EXPECT_THAT(uncovered_construct_hint("k.cu:1:10: fatal error: mma.h: No such file\n"),
              HasSubstr("tensor cores"));
  EXPECT_THAT(uncovered_construct_hint("k.cu:4:3: error: expected expression\n  k<<<1, 1>>>();\n"),
              HasSubstr("host code"));
}

TEST(UncoveredConstructHint, IgnoresPathsWarningsAndLaterErrors) {
  EXPECT_EQ(uncovered_construct_hint("cub/k.cu:2: warning: tex2D is unused\n"
                                     "cub/k.cu:3: error: 'x' was not declared\n  x = 1;\n  ^\n"
                                     "cub/k.cu:9: error: 'cudaMalloc' was not declared\n"),
            "");
}

}  // namespace
}  // namespace devbin

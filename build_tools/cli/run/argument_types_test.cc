#include "build_tools/cli/run/argument_types.h"

#include <gmock/gmock.h>

namespace devbin {
namespace {

std::vector<std::string> notes_for(const char* type, const char* argument) {
  const KernelInfo kernel{.name = "_Z1k", .params = {{.type = type}}, .cxx_name = "k"};
  return type_mismatches(kernel, std::vector{parse_array(argument)});
}

TEST(ArgumentTypes, AMismatchNamesBothTypes) {
  EXPECT_THAT(
      notes_for("float", "u32=1"),
      testing::ElementsAre("kernel 'k': argument 1 is u32, but the parameter's type is 'float'"));
  EXPECT_EQ(notes_for("float const*", "i32[4]").size(), 1);
  EXPECT_EQ(notes_for("__half*", "bf16[4]").size(), 1);
  EXPECT_EQ(notes_for("unsigned long", "u64[4]").size(), 1);
  EXPECT_EQ(notes_for("double*", "f64=1").size(), 1);
}

TEST(ArgumentTypes, MatchingAndUnknownTypesGetNoNote) {
  const std::pair<const char*, const char*> cases[] = {{"unsigned int", "u32=1"},
                                                       {"float const*", "f32[4]"},
                                                       {"__nv_bfloat16*", "bf16[4]"},
                                                       {"void*", "f32[4]"},
                                                       {"float*", "u64=0"},
                                                       {"lib::Pair", "u64=1"},
                                                       {"", "f32=1"}};
  for (const auto& [type, argument] : cases)
    EXPECT_THAT(notes_for(type, argument), testing::IsEmpty()) << type;
}

}  // namespace
}  // namespace devbin

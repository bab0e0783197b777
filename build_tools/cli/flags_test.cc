#include "build_tools/cli/flags.h"

#include <gmock/gmock.h>

#include "support/error.h"
#include "support/process.h"

namespace devbin {
namespace {

/// The values that `line` sets, or its error.
std::string parse_example_flags(std::string_view line) {
  std::string output, mode;
  std::vector<std::string> files, macros;
  bool verbose = false;
  Flags flags;
  flags.option("files", files, "", {});
  flags.option("-o,--output", output, "", {});
  flags.option("--mode", mode, "", {.choices = {"fast", "best"}});
  flags.option("-D", macros, "", {});
  flags.flag("-v,--verbose", verbose, "");
  try {
    if (!flags.parse(split_words(line), "x")) return "help";
  } catch (const Failure& failure) {
    return failure.what();
  }
  return concat(join(files, ","), '|', output, '|', mode, '|', join(macros, ","), '|', verbose);
}

TEST(Flags, AcceptEverySpellingOfAValue) {
  EXPECT_EQ(parse_example_flags("a --output=o b -DX -D Y --mode BEST"), "a,b|o|best|X,Y|0");
  EXPECT_EQ(parse_example_flags("-vo -v -D [a,b] -D {} -D '' -D --help"),
            "|-v||[a,b],{},,--help|1");
  EXPECT_EQ(parse_example_flags("- -1 -v --verbose=false -- -v --"), "-,-1,-v,--||||0");
  EXPECT_EQ(parse_example_flags("--output= o"), "|o|||0");
}

TEST(Flags, RejectMistakesUnlessHelpIsRequested) {
  using testing::StartsWith;
  EXPECT_THAT(parse_example_flags("--out o"), StartsWith("unexpected argument '--out'"));
  EXPECT_THAT(parse_example_flags("-x"), StartsWith("unexpected argument '-x'"));
  EXPECT_THAT(parse_example_flags("-o a -o a"), StartsWith("--output can be given only once"));
  EXPECT_THAT(parse_example_flags("-D"), StartsWith("-D needs a value"));
  EXPECT_THAT(parse_example_flags("--mode slow"), StartsWith("--mode takes one of {fast,best}"));
  EXPECT_THAT(parse_example_flags("--verbose=maybe"), StartsWith("--verbose takes true or false"));
  EXPECT_EQ(parse_example_flags("--out -vh"), "help");
}

}  // namespace
}  // namespace devbin

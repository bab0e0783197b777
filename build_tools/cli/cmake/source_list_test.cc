#include "build_tools/cli/cmake/call.h"

#include <gmock/gmock.h>

#include "support/error.h"

namespace devbin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(SourceList, ReadsAListAsPeopleSaveIt) {
  for (const char* text : {
           R"(S = ["a.c", "sub/ü b.c"])",
           "# X = [\"no.c\"]\r\nS = [\r\n  'a.c',  # ],\r\n  \"sub/ü b.c\",\r\n]\r\n",
           "\"\"\"Doc.\n\nX = [\"no.c\"]\n\"\"\"\nload(\":x.bzl\", y = \"z\")\nVERSION = \"1\"\n"
           "S = \\\n  [\"a.c\", \"sub/ü b.c\"]\ndef f():\n    X = [\"no.c\"]\n    return X\n",
       }) {
    EXPECT_THAT(parse_source_list(text), ElementsAre("a.c", "sub/ü b.c")) << text;
  }
}

TEST(SourceList, PicksOneOfSeveralByName) {
  constexpr std::string_view kText = "A = [\"a.c\"]\nB = [\"b#.c\"]\nALL = A + B\n";
  EXPECT_THAT(parse_source_list(kText, "B"), ElementsAre("b#.c"));
  EXPECT_THAT([&] { parse_source_list(kText); }, ThrowsMessage<Failure>(HasSubstr("A, ALL, B")));
  EXPECT_THAT([&] { parse_source_list(kText, "C"); },
              ThrowsMessage<Failure>(HasSubstr("no list C")));
}

TEST(SourceList, RejectsAllButALiteralListOfPathsBelowItsDirectory) {
  const std::pair<const char*, const char*> faults[] = {
      {"", "no literal list"},
      {"\nS = []", "line 2: the list S is empty"},
      {R"(S = glob(["*.c"]))", "because of 'glob'"},
      {R"(S = ["a.c"] + MORE)", "because of '+'"},
      {R"(S = ["a.c" "b.c"])", "because of 'b.c'"},
      {R"(S = [x for x in Y])", "because of 'x'"},
      {"S = [\"a.c\"]\nS += [\"b.c\"]", "line 2: S is not a literal list"},
      {"S = [\"a.c\"]\nS.append(\"b.c\")", "line 2: S is not a literal list"},
      {R"(S = ["a.c",)", "never closed"},
      {"S = [\"a.c\n]", "line 1: a string is never closed"},
      {"S = [\"a.c\\", "a string is never closed"},
      {R"(S = ["/a.c"])", "absolute"},
      {R"(S = ["x/../../a.c"])", "'..'"},
      {R"(S = ["x\\a.c"])", "not a plain path"},
      {R"(S = ["a.c", "a.c"])", "listed twice"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { parse_source_list(fault.first); },
                ThrowsMessage<Failure>(HasSubstr(fault.second)))
        << fault.first;
  }
}

}  // namespace
}  // namespace devbin

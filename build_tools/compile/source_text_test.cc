#include "build_tools/compile/source_text.h"

#include <gmock/gmock.h>

namespace devbin {
namespace {

using Kind = IncludeMention::Kind;

TEST(ScanIncludes, FindsEachKindOfReference) {
  const std::vector<IncludeMention> expected = {{Kind::kInclude, "a b.h", false},
                                                {Kind::kInclude, "sys/c.h", true},
                                                {Kind::kHasInclude, "d.h", true},
                                                {Kind::kAssembler, "e.inc", false},
                                                {Kind::kAssembler, "f.bin", false}};
  EXPECT_EQ(scan_includes("#include \"a b.h\"\r\n #  include<sys/c.h>\n"
                          "#if __has_include ( <d.h> )\n.include \"e.inc\"\n"
                          R"(asm(".incbin \"f.bin\"");)"),
            expected);
}

TEST(ScanIncludes, SkipsWhatNamesNoFile) {
  EXPECT_THAT(scan_includes("include \"a\"\n#include NAME\nx.increase(\"b\")\n#include \"\"\n"
                            "#include \"open\n#include"),
              testing::IsEmpty());
}

TEST(ScanPythonImports, FindsEachWordThatMayBeAModule) {
  EXPECT_THAT(scan_python_imports("import a.b as c\r\nx = 1  # import no\ntry: from .d import (\n"
                                  "  e,\n  f)\nimportant = 2\nfrom g import *"),
              testing::ElementsAre("a", "b", "c", "d", "e", "f", "g"));
}

}  // namespace
}  // namespace devbin

// The search for clang, among scripts that only print a version and a list of processors.
#include "build_tools/compile/llvm/clang.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "support/text.h"

namespace devbin {
namespace {

class ClangSearchTest : public testing::Test {
 protected:
  void install(const std::string& name, const std::string& script) {
    write_file(root_.path() / name, "#!/bin/sh\n" + script);
    fs::permissions(root_.path() / name, fs::perms::owner_all);
  }

  void install_clang(const std::string& name, int version, const std::string& processor) {
    install(name, concat("printf 'clang version ", version, ".1.0\\n\\t", processor, "\\n'"));
  }

  ClangSearch find(const std::string& processor, ToolchainOptions options,
                   const std::vector<std::string>& tools = {}) {
    options.work_directory = root_.path() / "work";
    Toolchains toolchains(map_, options);
    return find_clang(toolchains, "amdgcn-amd-amdhsa", processor, tools);
  }

  const TargetMap map_;
  const TemporaryDirectory root_;
};

TEST_F(ClangSearchTest, TakesTheFirstOnPathThatKnowsTheProcessor) {
  install_clang("clang", 18, "new1");
  install_clang("clang-21", 21, "new2");
  install_clang("clang-20", 20, "new1");
  setenv("PATH", root_.path().c_str(), 1);
  EXPECT_EQ(find("new1", {}).found.value().major, 20);
  EXPECT_EQ(find("new2", {}).found.value().major, 21);
}

TEST_F(ClangSearchTest, NeverLooksPastANamedDirectory) {
  install_clang("clang", 21, "new1");
  install("ld.lld", "echo LLD 20.1.0");
  const ToolchainOptions options{.llvm_tools = root_.path()};
  EXPECT_EQ(find("gfx90a", options).reason, "clang 21.1.0 does not know gfx90a");
  EXPECT_THAT(find("new1", options, {"ld.lld"}).reason, testing::HasSubstr("has no ld.lld"));
}

}  // namespace
}  // namespace devbin

#include "build_tools/compile/llvm/ir_link.h"

#include <gmock/gmock.h>

namespace devbin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(IrLink, RenamesAStaticKernelAndItsComdatButNotText) {
  const std::string text =
      "$\"a b\" = comdat any\n@s = private constant [2 x i8] c\"@k\"\n"
      "define amdgpu_kernel void @\"a b\"() comdat {\n  ret void ; @\"a b\"\n}\n";
  std::vector<IrFile> files = {{"a", text, true}, {"b", text, true}};
  EXPECT_THAT(separate_ir_files(files, false), ElementsAre(HasSubstr("is in both a and b")));
  EXPECT_EQ(files[1].text,
            "$\"a b$file1\" = comdat any\n@s = private constant [2 x i8] c\"@k\"\n"
            "define amdgpu_kernel void @\"a b$file1\"() comdat {\n  ret void ; @\"a b\"\n}\n");
}

TEST(IrLink, ComparesTheAttributesOfTemplateKernels) {
  const auto notes = [](const std::string& group, const std::string& bound) {
    const auto file = [](const std::string& number, const std::string& value) {
      return "define protected amdgpu_kernel void @k() #" + number + " comdat {\n  ret void\n}\n" +
             "attributes #" + number + " = { \"bound\"=\"" + value + "\" }\n";
    };
    std::vector<IrFile> files = {{"a", file("0", "64"), true}, {"b", file(group, bound), true}};
    return separate_ir_files(files, false);
  };
  EXPECT_THAT(notes("5", "64"), IsEmpty());
  EXPECT_THAT(notes("0", "128"), ElementsAre(HasSubstr("'k' is in both")));
}

TEST(IrLink, LeavesConstantsWithAValueToTheOptimizer) {
  const std::string text =
      "@_ZL1c = internal addrspace(4) constant [1 x i32] [i32 3], align 4\n"
      "@_ZZ1fvE1n = internal addrspace(1) global i32 0, align 4\n";
  EXPECT_EQ(keep_static_variables(text), text);
}

}  // namespace
}  // namespace devbin

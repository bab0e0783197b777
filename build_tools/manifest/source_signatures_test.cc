#include "build_tools/manifest/source_signatures.h"

#include <gmock/gmock.h>

namespace devbin {
namespace {

/// The types and names that `text` gives to a kernel k whose parameters have these sizes.
std::string signature_in(const std::string& text, const std::vector<uint32_t>& sizes,
                         const std::vector<std::string>& flags = {}) {
  ImageKernel kernel{{"k"}};
  for (const uint32_t size : sizes) kernel.info.params.push_back({0, size});
  add_signatures_from_text({text}, flags, {&kernel, 1});
  std::vector<std::string> params;
  params.reserve(sizes.size());
  for (const Param& param : kernel.info.params) params.push_back(param.type + ':' + param.name);
  return join(params, ", ");
}

TEST(SourceSignatures, ReadsParametersAsPeopleWriteThem) {
  EXPECT_EQ(signature_in("DEVBIN_KERNEL void k(const float a, const float* restrict x,\r\n"
                         "  /* out */ uint32_t y[], unsigned n, long long, struct s* p) {}",
                         {4, 8, 8, 4, 8, 8}),
            "float:a, float const*:x, unsigned int*:y, unsigned int:n, long long:, struct s*:p");
  EXPECT_EQ(
      signature_in("extern \"C\" { __global__ void __launch_bounds__(128) k(\n"
                   "const __grid_constant__ CUtensorMap m, lib::P<1, 2> p, std::size_t n = 1); }",
                   {128, 4, 8}),
      "CUtensorMap:m, lib::P<1, 2>:p, unsigned long:n");
}

TEST(SourceSignatures, FollowsAliasesAndMacros) {
  EXPECT_EQ(signature_in("typedef float real; typedef real* row; using index = int64_t;\n"
                         "typedef struct { float a; } pair;\n#define IN const \\\n T*\n"
                         "void k(const row a, IN b, index c, pair d, const real* e) {}",
                         {8, 8, 8, 4, 8}, {"-DT=short"}),
            "float*:a, short const*:b, long:c, pair:d, float const*:e");
}

TEST(SourceSignatures, GivesNoTypeUnlessItIsSure) {
  const std::string two = "#if X\ntypedef float real;\n#else\ntypedef double real;\n#endif\n";
  EXPECT_EQ(signature_in(two + "void k(real a, real* b) {}", {8, 8}), "double:a, :b");
  EXPECT_EQ(signature_in("#if X\nvoid k(int a) {}\n#else\nvoid k(float a) {}\n#endif", {4}), ":a");
  EXPECT_EQ(signature_in("void k(\n#if X\nint\n#else\nfloat\n#endif\na) {}", {4}), ":");
  EXPECT_EQ(signature_in("#define P(t) t*\nvoid k(P(float) a) {}", {8}), ":a");
  EXPECT_EQ(signature_in("typedef float v[4]; void k(v a, void (*f)(int)) {}", {8, 8}), ":a, :");
  EXPECT_EQ(signature_in("namespace n { void k(T a) {} } void f() { k(x); }", {4}), ":");
  EXPECT_EQ(signature_in("void k(double a) {} void k(int a, int b) {}", {4}), ":");
  EXPECT_EQ(signature_in("void k(", {4}), ":");
  EXPECT_EQ(signature_in("#if X\nvoid k(int a) {\n#else\nvoid k(float a) {\n#endif\n}", {4}), ":a");
  EXPECT_EQ(signature_in("#if X\n#define float double\n#endif\nvoid k(float* a) {}", {8}), ":a");
  EXPECT_EQ(signature_in("#if X\ntypedef short half;\n#endif\nvoid k(half a) {}", {2}), ":a");
  EXPECT_EQ(signature_in("int i;\n#ifndef T\n#define T float\n#endif\nvoid k(T a) {}", {4}), ":a");
  EXPECT_EQ(signature_in("#ifndef T\n#define T float\n#endif\nvoid k(T a) {}", {4}), ":a");
}

TEST(SourceSignatures, KeepsTheNamesThatOnlyACompilerCanResolve) {
  EXPECT_EQ(signature_in("#ifndef K_H\n#define K_H\ntypedef float real;\n#endif\n"
                         "struct P { int a; }; template <class T> using Ptr = T*;\n"
                         "void k(real a, P p, Ptr<float> q, cuda::std::size_t n) {}",
                         {4, 4, 8, 8}),
            "float:a, struct P:p, Ptr<float>:q, unsigned long:n");
}

TEST(SourceSignatures, GivesUpOnMacrosWithTooManyReadings) {
  std::string text;
  for (int i = 0; i < 6 * 24; ++i) {
    text += concat("#define M", i / 24, " M", i / 24 + 1, " E", i, "\n#define E", i, '\n');
  }
  EXPECT_EQ(signature_in(text + "void k(M0 a) {}", {4}), ":a");
}

}  // namespace
}  // namespace devbin

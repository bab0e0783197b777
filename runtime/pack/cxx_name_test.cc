#include "runtime/pack/cxx_name.h"

#include <gmock/gmock.h>

#include "runtime/name_lookup.h"
#include "support/error.h"

namespace devbin {
namespace {

TEST(CxxName, SpellingsOfOneNameHaveOneKey) {
  const std::pair<const char*, const char*> kSame[] = {
      {"lib::gemm<__half, 128>", " ::lib :: gemm< half,128u >"},
      {"k<float const*>", "k<const float * __restrict__>"},
      {"k<unsigned int, unsigned long>", "k<unsigned, std::size_t>"},
      {"k<unsigned long long>", "k<long long unsigned int>"},
      {"k<A<int> const*>", "k<const struct A<int32_t>*>"},
      {"k<(lib::Mode)1, true, 16ul, (char)-3>", "k<1, true, 0x10, -3>"},
      {"k<(anonymous namespace)::Tag>", "k<Tag>"},
      {"k<&op, unsigned int, int, unsigned long>", "k<op, uint, cuda::std::int32_t, ::size_t>"},
      {"k<__nv_bfloat16>", "k<__hip_bfloat16>"}};
  for (const auto& [stored, typed] : kSame) EXPECT_EQ(cxx_key(stored), cxx_key(typed));

  const std::pair<const char*, const char*> kDifferent[] = {
      {"k<char>", "k<signed char>"},      {"k<long>", "k<long long>"},
      {"k<int const*>", "k<int* const>"}, {"k<1>", "k<-1>"},
      {"k<1, 28>", "k<12, 8>"},           {"k<my::size_t>", "k<size_t>"}};
  for (const auto& [first, second] : kDifferent) EXPECT_NE(cxx_key(first), cxx_key(second));
}

KernelTable table_of_named_kernels() {
  const auto kernel = [](const char* symbol, const char* name, const char* type) {
    return KernelInfo{
        .name = symbol, .params = {{0, 8, "", type}}, .args_size = 8, .cxx_name = name};
  };
  const std::vector kernels = {kernel("_ZN3lib4gemm_a", "lib::gemm<float, 64>", "float*"),
                               kernel("_ZN3lib4gemm_b", "lib::gemm<float, 128>", "float*"),
                               kernel("_ZN3lib4only", "lib::v2::only<int>", "int*"),
                               kernel("_Z4fillPf", "fill", "float*"),
                               kernel("_Z4fillPi", "fill", "int*"),
                               kernel("_ZN1a4copy", "a::copy", "int*"),
                               kernel("copy", "", "int*")};
  const std::vector<VariableInfo> variables = {{"_ZN1a1tE", "a::t"}, {"_ZN1b1tE", "b::t"}};
  return {encode_kernel_table(kernels, 2, variables), 2};
}

std::string symbol_or_message(std::string_view name) {
  const KernelTable table = table_of_named_kernels();
  try {
    return std::string(table.name(find_kernel(table, name, "m", "sm_90")));
  } catch (const Failure& failure) {
    return failure.what();
  }
}

TEST(NameLookup, TakesTheClosestMatchIfThereIsOnlyOne) {
  EXPECT_EQ(symbol_or_message("lib::gemm<float,128>"), "_ZN3lib4gemm_b");
  EXPECT_EQ(symbol_or_message("gemm<float, 64>"), "_ZN3lib4gemm_a");
  EXPECT_EQ(symbol_or_message("only"), "_ZN3lib4only");
  EXPECT_EQ(symbol_or_message("lib::only<int>"), "_ZN3lib4only");
  EXPECT_EQ(symbol_or_message("fill(int32_t *)"), "_Z4fillPi");
  EXPECT_EQ(symbol_or_message("_Z4fillPf"), "_Z4fillPf");
  EXPECT_EQ(symbol_or_message("copy"), "copy");
  EXPECT_EQ(symbol_or_message("a::copy"), "_ZN1a4copy");
  EXPECT_EQ(find_variable_symbol(table_of_named_kernels(), "b::t", "m"), "_ZN1b1tE");
}

TEST(NameLookup, ListsTheCandidatesOfAnAmbiguousOrMissingName) {
  using testing::HasSubstr;
  EXPECT_EQ(symbol_or_message("fill"),
            "the name 'fill' is ambiguous in module 'm'; write one of these:\n"
            "  fill(float*)\n  fill(int*)");
  EXPECT_THAT(symbol_or_message("gemm"), HasSubstr("ambiguous"));
  EXPECT_THAT(symbol_or_message("lib::gemm<float, 32>"),
              HasSubstr("for sm_90; it has:\n  lib::gemm<float, 128>(float*)\n"));
  EXPECT_THAT(symbol_or_message("::only<int>"), HasSubstr("has no kernel"));
  EXPECT_THAT(symbol_or_message("ib::only<int>"), HasSubstr("has no kernel"));
  EXPECT_THAT(symbol_or_message("fil"), HasSubstr("closest is 'fill'"));
  EXPECT_THAT(symbol_or_message(""), HasSubstr("has no kernel ''"));
  EXPECT_THROW(find_variable_symbol(table_of_named_kernels(), "t", "m"), Failure);
}

}  // namespace
}  // namespace devbin

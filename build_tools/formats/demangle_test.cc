// The symbols are from nvcc 13.0 and clang 22.
#include "build_tools/formats/demangle.h"

#include <gmock/gmock.h>

namespace devbin {
namespace {

std::string demangled_signature(std::string_view symbol) {
  const std::optional<Demangled> result = demangle(symbol);
  return result ? concat(result->name, '|', join(result->param_types, "|")) : "none";
}

TEST(Demangle, GivesOneNameWhateverTheCompilerAndTheFile) {
  for (const char* symbol :
       {"_Z2stPf", "_ZL2stPf", "_ZL2stPf.static.1a2b", "_Z2stPf$file1", "_ZN12_GLOBAL__N_12stEPf",
        "_ZN36_GLOBAL__N__d233d020_4_k_cu_e74495372stEPf",
        "__nv_static_25__d233d020_4_k_cu_e7449537__Z2stPf"}) {
    EXPECT_EQ(demangled_signature(symbol), "st|float*") << symbol;
  }
  EXPECT_EQ(demangled_signature("__nv_static_25__d233d020_4_k_cu_e7449537_sv"), "sv|");
  EXPECT_EQ(demangled_signature("_ZN34_INTERNAL_d233d020_4_k_cu_e744953736_GLOBAL__N__d233d020_4_"
                                "k_cu_e74495372avE"),
            "av|");
}

TEST(Demangle, SeparatesTheNameFromTheParameters) {
  EXPECT_EQ(demangled_signature(
                "_ZN3lib4gemmI6__halfLi128EEEvPKT_P15HIP_vector_typeIjLj4EEDF16_7__half2"),
            "lib::gemm<__half, 128>|__half const*|uint4*|_Float16|__half2");
  EXPECT_EQ(demangled_signature("_ZN3lib2dkINS_1GIfEEEEvNT_6ParamsE"),
            "lib::dk<lib::G<float>>|lib::G<float>::Params");
  EXPECT_EQ(demangled_signature("_Z2clPfPFviiEPA4_ib"),
            "cl|float*|void (*)(int, int)|int (*) [4]|bool");
  for (const char* symbol : {"_Z3binIXadL_ZL6op_addffEEfEvPT0_",
                             "_Z3binIXadL_ZN20_INTERNAL_2e_0_h_cu36op_addEffEEfEvPT0_"}) {
    EXPECT_EQ(demangled_signature(symbol), "bin<&op_add, float>|float*");
  }
  EXPECT_THAT(demangled_signature("_Z2cpIfEvPT_NSt11conditionalIXgtstS0_Li2EEfiE4typeE"),
              testing::StartsWith("cp<float>|float*|std::conditional<"));
  EXPECT_EQ(demangled_signature("_Z4nonev"), "none|");
  for (const char* symbol : {"saxpy", "i", "_Z", "_Zxyz", "x$file0", "__nv_static_99_x"}) {
    EXPECT_EQ(demangled_signature(symbol), "none") << symbol;
  }
}

}  // namespace
}  // namespace devbin

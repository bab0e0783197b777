// The C++ names and parameter types that symbols encode.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/formats/image.h"

namespace devbin {

struct Demangled {
  std::string name;  ///< "lib::gemm<__half, 128>", the same from nvcc and from clang.
  std::vector<std::string> param_types;
};

/// Nothing for a symbol that is a plain name, or that the C++ library cannot demangle.
std::optional<Demangled> demangle(std::string_view symbol);

/// For messages: the C++ name, or else the symbol.
std::string name_of_symbol(std::string_view symbol);

/// Fills in the C++ names and types of the image's kernels and variables. Variables whose symbol is
/// their name are dropped.
void add_cxx_names(DeviceImage& image);

/// Splits "a, b<c, d>" at the commas outside any brackets.
std::vector<std::string> split_cxx_list(std::string_view list);

/// Where the group that `text` ends with begins, such as its template arguments; else its size.
size_t start_of_final_group(std::string_view text);

}  // namespace devbin

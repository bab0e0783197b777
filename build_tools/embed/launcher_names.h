// How a generated launcher spells names and types, so that a host compiler accepts them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace devbin {

/// One identifier: "lib::gemm<__half, 128>" gives "lib_gemm_half_128". A keyword gets a '_'.
std::string flat_identifier(std::string_view text);

/// A type or a template argument for use inside the launchers' namespace: "lib::P const*" gives
/// "::lib::P const*". Nothing if host code cannot name it, as with a lambda or a device function.
std::optional<std::string> spell_for_cxx(std::string_view type);

/// Nothing if C cannot name it. A mangled name does not tell whether a struct has a tag or a
/// typedef, so with `is_mangled` only built-in types are spelled.
std::optional<std::string> spell_for_c(std::string_view type, bool is_mangled);

struct CxxFunctionName {
  std::vector<std::string> namespaces;
  std::string identifier;
  /// For a template's instance: "template <typename T0, auto T1> requires(...)".
  std::string template_head;
};

/// Nothing if host code cannot name one of its template arguments.
std::optional<CxxFunctionName> split_function_name(std::string_view name);

}  // namespace devbin

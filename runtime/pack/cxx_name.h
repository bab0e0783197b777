// C++ names and types as text. The tool demangles symbols; this only evens out the ways in which
// people and compilers spell the same thing.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/pack/kernel_table.h"

namespace devbin {

/// Words, numbers, "::" and single characters, in a demangler's order and with its names for the
/// built-in types: "const uint32_t *" gives {"unsigned", "int", "const", "*"}.
std::vector<std::string> cxx_tokens(std::string_view text);
std::string join_cxx_tokens(std::span<const std::string> tokens);

/// Equal for the spellings of one name or type, on any vendor. It is not valid C++.
std::string cxx_key(std::string_view text);

/// "lib::scale<float>(float*, int)". A parameter of unknown type is shown as its size.
std::string kernel_signature(const KernelInfo& kernel);

/// Equal for one kernel in the images of all vendors, whose symbols differ.
std::string kernel_identity(const KernelInfo& kernel);

/// How closely `typed` matches a declaration; a later value is closer.
enum class NameMatch { kNone, kWithoutTemplateArguments, kWithoutNamespace, kExact };

/// A name as a person types it, with or without a list of parameters. After a leading "::", it
/// must be complete.
class TypedName {
 public:
  explicit TypedName(std::string_view text);

  /// The last identifier before any template arguments: a cheap test before match().
  std::string_view identifier() const { return identifier_; }
  /// `params` is null for a variable.
  NameMatch match(std::string_view name, const std::vector<Param>* params) const;

 private:
  bool is_complete_;
  std::string name_;
  std::string params_;  ///< With its parentheses; empty if none were typed.
  std::string identifier_;
};

}  // namespace devbin

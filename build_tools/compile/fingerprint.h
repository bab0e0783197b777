// Compares definitions from different PTX or LLVM IR files, ignoring the names that compilers
// number per file.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace devbin {

/// One file's definitions, as tokens, by name. A name with no tokens is a label or the like.
using DefinitionTokens = std::map<std::string_view, std::vector<std::string_view>>;

/// The tokens of `name` and of every definition that it reaches, with defined names replaced by
/// their order of appearance. Equal fingerprints mean equal code.
std::string fingerprint(const DefinitionTokens& definitions, std::string_view name);

/// The note for a kernel or variable that two files define, and that is renamed in both.
std::string kept_apart_note(std::string_view name, std::string_view first_file,
                            std::string_view second_file);

}  // namespace devbin

// Reads C, PTX and LLVM IR as text, without a compiler: equal definitions, and the files
// and macros that a source mentions.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/tokens.h"

namespace devbin {

/// One file's definitions, as tokens, by name. A name with no tokens is a label or the like.
using DefinitionTokens = std::map<std::string_view, std::vector<std::string_view>>;

/// For comparing definitions from different files, whose compilers number names per file.
/// The tokens of `name` and of every definition that it reaches, with defined names replaced by
/// their order of appearance. Equal fingerprints mean equal code.
std::string fingerprint(const DefinitionTokens& definitions, std::string_view name);

/// The note for a kernel or variable that two files define, and that is renamed in both.
std::string kept_apart_note(std::string_view name, std::string_view first_file,
                            std::string_view second_file);

struct IncludeMention {
  enum class Kind {
    kInclude,     ///< #include
    kHasInclude,  ///< __has_include
    kAssembler,   ///< .include or .incbin, also inside an asm string
  };

  Kind kind;
  std::string name;
  bool is_angled = false;

  bool operator==(const IncludeMention&) const = default;
};

/// A depfile lists only the headers that were found, and omits what the assembler reads.
/// This does not run the preprocessor: comments and disabled code count too, and a name that comes
/// from a macro is not found.
std::vector<IncludeMention> scan_includes(std::string_view text);

/// The words in Python's import statements. Each may name a module, also one that was not found.
std::vector<std::string_view> scan_python_imports(std::string_view text);

/// Whether the text may use DEVBIN_TARGET or a DEVBIN_TARGET_* macro, also by pasting tokens.
bool mentions_target_macro(std::string_view text);

}  // namespace devbin

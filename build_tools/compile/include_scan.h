// Finds the files that a source refers to. A depfile lists only the headers that were found, and
// leaves out what the assembler reads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace devbin {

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

/// It does not run the preprocessor: comments and disabled code count too, and a name that comes
/// from a macro is not found.
std::vector<IncludeMention> scan_includes(std::string_view text);

/// Whether the text may use DEVBIN_TARGET or a DEVBIN_TARGET_* macro, also by pasting tokens.
bool mentions_target_macro(std::string_view text);

}  // namespace devbin

// Files that people take for images, and what to tell them.
#pragma once

#include <string_view>

namespace devbin {

inline constexpr std::string_view kLfsPointerMagic = "version https://git-lfs";

/// The name of the intermediate code in `bytes` ("LLVM bitcode"); empty if they hold none.
std::string_view intermediate_code_name(std::string_view bytes);

/// Throws kBadInput, saying what `bytes` are, if that can be told, and the fix.
[[noreturn]] void fail_unrecognized(std::string_view bytes);

}  // namespace devbin

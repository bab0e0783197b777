// Edits LLVM IR, as clang prints it, so that LLVM's linker cannot change one file's kernels because
// of another file. The linker merges symbols by name and keeps whichever comes first.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace devbin {

struct IrFile {
  std::string name;  ///< For messages.
  std::string text;
  bool is_hip = false;
};

/// For unoptimized IR from HIP. clang treats a static device variable that no host code names as
/// private, and folds its initial value into the kernels. This keeps such variables, so that the
/// host can set them. separate_ir_files() must follow, after optimization.
std::string keep_static_variables(std::string_view text);

/// Renames the symbols that must stay apart, and returns notes about those that the host can then
/// no longer look up. Unless the code is `relocatable`, each HIP file is a program of its own.
std::vector<std::string> separate_ir_files(std::span<IrFile> files, bool relocatable);

/// Whether the file defines a symbol with this prefix that other files can use.
bool defines_symbol_with_prefix(std::string_view text, std::string_view prefix);

}  // namespace devbin

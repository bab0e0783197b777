// The arguments of one devbin_add_kernels() or devbin_add_module(). docs/cmake.md lists them.
#pragma once

#include "build_tools/module/module_spec.h"

#include <string>
#include <string_view>
#include <vector>

namespace devbin {

struct CMakeArgs {
  /// The values of the keywords that are not build settings: COMPRESS, TARGETS, MODE and so on.
  std::map<std::string, std::vector<std::string>, std::less<>> values;
  bool has_module = false;
  ModuleSpec spec;
  std::vector<fs::path> source_lists;
  /// Generator expressions for files that must exist before an image is built.
  std::vector<std::string> unevaluated_dependencies;
  std::vector<std::string> warnings;

  /// A keyword's values, separated by spaces.
  std::string text(std::string_view keyword) const;
};

struct CallStage {
  bool is_library = false;    ///< devbin_add_kernels(), which also takes the library's keywords.
  bool is_evaluated = false;  ///< CMake has replaced the generator expressions.
};

/// `text` has a unit separator after each argument. Paths are relative to the working directory.
CMakeArgs parse_call(std::string_view text, CallStage stage);

/// If generator expressions hide all sources of a section, a placeholder source takes their place.
/// Its extension tells which compiler they need.
bool is_placeholder_source(const fs::path& source);

/// The non-empty items of a CMake list.
std::vector<std::string> split_cmake_list(std::string_view list);

/// For SOURCE_LIST, a literal list in a .bzl file that a project shares with its Bazel build.
/// The paths in the list `name`, or in the file's only list where `name` is empty. Each is
/// relative, and stays below the file's directory. Throws kBadInput with the line and the cause.
std::vector<std::string> parse_source_list(std::string_view text, std::string_view name = "");

}  // namespace devbin

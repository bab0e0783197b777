// What a compiler read to build one image, as it was when it was read. The build cache, the depfile
// and the manifest all come from this one record.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace devbin {

/// The hash of a file that changed while the compiler was running. No content matches it.
inline constexpr std::string_view kChangedWhileRead = "changed during the build";

/// A source or a header. A relative `path` is a file that does not move with the project, such as a
/// generated header: it is found by that name among the sources or the include directories.
struct RecordedFile {
  fs::path path;
  std::string hash;
};

using Environment = std::map<std::string, std::string>;

/// Absolute paths are logical: see logical_path().
struct InputSet {
  std::vector<RecordedFile> sources;
  std::vector<RecordedFile> headers;  ///< Every other file of the project that was read.
  std::vector<fs::path> include_directories;
  /// Names that the project's files include and the project does not provide: system headers, and
  /// headers that __has_include did not find. A name that was in angle brackets keeps them. For
  /// Python, these are the files that its imports could find.
  std::vector<std::string> outside_includes;
  std::vector<fs::path> shadowing_headers;  ///< Those that existed already, and were not read.
  Environment environment;                  ///< The variables that changed the compiler's options.

  /// The sources, then the headers.
  std::vector<RecordedFile> files() const;
};

/// The files that were not read, and that an #include could find in place of one that was: they
/// have its name, and are in an earlier include directory or beside any input. A new one may change
/// the compiler's output although no input changed. The result is sorted.
std::vector<fs::path> find_shadowing_headers(const InputSet& inputs);

using PathTest = std::function<bool(const fs::path&)>;

/// For a manifest that is checked in: replaces the path of each generated source, and of each
/// foreign header, with the name by which a build finds it. Removes foreign include directories.
void record_by_name(InputSet& inputs, const PathTest& is_generated, const PathTest& is_foreign);

/// The variables that add options to the tools in `toolchain`, such as "nvcc 13.0.88,
/// ptxas 13.0.88", with their present values. Options that only choose a host compiler are part of
/// the toolchain, and are left out.
Environment option_variables(std::string_view toolchain);

/// "NAME=VALUE" settings that take those options away again.
std::vector<std::string> variables_without_options();

/// The directories in CPATH and the variables like it, in the order in which they are searched.
std::vector<fs::path> include_path_variables();

/// The names of all variables that can change a compiler's output.
const std::vector<std::string>& compiler_variable_names();

/// Those variables with their present values, for a cache key.
std::string compiler_environment_key();

/// "NAME=VALUE NAME=VALUE", quoted as for a shell.
std::string environment_text(const Environment& environment);

}  // namespace devbin

// The arguments of one devbin_add_kernels() or devbin_add_module(). docs/cmake.md lists them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "build_tools/manifest/image_directory.h"
#include "build_tools/module/module_spec.h"

namespace devbin {

/// What devbin_add_kernels() says of the pack as a whole.
struct LibrarySettings {
  std::vector<std::string> pack_flags;
  std::vector<std::string> embed_flags;
  std::string embed_method;
  std::string required;  ///< A list of devices.
  std::vector<std::string> side_file_hosts;
  std::string side_file_directory;
  std::string side_file_destination;
};

struct Call {
  LibrarySettings library;
  bool has_module = false;
  ModuleSpec spec;
  std::string targets;
  std::string mode;
  fs::path prebuilt_directory;
  std::vector<DirectoryImage> named_images;
  std::vector<fs::path> source_lists;

  /// Set while the project is configured, if generator expressions hide sources or flags.
  bool is_partial = false;
  std::vector<std::string> unevaluated_dependencies;
  std::vector<std::string> warnings;

  bool has_sources() const;
  std::vector<fs::path> sources() const;  ///< Of all sections.
};

struct CallStage {
  bool is_library = false;    ///< devbin_add_kernels(), which also takes LibrarySettings.
  bool is_evaluated = false;  ///< CMake has replaced the generator expressions.
};

/// `text` has a unit separator after each argument. Paths are relative to the working directory.
Call parse_call(std::string_view text, CallStage stage);

/// Where generator expressions hide all sources of a section, one stands in for them, with the
/// extension that tells which compiler they need.
bool is_stand_in(const fs::path& source);

/// The non-empty items of a CMake list.
std::vector<std::string> split_cmake_list(std::string_view list);

}  // namespace devbin

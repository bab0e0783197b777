// Generates the sources that put a pack, or any files, into a program.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/files.h"
#include "targets/target_map.h"

namespace devbin {

enum class EmbedMethod { kAssembly, kArray };

struct EmbedOptions {
  std::string name;
  fs::path directory;
  EmbedMethod method = EmbedMethod::kAssembly;
  std::optional<uint64_t> max_size;  ///< If unset, the method's own limit.
  bool launchers = false;            ///< Also write NAME_launchers.h.
  std::vector<std::string> launcher_includes;
  bool relative_paths = false;  ///< For a sandbox, whose absolute paths last for one command.
};

struct NamedFile {
  std::string name;
  fs::path path;
};

/// Each writes NAME.h too, and returns the files to compile.
std::vector<fs::path> embed_pack(const fs::path& pack, const std::string& override_variable,
                                 const EmbedOptions& options);
/// With the assembly method, it also writes the images to NAME_data.bin, which NAME_data.S names.
std::vector<fs::path> embed_standalone(const TargetMap& map, const fs::path& pack,
                                       const EmbedOptions& options);
std::vector<fs::path> embed_files(std::span<const NamedFile> files, const EmbedOptions& options);

}  // namespace devbin

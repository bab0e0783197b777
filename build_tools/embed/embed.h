// Generates the sources that put a pack, or any files, into a program.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/files.h"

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

/// Both write NAME.h too, and return the files to compile.
std::vector<fs::path> embed_pack(const fs::path& pack, const std::string& override_variable,
                                 const EmbedOptions& options);
std::vector<fs::path> embed_files(std::span<const NamedFile> files, const EmbedOptions& options);

}  // namespace devbin

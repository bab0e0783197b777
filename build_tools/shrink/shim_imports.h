// Puts the shim between a file and the vendor's runtime.
#pragma once

#include <string>
#include <string_view>

#include "build_tools/shrink/elf_editor.h"
#include "build_tools/vendors/registry.h"
#include "support/version.h"

namespace devbin {

bool imports_shim(const LinkedFile& file);

/// Why the shim could miss a use of the file's kernels, with the fix; empty if it would see all.
std::string why_shim_cannot_serve(const LinkedFile& file, const HostRuntime& runtime,
                                  const LinkedFile& shim);

/// Renames the imports from `runtime` for which the shim has a function.
void redirect_imports(const LinkedFile& file, const HostRuntime& runtime, const LinkedFile& shim,
                      ElfEditor& editor);

/// It has a hash of the content, so that the shims of different builds can share a directory.
std::string shim_file_name(std::string_view shim);

/// The oldest glibc that loads the shim.
Version minimum_glibc(std::string_view shim);

}  // namespace devbin

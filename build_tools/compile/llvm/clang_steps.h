// The clang commands that AMD's and NVIDIA's builds share: each source to bitcode, and the joining
// of bitcode. clang does both, so that no other tool of LLVM's is needed.
#pragma once

#include <functional>

#include "build_tools/compile/image_build.h"
#include "build_tools/compile/llvm/clang.h"
#include "build_tools/compile/llvm/ir_link.h"

namespace devbin {

/// A vendor's bitcode libraries, which are searched for only if a source uses them.
struct DeviceLibraries {
  std::vector<std::string_view> prefixes;  ///< Of their symbols.
  std::function<std::vector<fs::path>()> find;
  CommandLine flags;  ///< For the step that links them.
};

class ClangSteps {
 public:
  /// `target_flags` go to every command but those for HIP.
  ClangSteps(ImageBuild& build, const Clang& clang, CommandLine target_flags, uint32_t wave_size);

  const CommandLine& target_flags() const { return target_flags_; }

  /// Compiles a source to `build.file_for(source, extension)`, with these flags before the user's.
  Step compile(size_t source, const CommandLine& flags, const std::string& extension = ".o") const;
  /// The same for C or LLVM IR, to bitcode.
  Step compile_to_bitcode(size_t source, const CommandLine& extra_flags = {}) const;
  /// The same for HIP, to unoptimized IR as text.
  Step compile_hip(size_t source, CommandLine flags) const;

  /// Turns the results of those steps into bitcode files that can be joined without changing each
  /// other's kernels. Each gets its own copy of what it uses from the libraries.
  std::vector<fs::path> prepare_to_join(const std::vector<size_t>& sources,
                                        const DeviceLibraries& libraries) const;

  /// Joins bitcode files, optimizes, and writes `output` in the form that `output_flags` choose.
  CommandLine join_command(const std::vector<fs::path>& bitcodes, const CommandLine& output_flags,
                           const fs::path& output) const;

  /// Joins them to IR as text that names no file of this machine.
  std::string join_to_text(const std::vector<fs::path>& bitcodes) const;

 private:
  CommandLine driver() const;
  bool is_hip(size_t source) const;
  bool is_relocatable() const;
  std::vector<IrFile> read_as_text(const std::vector<size_t>& sources) const;
  CommandLine library_flags(const DeviceLibraries& libraries) const;

  ImageBuild& build_;
  const Clang& clang_;
  CommandLine target_flags_;
  uint32_t wave_size_;
};

}  // namespace devbin

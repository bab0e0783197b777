// The clang commands that AMD's and NVIDIA's builds share: each source to bitcode, and the joining
// of bitcode. clang does both, so that no other tool of LLVM's is needed.
#pragma once

#include "build_tools/compile/image_build.h"
#include "build_tools/toolchain/clang.h"

namespace devbin {

class ClangSteps {
 public:
  /// `target_flags` go to every command but those for HIP.
  ClangSteps(ImageBuild& build, const Clang& clang, CommandLine target_flags, uint32_t wave_size);

  const CommandLine& target_flags() const { return target_flags_; }

  /// Compiles a source to `build.file_for(source, ".o")`, with these flags before the user's.
  Step compile(size_t source, const CommandLine& flags) const;
  /// The same for C or LLVM IR, to bitcode.
  Step compile_to_bitcode(size_t source) const;

  /// Joins bitcode files and what they use of `libraries`, optimises, and writes `output` in the
  /// form that `output_flags` choose.
  void join(const std::vector<fs::path>& bitcodes, const std::vector<fs::path>& libraries,
            const CommandLine& output_flags, const fs::path& output) const;

  /// The same, to IR as text that names no file of this machine.
  std::string join_to_text(const std::vector<fs::path>& bitcodes,
                           const std::vector<fs::path>& libraries) const;

  /// Whether any of the files names a symbol that begins with `prefix`.
  bool refer_to(const std::vector<fs::path>& bitcodes, std::string_view prefix) const;

 private:
  CommandLine driver() const;

  ImageBuild& build_;
  const Clang& clang_;
  CommandLine target_flags_;
  uint32_t wave_size_;
};

}  // namespace devbin

// The clang steps that GPU builds share: each source to bitcode, and the joining of bitcode. clang
// does both, so that no other LLVM tool is needed.
#pragma once

#include "build_tools/compile/llvm/clang.h"
#include "build_tools/compile/llvm/ir_link.h"
#include "build_tools/compile/steps.h"

namespace devbin {

/// A vendor's bitcode libraries, which are searched for only if a source uses them.
struct DeviceLibraries {
  std::vector<std::string_view> prefixes;  ///< Of their symbols.
  std::function<std::vector<fs::path>()> find;
  CommandLine flags;  ///< For the step that links them.
};

class ClangSteps {
 public:
  /// `target_flags` go to every command except those for HIP.
  ClangSteps(CompileContext context, Clang clang, CommandLine target_flags, uint32_t wave_size);

  const CommandLine& target_flags() const { return target_flags_; }

  /// Compiles a source to `file_for(source, extension)`, with these flags before the user's.
  Step compile(size_t source, const CommandLine& flags, const std::string& extension = ".o") const;
  /// The same for C or LLVM IR, to bitcode.
  Step compile_to_bitcode(size_t source, const CommandLine& extra_flags = {}) const;
  /// The same for C++, which is compiled as HIP, to unoptimized IR as text.
  Step compile_hip(size_t source, CommandLine flags) const;

  /// The files that those steps write for C and LLVM IR.
  std::vector<fs::path> objects(const std::vector<size_t>& sources) const;

  /// Turns the results of those steps into bitcode files that can be joined without changing each
  /// other's kernels. Each gets its own copy of what it uses from the libraries.
  std::vector<fs::path> prepare_to_join(StepExecutor& executor, const std::vector<size_t>& sources,
                                        const DeviceLibraries& libraries) const;

  /// Joins bitcode files, optimizes, and writes `output` in the form that `output_flags` choose.
  Step join(const std::vector<fs::path>& bitcodes, const CommandLine& output_flags,
            const fs::path& output) const;

  /// Writes file("image"): the joined IR as text that names no file of this machine.
  Stage llvm_text_stage(const std::vector<size_t>& sources, const DeviceLibraries& libraries) const;

 private:
  CommandLine driver() const;
  bool is_hip(size_t source) const;
  bool is_relocatable() const;
  std::vector<IrFile> read_as_text(StepExecutor& executor,
                                   const std::vector<size_t>& sources) const;
  Step link_libraries(const std::vector<fs::path>& bitcodes, const DeviceLibraries& libraries,
                      const fs::path& output) const;

  CompileContext context_;
  Clang clang_;
  CommandLine target_flags_;
  uint32_t wave_size_;
};

}  // namespace devbin

#include "build_tools/compile/clang_steps.h"

#include <algorithm>

#include "build_tools/compile/preprocessor_flags.h"
#include "build_tools/compile/source_kind.h"
#include "build_tools/compile/user_options.h"
#include "targets/text.h"

namespace devbin {

ClangSteps::ClangSteps(ImageBuild& build, const Clang& clang, CommandLine target_flags,
                       uint32_t wave_size)
    : build_(build), clang_(clang), target_flags_(std::move(target_flags)), wave_size_(wave_size) {
  build.uses(clang.place.path, clang.description());
  CommandLine options = build.job().settings.compile_options;
  append(options, build.job().settings.hip_options);
  refuse_options(options, {"-Xptxas", "-Xcuda-ptxas"}, "clang", "--ptxas-option");
  refuse_options(options, {"-Wl,", "-Xlinker", "-Xoffload-linker"}, "clang", "--link-option");
}

CommandLine ClangSteps::driver() const {
  CommandLine command = {clang_.place.path, "-O3", "-nogpulib",
                         "-Wno-unused-command-line-argument"};
  const std::string& resources = build_.toolchains().options().resource_folder;
  if (!resources.empty()) command.push_back("-resource-dir=" + resources);
  return command;
}

Step ClangSteps::compile(size_t source, const CommandLine& flags) const {
  const fs::path& path = build_.job().settings.sources[source];
  Step step{.source = path, .launchable = true, .depfile = build_.file_for(source, ".d")};
  CommandLine& command = step.command = driver();
  append(command, flags);
  CommandLine bare = command;
  bare.insert(bare.begin() + 1, {"-v", "-x", "c"});
  step.search_list = search_list_command(bare, build_.job());
  append(command, preprocessor_flags(build_, wave_size_));
  append(command, build_.job().settings.compile_options);
  if (source_kind(path) == SourceKind::kHip) append(command, build_.job().settings.hip_options);
  append(command, {"-c", path.native().starts_with('-') ? "." / path : path});
  step.editor_command = command;
  append(command, path_hiding_flags(build_, path));
  append(command, depfile_flags(step.depfile));
  append(command, {"-fdebug-compilation-dir=.", "-o", build_.file_for(source, ".o")});
  return step;
}

Step ClangSteps::compile_to_bitcode(size_t source) const {
  CommandLine flags = target_flags_;
  flags.emplace_back("-flto");
  if (source_kind(build_.job().settings.sources[source]) == SourceKind::kLlvmIr) {
    append(flags, {"-Wno-override-module", "-x", "ir"});
    Step step = compile(source, flags);
    return {.command = step.command};
  }
  // Until LLVM 21 a hidden kernel stays hidden, and the linker drops it without a word.
  const char* visibility = clang_.major < 21 ? "-fvisibility=protected" : "-fvisibility=hidden";
  append(flags, {"-ffreestanding", "-nostdlibinc", "-fconvergent-functions", "-fno-math-errno",
                 "-fno-ident", visibility, "-isystem",
                 kernel_headers_folder(build_.toolchains()) / "devbin/kernel/libc", "-x", "c"});
  return compile(source, flags);
}

void ClangSteps::join(const std::vector<fs::path>& bitcodes, const std::vector<fs::path>& libraries,
                      const CommandLine& output_flags, const fs::path& output) const {
  CommandLine command = driver();
  append(command, target_flags_);
  append(command, build_.job().settings.compile_options);
  append(command, {"-x", "ir", bitcodes.front()});
  for (size_t i = 1; i < bitcodes.size(); ++i) {
    append(command, {"-Xclang", "-mlink-bitcode-file", "-Xclang", bitcodes[i]});
  }
  // Unlike a plain link, this gives a library's functions the target's wave size and features.
  for (const fs::path& library : libraries) {
    append(command, {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", library});
    build_.uses(library);
  }
  append(command, output_flags);
  append(command, {"-o", output});
  build_.run(command);
}

std::string ClangSteps::join_to_text(const std::vector<fs::path>& bitcodes,
                                     const std::vector<fs::path>& libraries) const {
  join(bitcodes, libraries, {"-S", "-emit-llvm"}, build_.file("joined.ll"));
  std::string text = build_.read(build_.file("joined.ll"));
  while (text.starts_with("; ModuleID") || text.starts_with("source_filename")) {
    text.erase(0, text.find('\n') + 1);
  }
  return text;
}

bool ClangSteps::refer_to(const std::vector<fs::path>& bitcodes, std::string_view prefix) const {
  // Bitcode keeps the names of its symbols as plain bytes.
  return std::ranges::any_of(bitcodes, [&](const fs::path& bitcode) {
    return build_.read(bitcode).find(prefix) != std::string::npos;
  });
}

}  // namespace devbin

#include "build_tools/compile/clang_steps.h"

#include <algorithm>

#include "build_tools/compile/preprocessor_flags.h"
#include "build_tools/compile/source_kind.h"
#include "build_tools/compile/user_options.h"
#include "build_tools/system/report.h"
#include "build_tools/toolchain/compiler_environment.h"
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

Step ClangSteps::compile(size_t source, const CommandLine& flags,
                         const std::string& extension) const {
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
  append(command, {"-fdebug-compilation-dir=.", "-o", build_.file_for(source, extension)});
  return step;
}

Step ClangSteps::compile_to_bitcode(size_t source, const CommandLine& extra_flags) const {
  CommandLine flags = target_flags_;
  append(flags, extra_flags);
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
  // CPATH often names the host's C library, which must not hide the freestanding headers.
  const std::vector<fs::path> directories = include_path_variables();
  Step step = compile(source, flags);
  for (const fs::path& directory : directories) append(step.command, {"-idirafter", directory});
  if (!directories.empty()) step.variables = {"CPATH=", "C_INCLUDE_PATH="};
  return step;
}

Step ClangSteps::compile_hip(size_t source, CommandLine flags) const {
  append(flags, {"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"});
  return compile(source, flags, ".unoptimized.ll");
}

bool ClangSteps::is_hip(size_t source) const {
  return source_kind(build_.job().settings.sources[source]) == SourceKind::kHip;
}

bool ClangSteps::is_relocatable() const {
  const BuildSettings& settings = build_.job().settings;
  return build_.job().relocatable || has_name(settings.hip_options, "-fgpu-rdc") ||
         has_name(settings.compile_options, "-fgpu-rdc");
}

std::vector<IrFile> ClangSteps::read_as_text(const std::vector<size_t>& sources) const {
  std::vector<Step> steps;
  for (const size_t i : sources) {
    CommandLine flags = {"-S", "-emit-llvm"};
    fs::path input = build_.file_for(i, ".o");
    if (is_hip(i)) {
      const std::string text = build_.read(build_.file_for(i, ".unoptimized.ll"));
      input = build_.write(build_.file_for(i, ".statics.ll"), keep_static_variables(text));
      append(flags, build_.job().settings.hip_options);
      // clang's driver adds this when it compiles HIP.
      if (!is_relocatable()) append(flags, {"-mllvm", "-amdgpu-internalize-symbols"});
    } else {
      append(flags, {"-Xclang", "-disable-llvm-passes"});
    }
    steps.push_back({join_command({input}, flags, build_.file_for(i, ".ll"))});
  }
  build_.run(steps);
  std::vector<IrFile> files;
  files.reserve(sources.size());
  for (const size_t i : sources) {
    files.push_back({concat("'", build_.job().settings.sources[i].string(), "'"),
                     build_.read(build_.file_for(i, ".ll")), is_hip(i)});
  }
  return files;
}

CommandLine ClangSteps::library_flags(const DeviceLibraries& libraries) const {
  CommandLine flags = libraries.flags;
  // Unlike a plain link, this gives a library's functions the target's wave size and features.
  for (const fs::path& library : libraries.find()) {
    append(flags, {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", library});
    build_.uses(library);
  }
  append(flags, {"-flto", "-c"});
  return flags;
}

std::vector<fs::path> ClangSteps::prepare_to_join(const std::vector<size_t>& sources,
                                                  const DeviceLibraries& libraries) const {
  std::vector<fs::path> bitcodes;
  bitcodes.reserve(sources.size());
  for (const size_t i : sources) bitcodes.push_back(build_.file_for(i, ".o"));
  if (sources.empty()) return bitcodes;
  // One C or IR file needs no edits, and bitcode holds its symbols' names as plain bytes.
  const bool needs_edits = sources.size() > 1 || is_hip(sources[0]);
  const std::vector<IrFile> originals =
      needs_edits ? read_as_text(sources) : std::vector{IrFile{.text = build_.read(bitcodes[0])}};
  std::vector<IrFile> files = originals;
  bool overrides_library = false;
  if (needs_edits) {
    for (const std::string& note : separate_ir_files(files, is_relocatable())) {
      report_note(concat(job_title(build_.job()), ": ", note));
    }
    for (const IrFile& file : files) {
      overrides_library |= std::ranges::any_of(libraries.prefixes, [&](std::string_view prefix) {
        return defines_symbol_with_prefix(file.text, prefix);
      });
    }
  }

  std::vector<Step> steps;
  for (size_t n = 0; n < sources.size(); ++n) {
    const bool links_library =
        !overrides_library && std::ranges::any_of(libraries.prefixes, [&](std::string_view prefix) {
          return files[n].text.find(prefix) != std::string::npos;
        });
    if (files[n].is_hip || files[n].text != originals[n].text) {
      bitcodes[n] = build_.write(build_.file_for(sources[n], ".separate.ll"), files[n].text);
    } else if (!links_library) {
      continue;
    }
    const fs::path output = build_.file_for(sources[n], ".bc");
    const CommandLine flags = links_library
                                  ? library_flags(libraries)
                                  : CommandLine{"-Xclang", "-disable-llvm-passes", "-flto", "-c"};
    steps.push_back({join_command({bitcodes[n]}, flags, output)});
    bitcodes[n] = output;
  }
  build_.run(steps);
  if (!overrides_library) return bitcodes;
  // A source replaces part of a library for all files, so the library is linked last.
  build_.run(join_command(bitcodes, library_flags(libraries), build_.file("joined.o")));
  return {build_.file("joined.o")};
}

CommandLine ClangSteps::join_command(const std::vector<fs::path>& bitcodes,
                                     const CommandLine& output_flags,
                                     const fs::path& output) const {
  CommandLine command = driver();
  append(command, target_flags_);
  append(command, build_.job().settings.compile_options);
  append(command, {"-x", "ir", bitcodes.front()});
  for (size_t i = 1; i < bitcodes.size(); ++i) {
    append(command, {"-Xclang", "-mlink-bitcode-file", "-Xclang", bitcodes[i]});
  }
  append(command, output_flags);
  append(command, {"-o", output});
  return command;
}

std::string ClangSteps::join_to_text(const std::vector<fs::path>& bitcodes) const {
  build_.run(join_command(bitcodes, {"-S", "-emit-llvm"}, build_.file("joined.ll")));
  std::string text = build_.read(build_.file("joined.ll"));
  while (text.starts_with("; ModuleID") || text.starts_with("source_filename")) {
    text.erase(0, text.find('\n') + 1);
  }
  return text;
}

}  // namespace devbin

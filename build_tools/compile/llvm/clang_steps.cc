#include "build_tools/compile/llvm/clang_steps.h"

#include <algorithm>

#include "build_tools/compile/executor.h"
#include "build_tools/manifest/input_set.h"
#include "build_tools/module/compiler_options.h"
#include "build_tools/module/module_spec.h"
#include "support/text.h"

namespace devbin {

ClangSteps::ClangSteps(CompileContext context, Clang clang, CommandLine target_flags,
                       uint32_t wave_size)
    : context_(std::move(context)),
      clang_(std::move(clang)),
      target_flags_(std::move(target_flags)),
      wave_size_(wave_size) {
  const CommandLine options = context_.job.settings.options_for("any.hip");
  reject_options(options, {"-Xptxas", "-Xcuda-ptxas"}, "clang", "--ptxas-option");
  reject_options(options, {"-Wl,", "-Xlinker", "-Xoffload-linker"}, "clang", "--link-option");
}

CommandLine ClangSteps::driver() const {
  CommandLine command = {clang_.place.path, "-O3", "-nogpulib",
                         "-Wno-unused-command-line-argument"};
  const std::string& resources = context_.toolchains.options().resource_directory;
  if (!resources.empty()) command.push_back("-resource-dir=" + resources);
  return command;
}

Step ClangSteps::compile(size_t source, const CommandLine& flags,
                         const std::string& extension) const {
  CommandLine command = driver();
  append(command, flags);
  CommandLine verbose = command;
  verbose.insert(verbose.begin() + 1, {"-v", "-x", "c"});
  Step step = context_.source_step(source, verbose);
  const fs::path& path = step.source;
  append(command, context_.preprocessor_flags(wave_size_));
  append(command, context_.job.settings.options_for(path));
  append(command, {"-c", path.native().starts_with('-') ? "." / path : path});
  step.editor_command = command;
  fs::path spelled = path;
  if (const std::string instances = context_.template_instances(source); !instances.empty()) {
    spelled = fs::absolute(path);
    if (spelled.native().find_first_of("\"\n") != std::string::npos) {
      fail(
          Fault::kUsage, "'", path.string(),
          "' has a quote or a line end in its path, so no instances can be added to it; rename it");
    }
    command.back() = context_.file_for(source, ".hip");
    step.files[command.back()] = concat("#include \"", spelled.string(), "\"\n", instances);
  }
  append(command, context_.path_flags(spelled, step.depfile));
  append(command, {"-fdebug-compilation-dir=.", "-o", context_.file_for(source, extension)});
  step.command = command;
  step.tool = clang_.description();
  return step;
}

Step ClangSteps::compile_to_bitcode(size_t source, const CommandLine& extra_flags) const {
  CommandLine flags = target_flags_;
  append(flags, extra_flags);
  flags.emplace_back("-flto");
  if (source_kind(context_.source(source)) == SourceKind::kLlvmIr) {
    append(flags, {"-Wno-override-module", "-x", "ir"});
    return {compile(source, flags).command, clang_.description()};
  }
  // Until LLVM 21 a hidden kernel stays hidden, and the linker drops it silently.
  const char* visibility = clang_.major < 21 ? "-fvisibility=protected" : "-fvisibility=hidden";
  append(flags, {"-ffreestanding", "-nostdlibinc", "-fconvergent-functions", "-fno-math-errno",
                 "-fno-ident", visibility, "-isystem",
                 context_.kernel_headers() / "devbin/kernel/libc", "-x", "c"});
  // CPATH often names the host's C library, which must not hide the freestanding headers.
  const std::vector<fs::path> directories = include_path_variables();
  Step step = compile(source, flags);
  for (const fs::path& directory : directories) append(step.command, {"-idirafter", directory});
  if (!directories.empty()) step.variables = {"CPATH=", "C_INCLUDE_PATH="};
  return step;
}

Step ClangSteps::compile_hip(size_t source, CommandLine flags) const {
  append(flags, {"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"});
  Step step = compile(source, flags, ".unoptimized.ll");
  // The driver of clang 22 ignores -MD for device code, so the compiler is told directly.
  append(step.command, {"-Xclang", "-dependency-file", "-Xclang", step.depfile, "-Xclang", "-MT",
                        "-Xclang", "x", "-Xclang", "-sys-header-deps"});
  return step;
}

bool ClangSteps::is_hip(size_t source) const {
  return std::ranges::count(cxx_sources(context_.job), source) != 0;
}

bool ClangSteps::is_relocatable() const {
  const Settings& settings = context_.job.settings;
  return settings.has("RELOCATABLE") || has_name(settings.options_for("any.hip"), "-fgpu-rdc");
}

std::vector<fs::path> ClangSteps::objects(const std::vector<size_t>& sources) const {
  std::vector<fs::path> files;
  files.reserve(sources.size());
  for (const size_t i : sources) files.push_back(context_.file_for(i, ".o"));
  return files;
}

std::vector<IrFile> ClangSteps::read_as_text(StepExecutor& executor,
                                             const std::vector<size_t>& sources) const {
  std::vector<Step> steps;
  for (const size_t i : sources) {
    CommandLine flags = {"-S", "-emit-llvm"};
    const fs::path input = context_.file_for(i, is_hip(i) ? ".statics.ll" : ".o");
    if (is_hip(i)) {
      write_file(input, keep_static_variables(read_file(context_.file_for(i, ".unoptimized.ll"))));
      if (source_kind(context_.source(i)) == SourceKind::kHip)
        append(flags, context_.job.settings["HIP_OPTIONS"]);
      // clang's driver adds this when it compiles HIP.
      if (!is_relocatable()) append(flags, {"-mllvm", "-amdgpu-internalize-symbols"});
    } else {
      append(flags, {"-Xclang", "-disable-llvm-passes"});
    }
    steps.push_back(join({input}, flags, context_.file_for(i, ".ll")));
  }
  executor.run(steps);
  std::vector<IrFile> files;
  files.reserve(sources.size());
  for (const size_t i : sources) {
    files.push_back({concat("'", context_.source(i).string(), "'"),
                     read_file(context_.file_for(i, ".ll")), is_hip(i)});
  }
  return files;
}

Step ClangSteps::link_libraries(const std::vector<fs::path>& bitcodes,
                                const DeviceLibraries& libraries, const fs::path& output) const {
  const std::vector<fs::path> files = libraries.find();
  CommandLine flags = libraries.flags;
  // Unlike a plain link, this gives a library's functions the target's wave size and features.
  for (const fs::path& file : files)
    append(flags, {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", file});
  append(flags, {"-flto", "-c"});
  Step step = join(bitcodes, flags, output);
  step.toolchain_files = files;
  return step;
}

std::vector<fs::path> ClangSteps::prepare_to_join(StepExecutor& executor,
                                                  const std::vector<size_t>& sources,
                                                  const DeviceLibraries& libraries) const {
  std::vector<fs::path> bitcodes = objects(sources);
  if (sources.empty()) return bitcodes;
  // One C or IR file needs no edits, and bitcode holds its symbols' names as plain bytes.
  const bool needs_edits = sources.size() > 1 || is_hip(sources[0]);
  const std::vector<IrFile> originals = needs_edits
                                            ? read_as_text(executor, sources)
                                            : std::vector{IrFile{.text = read_file(bitcodes[0])}};
  std::vector<IrFile> files = originals;
  bool overrides_library = false;
  if (needs_edits) {
    for (const std::string& note : separate_ir_files(files, is_relocatable())) executor.note(note);
    for (const IrFile& file : files) {
      overrides_library |= std::ranges::any_of(libraries.prefixes, [&](std::string_view prefix) {
        return defines_symbol_with_prefix(file.text, prefix);
      });
    }
  }

  std::vector<Step> steps;
  for (size_t n = 0; n < sources.size(); ++n) {
    const auto is_used = [&](std::string_view prefix) {
      return files[n].text.find(prefix) != std::string::npos;
    };
    const bool links_library =
        !overrides_library && std::ranges::any_of(libraries.prefixes, is_used);
    if (files[n].is_hip || files[n].text != originals[n].text) {
      bitcodes[n] = context_.file_for(sources[n], ".separate.ll");
      write_file(bitcodes[n], files[n].text);
    } else if (!links_library) {
      continue;
    }
    const fs::path output = context_.file_for(sources[n], ".bc");
    steps.push_back(
        links_library
            ? link_libraries({bitcodes[n]}, libraries, output)
            : join({bitcodes[n]}, {"-Xclang", "-disable-llvm-passes", "-flto", "-c"}, output));
    bitcodes[n] = output;
  }
  executor.run(steps);
  if (!overrides_library) return bitcodes;
  // A source replaces part of a library for all files, so the library is linked last.
  executor.run_one(link_libraries(bitcodes, libraries, context_.file("joined.o")));
  return {context_.file("joined.o")};
}

Step ClangSteps::join(const std::vector<fs::path>& bitcodes, const CommandLine& output_flags,
                      const fs::path& output) const {
  CommandLine command = driver();
  append(command, target_flags_);
  append(command, context_.job.settings["COMPILE_OPTIONS"]);
  append(command, {"-x", "ir", bitcodes.front()});
  for (size_t i = 1; i < bitcodes.size(); ++i) {
    append(command, {"-Xclang", "-mlink-bitcode-file", "-Xclang", bitcodes[i]});
  }
  append(command, output_flags);
  append(command, {"-o", output});
  return {command};
}

Stage ClangSteps::llvm_text_stage(const std::vector<size_t>& sources,
                                  const DeviceLibraries& libraries) const {
  const CommandLine flags = {"-S", "-emit-llvm"};
  const fs::path joined = context_.file("joined.ll");
  return {{join(objects(sources), flags, joined)}, [=, *this](StepExecutor& executor) {
            executor.run_one(join(prepare_to_join(executor, sources, libraries), flags, joined));
            std::string text = read_file(joined);
            while (text.starts_with("; ModuleID") || text.starts_with("source_filename")) {
              text.erase(0, text.find('\n') + 1);
            }
            write_file(context_.file("image"), text);
          }};
}

}  // namespace devbin

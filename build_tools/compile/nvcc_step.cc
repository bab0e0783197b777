// nvcc splits its arguments at commas and pastes them into shell commands. So it never sees the
// user's paths and definitions: they reach its preprocessor in an argument file, and the source
// comes in through an #include.
#include "build_tools/compile/nvcc_step.h"

#include "build_tools/compile/preprocessor_flags.h"
#include "build_tools/compile/source_kind.h"
#include "build_tools/compile/user_options.h"
#include "build_tools/system/argument_file.h"
#include "build_tools/system/file_identity.h"
#include "build_tools/toolchain/compiler_environment.h"
#include "targets/error.h"

namespace devbin {
namespace {

constexpr std::string_view kCAsCpp = R"(#define restrict __restrict__
#define _Alignas alignas
#define _Alignof alignof
#define _Static_assert static_assert
#pragma nv_diag_suppress 177
extern "C" {
)";

// cicc makes private names of the first external definition, or else of the time and its process.
constexpr std::string_view kExternalDefinition = "int devbin_external_definition = 1;\n";

std::string argument_file_text(const CommandLine& words) {
  std::string text;
  for (const std::string& word : words) {
    for (const char c : word) {
      if (std::string_view(" \t\r\n\"'\\").find(c) != std::string_view::npos) text += '\\';
      text += c;
    }
    text += '\n';
  }
  return text;
}

void refuse_characters(const fs::path& path, const char* characters, std::string_view cure) {
  const size_t at = path.native().find_first_of(characters);
  if (at == std::string::npos) return;
  fail(Fault::kUsage, "nvcc cannot take the ", path.native()[at], " in '", path.string(), "'; ",
       cure);
}

std::vector<fs::path> files_in_environment() {
  CommandLine words;
  for (const auto& [name, value] : option_variables("nvcc")) {
    for (const std::string_view word : split(value, " ")) words.emplace_back(word);
  }
  return files_in_arguments(words);
}

}  // namespace

Step nvcc_step(ImageBuild& build, const CudaToolkit& toolkit, size_t source,
               const std::string& arch, bool relocatable) {
  const BuildSettings& settings = build.job().settings;
  const fs::path path = fs::absolute(settings.sources[source]);
  const fs::path wrapper = build.file_for(source, ".cu");
  refuse_characters(path, "\"\n", "rename it");
  refuse_characters(wrapper, "\"$`\\\n", "name another folder with --work-dir");
  const fs::path nvcc = *find_cuda_tool(build.toolchains(), toolkit, "nvcc");
  build.uses(nvcc, "nvcc " + cuda_tool_version(build.toolchains(), nvcc));
  for (const fs::path& root :
       {toolkit.root.path, fs::canonical(nvcc).parent_path().parent_path()}) {
    build.add_toolchain_folder(root / "include");
    build.add_toolchain_folder(root / "targets");
  }

  for (const fs::path& file : files_in_environment()) build.may_depend_on(file);

  const bool is_c = source_kind(path) == SourceKind::kC;
  build.write(wrapper, concat(is_c ? kCAsCpp : "", "#include \"", path.string(), "\"\n",
                              is_c ? "}\n" : "", kExternalDefinition));
  Step step{.source = path, .launchable = true, .depfile = build.file_for(source, ".d")};
  step.command = nvcc_command(build.toolchains(), nvcc, system_options(settings));
  if (step.command.size() > 1) build.uses(step.command.back());
  CommandLine verbose = step.command;
  append(verbose, {"-Xcompiler", "-v", "-x", "cu"});
  step.search_list = search_list_command(verbose, build.job());
  const CommandLine macros = preprocessor_flags(build, 32);
  CommandLine hidden = macros;
  append(hidden, path_hiding_flags(build, path));
  append(hidden, depfile_flags(step.depfile));
  const fs::path arguments =
      build.write(build.file_for(source, ".args"), argument_file_text(hidden));

  append(step.command, {"-arch=" + arch, "-Wno-deprecated-gpu-targets"});
  if (relocatable) step.command.emplace_back("-rdc=true");
  append(step.command, settings.compile_options);
  if (!is_c) append(step.command, settings.cuda_options);
  refuse_options(step.command, {"-Xnvlink", "--nvlink-options"}, "nvcc", "--link-option");
  step.editor_command = step.command;
  append(step.editor_command, macros);
  append(step.editor_command, {"-x", "cu", "-c", path});
  // The names of static and unnamed things hold a hash of the path that cicc is told.
  append(step.command,
         {"-Xcompiler", concat("\"@", arguments.string(), '"'), "-Xcicc", "--orig_src_path_name",
          "-Xcicc", wrapper.filename(), "-ptx", wrapper, "-o", build.file_for(source, ".ptx")});
  return step;
}

CommandLine ptxas_options_from_nvcc(ImageBuild& build, const CudaToolkit& toolkit,
                                    const std::string& sm) {
  const BuildSettings& settings = build.job().settings;
  if (settings.compile_options.empty() && settings.cuda_options.empty() &&
      option_variables("nvcc").empty())
    return {};
  std::string context;
  for (const fs::path& file : files_in_environment()) context += file_identity(file).text;
  for (const fs::path& file : files_in_options(settings)) context += file_identity(file).text;

  // Only nvcc knows all its spellings, and which of its own options imply one for ptxas.
  CommandLine command =
      nvcc_command(build.toolchains(), *find_cuda_tool(build.toolchains(), toolkit, "nvcc"),
                   system_options(settings));
  command.push_back("-arch=" + sm);
  append(command, settings.compile_options);
  append(command, settings.cuda_options);
  append(command, {"--dryrun", "-cubin", "-x", "cu", "/dev/null"});
  const std::string answer = build.toolchains().ask(command, context);
  constexpr std::string_view kStart = "#$ ptxas ";
  constexpr size_t kFileWords = 3;  // INPUT -o OUTPUT
  for (const std::string_view line : split(answer, "\n")) {
    if (!line.starts_with(kStart)) continue;
    CommandLine options = split_words(line.substr(kStart.size()));
    options.resize(options.size() - std::min(options.size(), kFileWords));
    std::erase_if(options, [&](const std::string& option) {
      return option == "-arch=" + sm || option == "-m64" || option == "--compile-only";
    });
    return options;
  }
  return {};  // It refuses an option, and will say so when it compiles.
}

}  // namespace devbin

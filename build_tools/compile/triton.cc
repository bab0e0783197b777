#include "build_tools/compile/triton.h"

#include <mutex>
#include <span>

namespace devbin {
namespace {

constexpr std::string_view kTritonScript =
#include "triton_producer.inc"
    ;
constexpr std::string_view kTritonScriptName = "devbin_triton_producer.py";

fs::path find_python(const Toolchains& toolchains) {
  if (const auto named = toolchains.named_tool("python")) return *named;
  if (const auto found = find_program("python3")) return *found;
  fail(Fault::kNoToolchain,
       "Triton kernels need Python; put python3 on PATH, or pass --tool python=PATH");
}

/// The script's answer. Its status is the tool's: 3 if Triton is missing or unsupported.
std::vector<std::string> ask_triton_script(Toolchains& toolchains, const CommandLine& arguments) {
  static std::mutex mutex;
  static std::map<CommandLine, std::vector<std::string>> answers;
  const std::lock_guard lock(mutex);
  const auto [answer, is_new] = answers.try_emplace(arguments);
  if (!is_new) return answer->second;

  const TemporaryDirectory directory(toolchains.work_directory());
  const fs::path script = directory.path() / kTritonScriptName;
  write_file(script, kTritonScript);
  CommandLine command = {find_python(toolchains), script, "--output", directory.path() / "answer"};
  append(command, arguments);
  const ProcessResult result = run_process(command);
  if (result.status != 0) {
    answers.erase(answer);
    fail(result.status == 3 ? Fault::kNoToolchain : Fault::kFailed,
         result.output.substr(0, result.output.find_last_not_of('\n') + 1));
  }
  const std::string text = read_file(directory.path() / "answer");
  for (const std::string_view line : split(text, "\n")) answer->second.emplace_back(line);
  return answer->second;
}

struct InstalledTriton {
  std::string version;
  fs::path file;  ///< It changes when Triton is installed again.
  std::vector<fs::path> package_directories;
  std::vector<std::string> variables;  ///< "NAME=VALUE" for those that choose modules or tools.
};

InstalledTriton find_triton(Toolchains& toolchains) {
  const std::vector<std::string> answer = ask_triton_script(toolchains, {"version"});
  InstalledTriton triton{.version = answer.at(0), .file = answer.at(1)};
  for (const std::string& line : std::span(answer).subspan(2)) {
    if (line.starts_with('/')) {
      triton.package_directories.emplace_back(line);
    } else {
      triton.variables.push_back(line);
    }
  }
  return triton;
}

CommandLine triton_kernel_arguments(const ImageJob& job) {
  const std::string& signature = job.settings["TRITON"].back();
  CommandLine arguments = {"--target=" + job.target.name,
                           "--kernel=" + signature.substr(0, signature.find('('))};
  for (const size_t index : sources_of_kind(job, {SourceKind::kTriton})) {
    arguments.push_back("--source=" + job.settings["SOURCES"][index]);
  }
  for (const std::string& directory : job.settings["INCLUDE_DIRECTORIES"]) {
    arguments.push_back("--include=" + directory);
  }
  return arguments;
}

}  // namespace

std::optional<Unsupported> unsupported_by_triton(Toolchains& toolchains, const ImageJob& job) {
  find_triton(toolchains);
  const Target& target = job.target;
  const Rule rule = toolchains.map().rule(target);
  if (!rule.generic.empty()) return Unsupported{"Triton has no generic targets"};
  if (!rule.features.empty()) return Unsupported{"Triton sets no target features"};
  // Where a GPU has an `a` form, Triton always builds that.
  const std::string name =
      target.name.substr(0, target.name.size() - (target.name.ends_with('f') ? 1 : 0));
  for (const auto& vendor : toolchains.map().vendors()) {
    for (const Target& other : vendor->targets()) {
      if (other.name != name + 'a' || other.processor != target.processor) continue;
      return Unsupported{"Triton builds architecture-specific code", Fault::kNoToolchain, other};
    }
  }
  return std::nullopt;
}

TunedConfigs triton_configs(Toolchains& toolchains, const ImageJob& job) {
  CommandLine arguments = triton_kernel_arguments(job);
  arguments.emplace_back("configs");
  TunedConfigs configs;
  // A line is a configuration's name, or the absolute path of a file that was imported.
  for (const std::string& line : ask_triton_script(toolchains, arguments)) {
    if (line.starts_with('/')) {
      configs.inputs.emplace_back(line);
    } else {
      configs.names.push_back(line);
    }
  }
  return configs;
}

Step triton_step(const CompileContext& context, const fs::path& output, const fs::path& metadata) {
  const ImageJob& job = context.job;
  const InstalledTriton triton = find_triton(context.toolchains);
  const fs::path script = context.file(std::string(kTritonScriptName));
  Step step{.tool = "Triton " + triton.version,
            .variables = triton.variables,
            .files = {{script, std::string(kTritonScript)}},
            .depfile = context.file("image.d"),
            .toolchain_directories = triton.package_directories,
            .toolchain_files = {triton.file}};
  step.command = {find_python(context.toolchains),
                  script,
                  "compile",
                  "--signature=" + job.settings["TRITON"].back(),
                  "--variant=" + job.variant,
                  "--output",
                  output,
                  "--metadata",
                  metadata,
                  "--depfile",
                  step.depfile};
  append(step.command, triton_kernel_arguments(job));
  for (const std::string& definition : job.settings["DEFINITIONS"]) {
    step.command.push_back("--define=" + definition);
  }
  return step;
}

}  // namespace devbin

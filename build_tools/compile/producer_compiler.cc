// Images from a command of the user's, which takes in any compiler that devbin does not know.
#include <algorithm>
#include <map>

#include "build_tools/compile/compiler.h"
#include "build_tools/compile/idle_settings.h"
#include "build_tools/compile/user_options.h"
#include "build_tools/system/paths.h"
#include "runtime/pack/mapped_file.h"

namespace devbin {
namespace {

/// Replaces each placeholder once, so that text which it brings in stays as it is.
std::string fill_placeholders(std::string_view word,
                              const std::map<std::string, std::string>& values) {
  std::string filled;
  while (!word.empty()) {
    const auto found =
        std::ranges::find_if(values, [&](const auto& one) { return word.starts_with(one.first); });
    filled += found != values.end() ? std::string_view(found->second) : word.substr(0, 1);
    word.remove_prefix(found != values.end() ? found->first.size() : 1);
  }
  return filled;
}

CommandLine producer_command(const ImageJob& job, const fs::path& output, const fs::path& depfile) {
  const BuildSettings& settings = job.settings;
  const std::map<std::string, std::string> values = {{"{output}", output},
                                                     {"{depfile}", depfile},
                                                     {"{target}", job.target.name},
                                                     {"{processor}", job.target.processor},
                                                     {"{vendor}", job.target.vendor},
                                                     {"{variant}", job.variant}};
  CommandLine command;
  for (const std::string& word : settings.producer) {
    if (word == "{sources}") {
      command.insert(command.end(), settings.sources.begin(), settings.sources.end());
    } else if (word == "{definitions}") {
      for (const std::string& definition : settings.definitions)
        command.push_back("-D" + definition);
    } else if (word == "{includes}") {
      for (const fs::path& folder : settings.include_folders)
        command.push_back("-I" + folder.string());
    } else if (word == "{options}") {
      append(command, settings.compile_options);
    } else {
      command.push_back(fill_placeholders(word, values));
    }
  }
  return command;
}

/// Other programs belong to the toolchain, which does not make a prebuilt image stale.
bool is_project_script(const fs::path& program) {
  if (!program.has_parent_path() || !fs::is_regular_file(program)) return false;
  const fs::path directory = settled_path(logical_path(program).parent_path());
  const fs::path root = directory.parent_path();
  const bool is_nearby = program.is_relative() || path_below(fs::current_path(), directory) ||
                         (path_below(root, fs::current_path()) && root != "/" && root != "/usr");
  // A virtual environment may be inside the project.
  const bool is_installed =
      directory.filename() == "bin" && (!is_nearby || fs::exists(directory / "python"));
  return !is_installed && MappedFile(program).bytes().starts_with("#!");
}

class ProducerCompiler final : public Compiler {
 public:
  void settle(const TargetMap& /*map*/, ImageJob& job) const override {
    BuildSettings& settings = job.settings;
    const CommandLine& words = settings.producer;
    if (words.empty()) return;
    const auto names_output = [](const std::string& word) {
      return word.find("{output}") != word.npos;
    };
    if (std::ranges::none_of(words, names_output)) {
      fail(Fault::kUsage, "the producer '", join(words, " "),
           "' is not told where to write the image; put {output} among its arguments");
    }
    if (!has_name(words, "{definitions}")) {
      set_aside(job, settings.definitions, "its producer has no {definitions}");
    }
    if (!has_name(words, "{options}")) {
      set_aside(job, settings.compile_options, "its producer has no {options}");
    }
    const std::string reason = "a producer gets only compile options, through {options}";
    for (CommandLine* options : {&settings.cuda_options, &settings.hip_options,
                                 &settings.ptxas_options, &settings.link_options}) {
      set_aside(job, *options, reason);
    }
    set_aside(job, settings.code_object_version, reason);
    set_aside(job, settings.wave_size, reason);
  }

  std::optional<Obstacle> find_obstacle(Toolchains& /*toolchains*/,
                                        const ImageJob& job) const override {
    if (!job.settings.producer.empty()) return std::nullopt;
    return Obstacle{concat("devbin has no compiler for ", job.target.vendor,
                           "; name a producer, or use prebuilt images")};
  }

  std::string build(ImageBuild& build) const override {
    const ImageJob& job = build.job();
    const fs::path output = build.file("image" + job.target.extension);
    const fs::path depfile = build.file("image.d");
    const CommandLine command = producer_command(job, output, depfile);
    build.uses(find_program(command.front()).value_or(command.front()),
               "producer " + fs::path(command.front()).filename().string());
    if (is_project_script(command.front())) build.depends_on(command.front());
    // A file that the command names is as much a source as the files that it reads.
    for (const fs::path& file : files_in_arguments({command.begin() + 1, command.end()})) {
      if (file != output && file != depfile) build.may_depend_on(file);
    }
    build.run({Step{.command = command, .depfile = depfile}});
    if (!build.is_rehearsal() && !fs::exists(output)) {
      fail(Fault::kFailed, job_title(job),
           ": the producer ended well but wrote nothing to {output}", ". The command was:\n  ",
           quote_command(command));
    }
    return build.read(output);
  }
};

}  // namespace

const Compiler& producer_compiler() {
  static const ProducerCompiler kCompiler;
  return kCompiler;
}

}  // namespace devbin

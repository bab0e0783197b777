#include "build_tools/compile/compiler.h"

#include <algorithm>

#include "build_tools/compile/llvm/clang.h"
#include "build_tools/compile/triton.h"
#include "build_tools/module/compiler_options.h"
#include "build_tools/module/module_spec.h"
#include "build_tools/vendors/registry.h"
#include "support/mapped_file.h"
#include "support/paths.h"

namespace devbin {
namespace {

/// Replaces each placeholder once, so that the inserted text is not expanded again.
std::string fill_placeholders(std::string_view argument,
                              const std::map<std::string, std::string>& values) {
  std::string filled;
  while (!argument.empty()) {
    const auto found = std::ranges::find_if(
        values, [&](const auto& one) { return argument.starts_with(one.first); });
    filled += found != values.end() ? std::string_view(found->second) : argument.substr(0, 1);
    argument.remove_prefix(found != values.end() ? found->first.size() : 1);
  }
  return filled;
}

CommandLine producer_command(const ImageJob& job, const fs::path& output, const fs::path& depfile,
                             const fs::path& metadata) {
  const std::map<std::string, std::string> values = {{"{output}", output},
                                                     {"{depfile}", depfile},
                                                     {"{metadata}", metadata},
                                                     {"{target}", job.target.name},
                                                     {"{processor}", job.target.processor},
                                                     {"{vendor}", job.target.vendor},
                                                     {"{variant}", job.variant}};
  CommandLine command;
  for (const std::string& argument : job.settings["PRODUCER"]) {
    const auto row = std::ranges::find(setting_rows(), argument, &SettingRow::placeholder);
    if (argument.empty() || row == setting_rows().end()) {
      command.push_back(fill_placeholders(argument, values));
      continue;
    }
    // -D and -I keep their flags, which every compiler knows.
    const bool keeps_flag = !row->flag.starts_with("--");
    for (const std::string& value : job.settings[row->keyword])
      command.push_back(keeps_flag ? row->spell(value) : value);
  }
  return command;
}

/// Other programs belong to the toolchain, which does not make a prebuilt image stale.
bool is_project_script(const fs::path& program) {
  if (!program.has_parent_path() || !fs::is_regular_file(program)) return false;
  const fs::path directory = resolved_path(logical_path(program).parent_path());
  const fs::path root = directory.parent_path();
  const bool is_nearby = program.is_relative() || path_below(fs::current_path(), directory) ||
                         (path_below(root, fs::current_path()) && root != "/" && root != "/usr");
  // A virtual environment may be inside the project.
  const bool is_installed =
      directory.filename() == "bin" && (!is_nearby || fs::exists(directory / "python"));
  return !is_installed && MappedFile(program).bytes().starts_with("#!");
}

ImageSteps producer_steps(const CompileContext& context) {
  const fs::path output = context.file("image" + context.job.target.extension);
  Step step{.depfile = context.file("image.d")};
  const bool has_metadata =
      join(context.job.settings["PRODUCER"], " ").find("{metadata}") != std::string::npos;
  const fs::path metadata = has_metadata ? context.file("metadata.json") : fs::path();
  step.command = producer_command(context.job, output, step.depfile, metadata);
  step.tool = "producer " + fs::path(step.command.front()).filename().string();
  if (is_project_script(step.command.front())) step.project_files = {step.command.front()};
  step.named_files = files_in_arguments({step.command.begin() + 1, step.command.end()});
  std::erase_if(step.named_files, [&](const fs::path& file) {
    return file == output || file == step.depfile || file == metadata;
  });
  const auto check_output = [=, title = context.job.title()](StepExecutor& /*executor*/) {
    if (fs::exists(output)) return;
    fail(Fault::kFailed, title,
         ": the producer succeeded but wrote nothing to {output}. The command was:\n  ",
         quote_command(step.command));
  };
  const Compiler* compiler = vendor_compiler(context.job.target);
  return {{{{step}}, {{}, check_output}},
          output,
          compiler ? compiler->producer_check(context) : ImageCheck(),
          metadata};
}

ImageSteps triton_steps(const CompileContext& context) {
  const fs::path output = context.file("image" + context.job.target.extension);
  const fs::path metadata = context.file("metadata.json");
  return {.stages = {{{triton_step(context, output, metadata)}}},
          .output = output,
          .metadata = metadata};
}

std::optional<Unsupported> find_unsupported_job(Toolchains& toolchains, const ImageJob& job) {
  if (job.settings.has("PRODUCER")) {
    const std::string command = join(job.settings["PRODUCER"], " ");
    if (command.find("{output}") != command.npos) return std::nullopt;
    fail(Fault::kUsage, "the producer '", command,
         "' is not told where to write the image; put {output} among its arguments");
  }
  const Compiler* compiler = vendor_compiler(job.target);
  if (compiler == nullptr) {
    return Unsupported{concat("devbin has no compiler for ", job.target.vendor,
                              "; name a producer, or use prebuilt images")};
  }
  check_sources(job);
  if (job.settings.has("TRITON")) return unsupported_by_triton(toolchains, job);
  return compiler->find_unsupported(toolchains, job);
}

std::vector<const Compiler*> all_compilers() {
  std::vector<const Compiler*> compilers;
  for (const VendorTools& vendor : all_vendor_tools()) {
    if (vendor.compiler != nullptr) compilers.push_back(vendor.compiler);
  }
  return compilers;
}

}  // namespace

const Compiler* vendor_compiler(const Target& target) {
  return vendor_tools(target.vendor).compiler;
}

ImageSteps steps_for(const CompileContext& context) {
  if (context.job.settings.has("PRODUCER")) return producer_steps(context);
  if (context.job.settings.has("TRITON")) return triton_steps(context);
  return vendor_compiler(context.job.target)->steps(context);
}

CompilerSupport compiler_support(Toolchains& toolchains) {
  return {[&] { toolchains.check_options(); },
          [&](const ImageJob& job) { return find_unsupported_job(toolchains, job); },
          [&](const ImageJob& job) { return triton_configs(toolchains, job); }};
}

std::vector<ToolchainReport> toolchain_reports(Toolchains& toolchains) {
  toolchains.check_options();
  std::vector<ToolchainReport> reports;
  for (const Clang& clang : installed_clangs(toolchains)) {
    ToolchainReport& report =
        reports.emplace_back(ToolchainReport{"LLVM",
                                             clang.is_usable() ? clang.version : "",
                                             clang.place.path,
                                             clang.place.origin,
                                             {},
                                             clang.problem,
                                             !clang.is_usable()});
    for (const Compiler* compiler : all_compilers()) {
      if (clang.is_usable()) compiler->describe_clang(toolchains, clang, report);
    }
  }
  for (const Compiler* compiler : all_compilers()) {
    try {
      compiler->add_reports(toolchains, reports);
    } catch (const Failure& failure) {
      if (failure.fault() != Fault::kNoToolchain) throw;
      reports.back() = {.name = reports.back().name, .advice = failure.what(), .is_unusable = true};
    }
  }
  return reports;
}

MapCheck check_map(Toolchains& toolchains) {
  toolchains.check_options();
  MapCheck check;
  for (const Compiler* compiler : all_compilers()) compiler->check_map(toolchains, check);
  if (!check.compared.empty()) return check;
  fail(Fault::kNoToolchain, "there is no compiler to compare the map with; ", kHowToGetClang);
}

}  // namespace devbin

// The devbin tool: parses the command line, runs one command, and reports how it ended.
#include <algorithm>
#include <cstdio>
#include <new>

#include "build_tools/cli/command.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/report.h"

namespace devbin {
namespace {

int exit_status(Fault fault) {
  switch (fault) {
    case Fault::kNoMatch:
    case Fault::kFailed:
      return 1;
    case Fault::kUsage:
    case Fault::kNotFound:
      return 2;
    case Fault::kBadInput:
      return 4;
    default:
      return 3;
  }
}

const CommandInfo& find_command(const std::string& name) {
  std::vector<std::string> listed;
  for (const CommandInfo* info : all_commands()) {
    if (info->name == name) return *info;
    if (!info->summary.empty()) listed.emplace_back(info->name);
  }
  fail(Fault::kUsage, "unknown command '", name, "'", suggest_closest(name, listed),
       "; the commands are ", join(listed, ", "));
}

void run_command_line(const std::vector<std::string>& arguments) {
  const auto name =
      std::ranges::find_if(arguments, [](auto& one) { return !one.starts_with('-'); });
  Flags tool_flags;
  bool wants_version = false;
  tool_flags.flag("--version", wants_version, "");
  const bool wants_help = !tool_flags.parse({arguments.begin(), name}, "devbin");
  if (wants_version) return print_line("devbin " DEVBIN_VERSION);
  const auto is_named = [&](const CommandInfo* info) { return info->name == *name; };
  if (name == arguments.end() || (wants_help && std::ranges::none_of(all_commands(), is_named))) {
    if (wants_help) return print_tool_help();
    fail(Fault::kUsage, "a command is required; see 'devbin --help'");
  }

  const CommandInfo& info = find_command(*name);
  const std::unique_ptr<Command> command = info.make();
  Flags flags;
  command->declare(flags);
  std::vector<std::string> map_files;
  flags.option("--map", map_files, "Add the rows of this file to the target map",
               {.value_name = "FILE", .variable = "DEVBIN_TARGET_MAP"});
  if (wants_help || !flags.parse({name + 1, arguments.end()}, "devbin " + *name)) {
    return print_command_help(info, flags);
  }
  TargetMap map;
  for (const std::string& file : map_files) map.add_rows(read_text_file(file), file);
  command->run(map);
}

}  // namespace

std::span<const CommandInfo* const> all_commands() {
  static constexpr const CommandInfo* kCommands[] = {
      &kBazelCompilersCommand,
      &kBazelImageCommand,
      &kBazelPlanCommand,
      &kBazelTablesCommand,
      &kBazelUpdateCommand,
      &kBuildCommand,
      &kCmakeCompileCommandsCommand,
      &kCmakeConfigureCommand,
      &kCmakeFindTargetsCommand,
      &kCmakeImageCommand,
      &kCmakeSideFilesCommand,
      &kCmakeUpdateCommand,
      &kCoverageCommand,
#ifndef DEVBIN_FIRST_STAGE
      &kDoctorCommand,
#endif
      &kEmbedCommand,
      &kExtractCommand,
      &kInspectCommand,
      &kManCommand,
      &kPackCommand,
#ifndef DEVBIN_FIRST_STAGE
      &kRunCommand,
#endif
      &kRunDeviceTestCommand,
      &kSelectCommand,
#ifndef DEVBIN_FIRST_STAGE
      &kShrinkCommand,
#endif
      &kTargetsCommand,
      &kVerifyCommand,
  };
  return kCommands;
}

}  // namespace devbin

int main(int argc, char** argv) {
  devbin::reserve_standard_streams();
  try {
    devbin::run_command_line(devbin::expand_argument_files({argv + 1, argv + argc}));
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      devbin::fail(devbin::Fault::kSystem, "cannot write to standard output; is the disk full?");
    }
    return 0;
  } catch (const devbin::Failure& failure) {
    devbin::report_error(failure.what());
    return devbin::exit_status(failure.fault());
  } catch (const std::bad_alloc&) {
    devbin::report_error("there is not enough memory; free some, or raise the limit");
    return devbin::exit_status(devbin::Fault::kSystem);
  } catch (const std::exception& exception) {
    devbin::report_error(exception.what());
    return devbin::exit_status(devbin::Fault::kSystem);
  }
}

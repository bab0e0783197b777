// One subcommand of the tool. Each defines its CommandInfo, and has a row in the table in main.cc.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/cli/flags.h"
#include "targets/target_map.h"

namespace devbin {

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Flags& flags) = 0;
  /// Results go to standard output. A thrown Failure is printed, and sets the exit status.
  virtual void run(const TargetMap& map) = 0;
};

struct CommandInfo {
  std::string_view name;
  std::unique_ptr<Command> (*make)();
  std::string_view summary = {};  ///< Empty for a command that only our build rules call.
  std::vector<std::string> examples = {};
};

template <typename Kind>
std::unique_ptr<Command> make_command() {
  return std::make_unique<Kind>();
}

extern const CommandInfo kBazelCompilersCommand, kBazelImageCommand, kBazelPlanCommand,
    kBazelTablesCommand, kBazelUpdateCommand;
extern const CommandInfo kBuildCommand, kCmakeCompileCommandsCommand, kCmakeConfigureCommand,
    kCmakeFindTargetsCommand, kCmakeImageCommand, kCmakeSideFilesCommand, kCmakeUpdateCommand,
    kCoverageCommand, kDoctorCommand, kEmbedCommand, kExtractCommand, kInspectCommand, kManCommand,
    kPackCommand, kRunCommand, kRunDeviceTestCommand, kSelectCommand, kShrinkCommand,
    kTargetsCommand, kVerifyCommand;

/// Sorted by name.
std::span<const CommandInfo* const> all_commands();

void print_tool_help();
void print_command_help(const CommandInfo& command, const Flags& flags);

}  // namespace devbin

// One subcommand of the tool. Each defines its CommandInfo, and has a row in the table in main.cc.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "targets/target_map.h"

namespace devbin {

/// Declares a command's arguments. It keeps CLI11, which is slow to compile, in one file.
/// `names` is "-o,--output", or a bare word for a positional argument.
class Flags {
 public:
  struct Details {
    std::string value_name = "TEXT";  ///< In --help: "DIR", "LIST".
    bool required = false;
    std::vector<std::string> choices = {};
    std::string variable = {};   ///< The environment variable that stands in for it.
    bool opens_section = false;  ///< A positional argument after it would be ambiguous.
  };

  virtual ~Flags() = default;
  virtual void flag(const std::string& names, bool& value, const std::string& help) = 0;
  virtual void option(const std::string& names, std::string& value, const std::string& help,
                      const Details& details) = 0;
  virtual void option(const std::string& names, uint32_t& value, const std::string& help,
                      const Details& details) = 0;
  /// One value each time that it is given; a positional takes all that remain.
  virtual void option(const std::string& names, std::vector<std::string>& values,
                      const std::string& help, const Details& details) = 0;
  /// Repeatable too. All such options are reported in the order of the command line.
  virtual void ordered_option(const std::string& names,
                              std::function<void(const std::string&)> take, const std::string& help,
                              const Details& details) = 0;
};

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
  std::string_view summary = {};  ///< Empty for a command that only our CMake functions call.
  std::vector<std::string> examples = {};
};

template <typename Kind>
std::unique_ptr<Command> make_command() {
  return std::make_unique<Kind>();
}

extern const CommandInfo kBuildCommand, kCmakeCompileCommandsCommand, kCmakeConfigureCommand,
    kCmakeFindTargetsCommand, kCmakeImageCommand, kCmakeSideFilesCommand, kCmakeUpdateCommand,
    kCoverageCommand, kDoctorCommand, kEmbedCommand, kExtractCommand, kInspectCommand, kManCommand,
    kPackCommand, kRunCommand, kRunDeviceTestCommand, kSelectCommand, kTargetsCommand,
    kVerifyCommand;

/// Sorted by name.
std::span<const CommandInfo* const> all_commands();

}  // namespace devbin

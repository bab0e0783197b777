// The devbin tool: parses the command line, runs one command, and reports how it ended.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "build_tools/cli/command.h"
#include "support/argument_file.h"
#include "support/error.h"
#include "support/files.h"
#include "support/report.h"

namespace devbin {
namespace {

// CLI11 reads "[a,b]" as a list and "{}" as an empty one. A NUL at its end keeps such text as it
// is.
void guard_list_syntax(std::string& argument) {
  if (argument.ends_with(']') || argument.ends_with("{}")) argument += '\0';
}

std::string unguarded(std::string argument) {
  std::erase(argument, '\0');
  return argument;
}

class Cli11Flags final : public Flags {
 public:
  explicit Cli11Flags(CLI::App& app) : app_(app) {}

  void flag(const std::string& names, bool& value, const std::string& help) override {
    app_.add_flag(names, value, help);
  }

  void option(const std::string& names, std::string& value, const std::string& help,
              const Details& details) override {
    describe(app_.add_option(names, value, help), details)
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  }

  void option(const std::string& names, uint32_t& value, const std::string& help,
              const Details& details) override {
    const auto take = [&value, name = names.substr(names.find(',') + 1)](const std::string& text) {
      const std::optional<uint32_t> number = parse_number(text);
      if (!number) fail(Fault::kUsage, name, " takes a whole number, not '", text, "'");
      value = *number;
    };
    describe(app_.add_option_function<std::string>(names, take, help), details);
  }

  void option(const std::string& names, std::vector<std::string>& values, const std::string& help,
              const Details& details) override {
    describe(app_.add_option(names, values, help), details)
        ->allow_extra_args(!names.starts_with('-'));
  }

  void ordered_option(const std::string& names, std::function<void(const std::string&)> take,
                      const std::string& help, const Details& details) override {
    describe(app_.add_option_function<std::string>(names, take, help), details)->trigger_on_parse();
    if (details.opens_section) section_openers_.push_back(names);
  }

  /// After parsing.
  void reject_positionals_in_sections() const {
    std::string opener;
    size_t before = 0;
    for (const CLI::Option* option : app_.parse_order()) {
      if (has_name(section_openers_, option->get_name())) opener = option->get_name();
      if (option->nonpositional()) continue;
      if (!opener.empty()) {
        fail(Fault::kUsage, "'", option->results().at(before), "' comes after ", opener,
             "; for every image, move it forward, and for that section alone, write --source "
             "before it");
      }
      ++before;
    }
  }

 private:
  static CLI::Option* describe(CLI::Option* option, const Details& details) {
    option->type_name(details.value_name)->required(details.required);
    if (!details.choices.empty())
      option->transform(CLI::IsMember(details.choices, CLI::ignore_case));
    option->transform(unguarded);
    if (details.required) {
      option->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
    }
    if (!details.variable.empty()) option->envname(details.variable);
    return option;
  }

  CLI::App& app_;
  std::vector<std::string> section_openers_;
};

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

void add_command(CLI::App& app, const CommandInfo& info, std::vector<std::string>& map_files,
                 std::shared_ptr<Command>& chosen) {
  CLI::App& subcommand = *app.add_subcommand(std::string(info.name), std::string(info.summary));
  subcommand.group(info.summary.empty() ? "" : "Commands");
  if (!info.examples.empty()) subcommand.footer("Examples:\n  " + join(info.examples, "\n  "));
  const std::shared_ptr<Command> command = info.make();
  Cli11Flags flags(subcommand);
  command->declare(flags);
  flags.option("--map", map_files, "Add the rows of this file to the target map",
               {.value_name = "FILE", .variable = "DEVBIN_TARGET_MAP"});
  subcommand.callback([&chosen, command, flags] {
    flags.reject_positionals_in_sections();
    chosen = command;
  });
}

void reject_unknown_command(const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments[0].starts_with('-')) return;
  std::vector<std::string> listed;
  for (const CommandInfo* info : all_commands()) {
    if (info->name == arguments[0]) return;
    if (!info->summary.empty()) listed.emplace_back(info->name);
  }
  fail(Fault::kUsage, "unknown command '", arguments[0], "'", suggest_closest(arguments[0], listed),
       "; the commands are ", join(listed, ", "));
}

void run_command_line(std::vector<std::string> arguments) {
  arguments = expand_argument_files(arguments);
  reject_unknown_command(arguments);

  CLI::App app("Builds, packs, embeds, inspects and runs GPU kernels.", "devbin");
  app.set_version_flag("--version", "devbin " DEVBIN_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  std::vector<std::string> map_files;
  std::shared_ptr<Command> chosen;
  for (const CommandInfo* info : all_commands()) add_command(app, *info, map_files, chosen);
  app.footer(
      "'devbin COMMAND --help' has its flags and examples. @FILE reads arguments from FILE.");

  const bool named = !arguments.empty() && !arguments[0].starts_with('-');
  const std::string help = concat("devbin ", named ? arguments[0] + " " : "", "--help");
  try {
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    std::ranges::for_each(arguments, guard_list_syntax);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    fail(Fault::kUsage, error.what(), "; see '", help, "'");
  }
  if (!chosen) fail(Fault::kUsage, "a command is required; see '", help, "'");

  TargetMap map;
  for (const std::string& file : map_files) map.add_rows(read_text_file(file), file);
  chosen->run(map);
}

}  // namespace

std::span<const CommandInfo* const> all_commands() {
  static constexpr const CommandInfo* kCommands[] = {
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
      &kTargetsCommand,
      &kVerifyCommand,
  };
  return kCommands;
}

}  // namespace devbin

int main(int argc, char** argv) {
  devbin::reserve_standard_streams();
  try {
    devbin::run_command_line({argv + 1, argv + argc});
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

// --help, and `devbin man`, which prints the manual page in roff. Both list the declared flags.
#include <fmt/core.h>

#include "build_tools/cli/command.h"
#include "support/text.h"

namespace devbin {
namespace {

std::string roff_text(std::string_view text) {
  std::string escaped = "\\&";  // So that a leading '.' or quote starts no request.
  for (const char c : text) {
    if (c == '\\') {
      escaped += "\\e";
    } else if (c == '\'') {
      escaped += "\\(aq";
    } else {
      escaped += concat(c == '-' ? "\\" : "", c == '\n' ? ' ' : c);
    }
  }
  return escaped;
}

void print_help_row(const std::string& term, std::string_view text) {
  constexpr size_t kTermWidth = 27;
  if (term.size() > kTermWidth) fmt::print("  {}\n", term);
  fmt::print("  {:{}} {}\n", term.size() > kTermWidth ? "" : term, kTermWidth, text);
}

constexpr std::string_view kManualHead = R"(.TH DEVBIN 1 "" "devbin )" DEVBIN_VERSION R"("
.SH NAME
devbin \- build, pack, embed, inspect and run GPU kernels
.SH SYNOPSIS
\fBdevbin\fR \fICOMMAND\fR [\fIARGUMENT\fR...]
.SH DESCRIPTION
Results go to standard output, and messages to standard error.
An argument \fB@\fIFILE\fR is replaced by the arguments in that file.
Every command takes \fB\-\-help\fR, and \fB\-\-map\fR \fIFILE\fR, which adds rows to the target map.
.SH COMMANDS
)";

constexpr std::string_view kManualFoot = R"(.SH EXIT STATUS
.IP 0
Success.
.IP 1
The answer is no: no match, a stale image, a compile error, a wrong result.
.IP 2
Invalid usage or selector.
.IP 3
A toolchain, driver or device is missing or fails, or a system call fails, as on a full disk.
.IP 4
An input file is missing or invalid.
)";

class ManCommand final : public Command {
 public:
  void declare(Flags&) override {}

  void run(const TargetMap&) override {
    fmt::print("{}", kManualHead);
    for (const CommandInfo* command : all_commands()) {
      const CommandInfo& info = *command;
      if (info.summary.empty()) continue;
      fmt::print(".SS devbin {}\n{}.\n", info.name, roff_text(info.summary));
      const std::unique_ptr<Command> instance = info.make();
      Flags flags;
      instance->declare(flags);
      for (const Flags::Flag& flag : flags.list()) {
        fmt::print(".TP\n{}\\fI{}\\fR\n{}.\n",
                   flag.is_positional() ? "" : concat("\\fB", roff_text(flag.names), "\\fR "),
                   roff_text(flag.value_text()), roff_text(flag.description()));
      }
      for (const std::string& example : info.examples) {
        fmt::print(".PP\n.EX\n$ {}\n.EE\n", roff_text(example));
      }
    }
    fmt::print("{}", kManualFoot);
  }
};

}  // namespace

const CommandInfo kManCommand = {"man", make_command<ManCommand>};

void print_tool_help() {
  fmt::print(
      "Builds, packs, embeds, inspects and runs GPU kernels.\n"
      "Usage: devbin [--help] [--version] COMMAND\n\nCommands:\n");
  for (const CommandInfo* info : all_commands()) {
    if (!info->summary.empty()) fmt::print("  {:9} {}\n", info->name, info->summary);
  }
  fmt::print(
      "\n'devbin COMMAND --help' shows flags and examples. @FILE reads arguments from FILE.\n");
}

void print_command_help(const CommandInfo& command, const Flags& flags) {
  const auto term = [](const Flags::Flag& flag) {
    return flag.is_positional() ? flag.value_text() + (flag.repeatable ? "..." : "")
                                : concat(flag.names, ' ', flag.value_text());
  };
  fmt::print("{}\nUsage: devbin {} [OPTIONS]", command.summary, command.name);
  for (const Flags::Flag& flag : flags.list()) {
    if (flag.is_positional()) fmt::print(" {}", term(flag));
  }
  fmt::print("\n\nArguments:\n");
  for (const Flags::Flag& flag : flags.list()) print_help_row(term(flag), flag.description());
  print_help_row("-h,--help", "Print this help");
  if (!command.examples.empty()) fmt::print("\nExamples:\n  {}\n", join(command.examples, "\n  "));
}

}  // namespace devbin

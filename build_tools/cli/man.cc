// devbin man: the manual page, in roff, from what each command declares for its --help.
#include <fmt/format.h>

#include "build_tools/cli/command.h"
#include "support/text.h"

namespace devbin {
namespace {

std::string roff_text(std::string_view text) {
  std::string escaped = "\\&";  // So that a leading '.' or quote starts no request.
  for (const char c : text) {
    switch (c) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      case '\n':
        escaped += ' ';
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

class RoffFlags final : public Flags {
 public:
  void flag(const std::string& names, bool&, const std::string& help) override {
    print(names, help, {.value_name = ""});
  }
  void option(const std::string& names, std::string&, const std::string& help,
              const Details& details) override {
    print(names, help, details);
  }
  void option(const std::string& names, uint32_t&, const std::string& help,
              const Details& details) override {
    print(names, help, details);
  }
  void option(const std::string& names, std::vector<std::string>&, const std::string& help,
              const Details& details) override {
    print(names, help, details);
  }
  void ordered_option(const std::string& names, std::function<void(const std::string&)>,
                      const std::string& help, const Details& details) override {
    print(names, help, details);
  }

 private:
  static void print(const std::string& names, const std::string& help, const Details& details) {
    const std::string value =
        details.choices.empty() ? details.value_name : join(details.choices, "|");
    fmt::print(".TP\n{}\\fI{}\\fR\n{}.{}{}\n",
               names.starts_with('-') ? concat("\\fB", roff_text(names), "\\fR ") : "",
               roff_text(value), roff_text(help), details.required ? " Required." : "",
               details.variable.empty() ? "" : concat(" Default: $", details.variable, '.'));
  }
};

constexpr std::string_view kManualHead = R"(.TH DEVBIN 1 "" "devbin )" DEVBIN_VERSION R"("
.SH NAME
devbin \- build, pack, embed, inspect and run GPU kernels
.SH SYNOPSIS
\fBdevbin\fR \fICOMMAND\fR [\fIARGUMENT\fR...]
.SH DESCRIPTION
Results go to standard output, and reasons to standard error.
An argument \fB@\fIFILE\fR stands for the words in that file.
Every command takes \fB\-\-help\fR, and \fB\-\-map\fR \fIFILE\fR, which adds rows to the target map.
.SH COMMANDS
)";

constexpr std::string_view kManualFoot = R"(.SH EXIT STATUS
.IP 0
Done.
.IP 1
The answer is no: no match, a stale image, a compile error, a wrong result.
.IP 2
Wrong usage or selector.
.IP 3
A toolchain, driver or device is missing or fails; or the system rejects, as with a full disk.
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
      RoffFlags flags;
      info.make()->declare(flags);
      for (const std::string& example : info.examples) {
        fmt::print(".PP\n.EX\n$ {}\n.EE\n", roff_text(example));
      }
    }
    fmt::print("{}", kManualFoot);
  }
};

}  // namespace

const CommandInfo kManCommand = {"man", make_command<ManCommand>};

}  // namespace devbin

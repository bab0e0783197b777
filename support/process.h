// Runs other programs, always from an argument vector: no text ever reaches a shell.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace devbin {

/// A program and its arguments.
using CommandLine = std::vector<std::string>;

inline void append(CommandLine& command, const CommandLine& arguments) {
  command.insert(command.end(), arguments.begin(), arguments.end());
}

struct ProcessResult {
  int status = 0;      ///< 128 plus the signal, for a program that was killed.
  std::string output;  ///< Standard output and standard error, interleaved.
};

/// Waits for the program, which reads an empty standard input. `variables` ("NAME=VALUE") override
/// our own environment. Throws kNoToolchain if it cannot start. Safe from any thread.
/// The program and its children are killed if devbin is.
ProcessResult run_process(const CommandLine& command, std::span<const std::string> variables = {});

/// Runs the program in place of this process. Throws kBadInput if it cannot start.
[[noreturn]] void replace_process(const CommandLine& command);

/// Empty if it is not set.
std::string environment_variable(const char* name);
std::map<std::string, std::string> environment_variables();
void set_environment_variable(const char* name, const std::string& value);

/// The executable at `name`, or, for a name with no slash, the first on PATH.
std::optional<std::filesystem::path> find_program(const std::filesystem::path& name);

/// The command, quoted so that it can be pasted into a POSIX shell.
std::string quote_command(const CommandLine& command);

}  // namespace devbin

// Runs other programs, always from an argument vector: no text ever reaches a shell.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace devbin {

/// A program and its arguments.
using CommandLine = std::vector<std::string>;

inline void append(CommandLine& command, const CommandLine& words) {
  command.insert(command.end(), words.begin(), words.end());
}

struct ProcessResult {
  int status = 0;      ///< 128 plus the signal, for a program that was killed.
  std::string output;  ///< Standard output and standard error, as they came.
};

/// Waits for the program, which reads an empty standard input. `variables` ("NAME=VALUE") are laid
/// over our own environment. Throws kNoToolchain if it cannot start. Safe from any thread.
/// The program and its children are killed if devbin is.
ProcessResult run_process(const CommandLine& command, std::span<const std::string> variables = {});

/// Empty where it is not set.
std::string environment_variable(const char* name);

/// The executable at `name`, or, for a name with no slash, the first on PATH.
std::optional<std::filesystem::path> find_program(const std::filesystem::path& name);

/// The command, quoted so that it can be pasted into a POSIX shell.
std::string quote_command(const CommandLine& command);

}  // namespace devbin

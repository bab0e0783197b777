// Runs other programs, always from an argument vector: no text ever reaches a shell.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace devbin {

/// A program and its arguments.
using CommandLine = std::vector<std::string>;

struct ProcessResult {
  int status = 0;      ///< 128 plus the signal, for a program that was killed.
  std::string output;  ///< Standard output and standard error, as they came.
};

/// Waits for the program, which reads an empty standard input. `variables` ("NAME=VALUE") are laid
/// over our own environment. Throws kNoToolchain if it cannot start. Safe from any thread.
ProcessResult run_process(const CommandLine& command, std::span<const std::string> variables = {});

/// The executable at `name`, or, for a name with no slash, the first on PATH.
std::optional<std::filesystem::path> find_program(const std::filesystem::path& name);

/// The command, quoted so that it can be pasted into a POSIX shell.
std::string quote_command(const CommandLine& command);

/// The reverse: words between white space, with '...', "..." and backslashes, and no expansion.
CommandLine split_command(std::string_view text);

}  // namespace devbin

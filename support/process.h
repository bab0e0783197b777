// Runs other programs, always from an argument vector, so that no text reaches a shell; and runs
// independent work on several threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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

/// How many cores this process may run on, which a container or `taskset` can limit.
uint32_t usable_cores();

/// Calls `work` for 0 to `count` - 1, starting them in order, on at most `jobs` threads; 0 means
/// `usable_cores()`. After a failure nothing more starts, and the first by index is thrown.
void run_in_parallel(size_t count, uint32_t jobs, const std::function<void(size_t)>& work);

/// Splits at white space outside single or double quotes. A backslash escapes the next character,
/// which may be a line end only inside quotes. Variables and patterns are not expanded.
std::vector<std::string> split_words(std::string_view text);

/// Replaces each "@FILE" before a "--" with the arguments in that file. Files do not nest.
std::vector<std::string> expand_argument_files(const std::vector<std::string>& arguments);

}  // namespace devbin

#include "build_tools/system/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "targets/error.h"

namespace devbin {
namespace {

std::vector<char*> environment_with(std::span<const std::string> variables) {
  std::vector<char*> entries;
  for (const std::string& variable : variables) {
    entries.push_back(const_cast<char*>(variable.c_str()));
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    const auto replaces = [&](const std::string& variable) { return variable.starts_with(name); };
    if (std::ranges::none_of(variables, replaces)) entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  return entries;
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 1 << 14> buffer;
  for (ssize_t count = 0; (count = read(descriptor, buffer.data(), buffer.size())) != 0;) {
    if (count > 0) text.append(buffer.data(), static_cast<size_t>(count));
    if (count < 0 && errno != EINTR) break;
  }
  return text;
}

bool is_executable_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

std::string quote_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_-+=/.,:@%", c) != nullptr;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace

ProcessResult run_process(const CommandLine& command, std::span<const std::string> variables) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const std::vector<char*> environment = environment_with(variables);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    const char* cause = std::strerror(errno);
    fail(Fault::kSystem, "cannot run '", command.front(), "': ", cause);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  ProcessResult result{.output = read_to_end(ends[0])};
  close(ends[0]);
  if (error != 0) {
    fail(Fault::kNoToolchain, "cannot run '", command.front(), "': ", std::strerror(error));
  }

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<std::filesystem::path> find_program(const std::filesystem::path& name) {
  if (name.has_parent_path()) return is_executable_file(name) ? std::optional(name) : std::nullopt;
  const std::string folders = environment_variable("PATH");
  for (const std::filesystem::path folder : split(folders, ":")) {
    if (is_executable_file(folder / name)) return folder / name;
  }
  return std::nullopt;
}

std::string quote_command(const CommandLine& command) {
  CommandLine quoted;
  std::ranges::transform(command, std::back_inserter(quoted), quote_word);
  return join(quoted, " ");
}

}  // namespace devbin

#include "support/process.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "support/error.h"

namespace devbin {
namespace {

std::vector<char*> argument_pointers(const CommandLine& command) {
  std::vector<char*> pointers;
  for (const std::string& each : command) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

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

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    const char* cause = std::strerror(errno);
    fail(Fault::kSystem, "cannot start a program: ", cause);
  }
  return ends;
}

struct Spawned {
  pid_t id = 0;
  int error = 0;
};

/// Starts a program in the process group `group`, or in a new one for 0. A descriptor of -1 means
/// /dev/null.
Spawned spawn(const CommandLine& command, std::span<const std::string> variables, pid_t group,
              int input, int output) {
  const std::vector<char*> arguments = argument_pointers(command);
  const std::vector<char*> environment = environment_with(variables);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (const int source = stream == STDIN_FILENO ? input : output; source >= 0) {
      posix_spawn_file_actions_adddup2(&actions, source, stream);
    } else {
      posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    }
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawnattr_setpgroup(&attributes, group);
  Spawned child;
  child.error = posix_spawnp(&child.id, arguments[0], &actions, &attributes, arguments.data(),
                             environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return child;
}

/// The process group of every program that devbin runs, and of their own children. Its leader
/// reads a pipe from devbin, and kills the group if the pipe closes before a line arrives. So the
/// group ends however devbin is killed, which a signal handler could not ensure.
class ChildGroup {
 public:
  ChildGroup() {
    // If the parent left SIGCHLD ignored, the kernel would discard every exit status.
    std::signal(SIGCHLD, SIG_DFL);
    pipe_ = make_pipe();
    const char* script = "trap '' TERM HUP; read line || { kill 0; sleep 0.2; kill -9 0; }";
    leader_ = spawn({"/bin/sh", "-c", script}, {}, 0, pipe_[0], -1);
    if (leader_.error != 0)
      fail(Fault::kSystem, "cannot run /bin/sh: ", std::strerror(leader_.error));
  }
  ~ChildGroup() {
    if (write(pipe_[1], "\n", 1) == 1) waitpid(leader_.id, nullptr, 0);
  }

  pid_t id() const { return leader_.id; }

 private:
  std::array<int, 2> pipe_{};
  Spawned leader_;
};

}  // namespace

ProcessResult run_process(const CommandLine& command, std::span<const std::string> variables) {
  static const ChildGroup kGroup;
  const std::array<int, 2> ends = make_pipe();
  const Spawned child = spawn(command, variables, kGroup.id(), -1, ends[1]);
  close(ends[1]);
  ProcessResult result{.output = read_to_end(ends[0])};
  close(ends[0]);
  if (child.error != 0) {
    fail(Fault::kNoToolchain, "cannot run '", command.front(), "': ", std::strerror(child.error));
  }

  int status = 0;
  while (waitpid(child.id, &status, 0) < 0) {
    if (errno == EINTR) continue;
    const char* cause = std::strerror(errno);
    fail(Fault::kSystem, "cannot get the exit status of '", command.front(), "': ", cause);
  }
  result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::map<std::string, std::string> environment_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '='))
      variables.emplace(std::string(*entry, equals - *entry), equals + 1);
  }
  return variables;
}

void set_environment_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);
}

void replace_process(const CommandLine& command) {
  execvp(command.front().c_str(), argument_pointers(command).data());
  fail(Fault::kBadInput, "cannot run ", command.front(), ": ", std::strerror(errno));
}

std::optional<std::filesystem::path> find_program(const std::filesystem::path& name) {
  if (name.has_parent_path()) return is_executable_file(name) ? std::optional(name) : std::nullopt;
  const std::string directories = environment_variable("PATH");
  for (const std::filesystem::path directory : split(directories, ":")) {
    if (is_executable_file(directory / name)) return directory / name;
  }
  return std::nullopt;
}

uint32_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace devbin

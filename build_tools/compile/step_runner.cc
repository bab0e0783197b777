#include "build_tools/compile/step_runner.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include "support/error.h"
#include "support/parallel.h"
#include "support/report.h"

namespace devbin {
namespace {

// Several images are under way for each slot, and their programs start in the order of asking. So
// the long compiles go first, and the short last steps fill the end of the build.
constexpr uint32_t kTasksForEachSlot = 4;

std::string command_text(const CommandLine& command, CommandLine variables) {
  if (!variables.empty()) variables.insert(variables.begin(), "env");
  append(variables, command);
  return quote_command(variables);
}

}  // namespace

StepRunner::StepRunner(const BuildOptions& options)
    : verbose_(options.verbose), slots_(options.parallel != 0 ? options.parallel : usable_cores()) {
  // It fixes __DATE__ and __TIME__.
  if (environment_variable("SOURCE_DATE_EPOCH").empty()) variables_ = {"SOURCE_DATE_EPOCH=0"};
}

StepRunner::~StepRunner() { print(""); }

void StepRunner::for_each(size_t count, const std::function<void(size_t)>& task) const {
  run_in_parallel(count, slots_ * kTasksForEachSlot, task);
}

ProcessResult StepRunner::try_run(const CommandLine& command, std::vector<std::string> variables) {
  const std::string shown = command_text(command, variables);
  append(variables, variables_);
  std::unique_lock lock(mutex_);
  const size_t ticket = asked_++;
  turn_.wait(lock, [&] { return ticket < finished_ + slots_; });
  ProcessResult result;
  if (!failure_) {
    if (verbose_) print(shown + "\n");
    lock.unlock();
    try {
      result = run_process(command, variables);
      lock.lock();
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
    }
  }
  ++finished_;
  turn_.notify_all();
  if (failure_) std::rethrow_exception(failure_);
  return result;
}

void StepRunner::run(const CommandLine& command, const std::string& subject,
                     std::vector<std::string> variables) {
  const std::string shown = command_text(command, variables);
  const ProcessResult result = try_run(command, std::move(variables));
  const std::lock_guard lock(mutex_);
  if (result.status != 0 && !failure_) {
    const bool ends_line = result.output.empty() || result.output.ends_with('\n');
    failure_ = std::make_exception_ptr(Failure(
        Fault::kFailed, concat(subject, " failed with status ", result.status, ":\n", result.output,
                               ends_line ? "" : "\n", "The command was:\n  ", shown)));
  }
  if (failure_) std::rethrow_exception(failure_);
  if (warnings_.insert(result.output).second && !result.output.empty()) {
    print(concat("devbin: note: ", subject, " said:\n", result.output));
  }
}

void StepRunner::note(const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (warnings_.insert(text).second) print(concat("devbin: note: ", text, '\n'));
}

void StepRunner::show_progress(size_t done, size_t total, const std::string& subject) {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return;
  const std::lock_guard lock(mutex_);
  print(concat('[', done, '/', total, "] ", subject));
  progress_shown_ = true;
}

void StepRunner::print(const std::string& text) {
  const std::string line =
      (std::exchange(progress_shown_, false) ? "\r\x1b[K" : "") + escape_control_characters(text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace devbin

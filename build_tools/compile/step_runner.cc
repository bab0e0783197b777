#include "build_tools/compile/step_runner.h"

#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <memory>
#include <thread>
#include <utility>

#include "targets/error.h"

namespace devbin {
namespace {

// Several images are under way for each slot, and their programs start in the order of asking. So
// the long compiles go first, and the short last steps fill the end of the build.
constexpr size_t kTasksForEachSlot = 4;

size_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

StepRunner::StepRunner(const BuildOptions& options)
    : verbose_(options.verbose), slots_(options.parallel != 0 ? options.parallel : usable_cores()) {
  // It fixes __DATE__ and __TIME__.
  if (environment_variable("SOURCE_DATE_EPOCH").empty()) variables_ = {"SOURCE_DATE_EPOCH=0"};
}

StepRunner::~StepRunner() { print(""); }

void StepRunner::for_each(size_t count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    try {
      for (size_t index = 0; (index = next++) < count;) task(index);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(count, slots_ * kTasksForEachSlot)) {
      helpers.emplace_back(work);
    }
    work();
  }
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void StepRunner::run(const CommandLine& command, const std::string& subject) {
  std::unique_lock lock(mutex_);
  const size_t ticket = asked_++;
  turn_.wait(lock, [&] { return ticket < finished_ + slots_; });
  const auto end_turn = [&](std::unique_lock<std::mutex>* held) {
    if (!held->owns_lock()) held->lock();
    ++finished_;
    turn_.notify_all();
  };
  const std::unique_ptr<std::unique_lock<std::mutex>, decltype(end_turn)> turn(&lock, end_turn);
  if (failure_) std::rethrow_exception(failure_);
  if (verbose_) print(quote_command(command) + "\n");

  lock.unlock();
  const ProcessResult result = run_process(command, variables_);
  lock.lock();

  if (result.status != 0 && !failure_) {
    const bool ends_line = result.output.empty() || result.output.ends_with('\n');
    failure_ = std::make_exception_ptr(
        Failure(Fault::kFailed,
                concat(subject, " failed with status ", result.status, ":\n", result.output,
                       ends_line ? "" : "\n", "The command was:\n  ", quote_command(command))));
  }
  if (result.status != 0) std::rethrow_exception(failure_);
  if (warnings_.insert(result.output).second && !result.output.empty()) {
    print(concat("devbin: note: ", subject, " said:\n", result.output));
  }
}

void StepRunner::show_progress(size_t done, size_t total, const std::string& subject) {
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return;
  const std::lock_guard lock(mutex_);
  print(concat('[', done, '/', total, "] ", subject));
  progress_shown_ = true;
}

void StepRunner::print(const std::string& text) {
  const std::string line = (std::exchange(progress_shown_, false) ? "\r\x1b[K" : "") + text;
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace devbin

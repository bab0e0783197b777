// Runs steps, a limited number at a time, shows what they print, and collects what they read.
#pragma once

#include <condition_variable>
#include <mutex>

#include "build_tools/compile/input_watch.h"
#include "support/text.h"

namespace devbin {

/// Shared by all images of a build. Safe from any thread.
class ProcessPool {
 public:
  ProcessPool(uint32_t parallel, bool verbose);
  ~ProcessPool() { print(""); }

  /// Calls `task` with each index, on enough threads to keep every slot busy.
  void for_each(size_t count, const std::function<void(size_t)>& task) const;

  /// Waits for a free slot. Once any step has failed, nothing starts, and this throws that failure.
  ProcessResult run(const CommandLine& command, std::vector<std::string> variables = {});

  /// Shows the program's warnings once. For a failure it throws kFailed with the program's own
  /// message and a command that repeats it.
  void report(const ProcessResult& result, const std::string& subject, const CommandLine& command,
              const std::vector<std::string>& variables = {});

  /// Prints a note, unless it has been printed already.
  void note(const std::string& text);
  /// Shown only on a terminal, where the next line replaces it. A total of 0 clears it.
  void show_progress(size_t done, size_t total, const std::string& subject);

 private:
  void print(const std::string& text);

  const bool verbose_;
  const uint32_t slots_;
  std::mutex mutex_;
  std::condition_variable turn_;
  size_t requested_ = 0;
  size_t finished_ = 0;
  std::exception_ptr failure_;
  std::set<std::string> printed_;
  bool progress_shown_ = false;
};

/// Runs the steps of one image.
class StepExecutor {
 public:
  StepExecutor(const CompileContext& context, ProcessPool& pool) : context_(context), pool_(pool) {}

  /// In parallel. Throws kFailed if one fails.
  void run(const std::vector<Step>& steps);
  void run_one(const Step& step) { report(step, try_run(step)); }
  /// Prints nothing, and a failure does not stop the build until it is passed to report().
  ProcessResult try_run(const Step& step);
  void report(const Step& step, const ProcessResult& result);
  void note(const std::string& text) { pool_.note(concat(context_.job.title(), ": ", text)); }

  const StepReads& reads() const { return reads_; }

 private:
  CommandLine launched_command(const Step& step) const;
  ProcessResult run_and_trace(const Step& step, StepReads& reads);
  ProcessResult run_shared(const Step& step, StepReads& reads);

  const CompileContext& context_;
  ProcessPool& pool_;
  std::mutex mutex_;
  StepReads reads_;
};

/// Differs for another build of devbin, another working directory, or another compiler environment.
std::string build_environment_key();

}  // namespace devbin

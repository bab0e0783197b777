// Runs the programs of a build, a limited number at a time, and tells the user what they said.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "build_tools/compile/build_images.h"

namespace devbin {

/// Safe from any thread.
class StepRunner {
 public:
  explicit StepRunner(const BuildOptions& options);
  ~StepRunner();

  /// Calls `task` with each index, on enough threads to keep every slot busy.
  void for_each(size_t count, const std::function<void(size_t)>& task) const;

  /// Waits for its turn. Throws kFailed with the program's own message, and the command. After
  /// that no other program starts, and every call throws the same.
  void run(const CommandLine& command, const std::string& subject,
           std::vector<std::string> variables = {});

  /// The same, but it returns the program's status and output in place of reporting them.
  ProcessResult try_run(const CommandLine& command, std::vector<std::string> variables = {});

  /// Prints a note, unless it has been printed already.
  void note(const std::string& text);

  /// Shown only on a terminal, where the next line replaces it.
  void show_progress(size_t done, size_t total, const std::string& subject);

 private:
  void print(const std::string& text);

  const bool verbose_;
  const uint32_t slots_;
  std::vector<std::string> variables_;
  std::mutex mutex_;
  std::condition_variable turn_;
  size_t asked_ = 0;
  size_t finished_ = 0;
  std::exception_ptr failure_;
  std::set<std::string> warnings_;
  bool progress_shown_ = false;
};

}  // namespace devbin

// Turns the files that steps read into an InputSet, notices those that changed between the start of
// the steps and the moment when they were hashed, and stores the result as a stamp.
#pragma once

#include <set>

#include "build_tools/compile/steps.h"

namespace devbin {

struct StepReads {
  std::vector<std::string> tools;  ///< Step::tool, in the order of first use.
  std::set<fs::path> project_files;
  std::set<fs::path> named_files;  ///< See Step::named_files.
  std::set<fs::path> toolchain_files;
  std::set<fs::path> system_headers;  ///< They are not watched.

  /// Adds what is known before the step runs.
  void add_declared(const Step& step);
  void merge(const StepReads& other);
};

/// A cache entry. It tells whether an output is up to date without reading any source.
struct Stamp {
  std::string key;  ///< A hash of the commands and their environment.
  std::string image_hash;
  StepReads reads;  ///< An image's stamp keeps only the tools.
  InputSet inputs;
  /// The file_identity() of each input and toolchain file; empty if it changed during the build.
  std::map<fs::path, std::string> identities;
  std::set<fs::path> changed_named_files;  ///< They changed during the build, so may be outputs.

  /// The files that have changed since the compiler read them, and new shadowing headers.
  std::vector<fs::path> changed_files() const;
};

/// A missing or damaged file gives a stamp with an empty key.
Stamp read_stamp(const fs::path& file);
void write_stamp(const fs::path& file, const Stamp& stamp);

class InputWatch {
 public:
  /// Construct it before the first step starts. The files in `expected` and `previous` are compared
  /// with their present state. Any other file is judged by its change time, which can raise a false
  /// alarm if clocks differ; a second build, with the first as `previous`, then decides.
  InputWatch(const ImageJob& job, const StepReads& expected, const Stamp& previous);

  /// A file that only an option names, and that changed in this build and the previous one, is an
  /// output of the build and is left out.
  Stamp finish(const StepReads& reads);

  /// After finish(): whether an input satisfies mentions_target_macro().
  bool saw_target_macro() const { return saw_target_macro_; }

 private:
  bool is_unchanged(const fs::path& file, const std::string& identity) const;
  void add_file(const fs::path& file);
  void add_mentions(const fs::path& includer, std::string_view text);

  const ImageJob& job_;
  const int64_t start_time_;
  std::map<fs::path, std::string> before_;
  std::set<fs::path> changed_last_time_;
  std::vector<fs::path> include_directories_;
  const StepReads* reads_ = nullptr;
  std::map<fs::path, std::string> hashes_;
  std::set<std::string> outside_includes_;
  bool saw_target_macro_ = false;
  Stamp result_;
};

}  // namespace devbin

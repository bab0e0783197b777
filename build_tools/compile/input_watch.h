// Turns the files that a build's steps read into an InputSet, and notices those that changed
// between the start of the steps and the moment at which they were hashed.
#pragma once

#include <map>
#include <set>

#include "build_tools/compile/image_build.h"
#include "build_tools/manifest/input_set.h"

namespace devbin {

/// file_identity() by path.
using FileIdentities = std::map<fs::path, std::string>;

struct WatchedInputs {
  InputSet inputs;
  /// Of every input and toolchain file. It is empty for a file that changed during the build.
  FileIdentities identities;
  /// Files that the options name and that changed during the build: probably outputs.
  std::set<fs::path> changed_named_files;
};

class InputWatch {
 public:
  /// Construct it before the first step starts. The files in `expected` and `previous` are compared
  /// with their present state. Any other file is judged by its change time, which can raise a false
  /// alarm where clocks differ; a second build, with the first as `previous`, then settles it.
  InputWatch(const ImageJob& job, const BuildTrace& expected, const WatchedInputs& previous);

  /// A file that only an option names, and that changed in this build and the previous one, is an
  /// output of the build and is left out.
  WatchedInputs finish(const BuildTrace& trace);

 private:
  bool is_unchanged(const fs::path& file, const std::string& identity) const;
  void add_file(const fs::path& file);
  void add_mentions(const fs::path& includer, std::string_view text);

  const ImageJob& job_;
  const int64_t start_time_;
  FileIdentities before_;
  std::set<fs::path> changed_last_time_;
  std::vector<fs::path> include_directories_;
  const BuildTrace* trace_ = nullptr;
  std::map<fs::path, std::string> hashes_;
  std::set<std::string> outside_includes_;
  WatchedInputs result_;
};

}  // namespace devbin

// What tells one set of compilers from another in the key of a Bazel action.
#pragma once

#include <map>

#include "build_tools/compile/input_watch.h"

namespace devbin {

class CompilerIdentity {
 public:
  /// Adds the programs that would build the job. Compiles nothing.
  void add_job(Toolchains& toolchains, const ImageJob& job);
  void add_file(const fs::path& file) { reads_.toolchain_files.insert(file); }
  void add_version(const std::string& version) { reads_.add_declared({.tool = version}); }

  /// Versions, and files by name and hash. It has no path, so that machines can share a cache.
  /// `hashes` remembers the hashes between calls, since a compiler can be very large.
  std::vector<std::string> lines(std::map<fs::path, std::string>& hashes) const;

 private:
  StepReads reads_;
};

}  // namespace devbin

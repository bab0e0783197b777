// The files that Bazel knows an action to read. Without a sandbox, or by an absolute path, a
// compiler can read others, and then an edit would leave a stale image in Bazel's caches.
#pragma once

#include <set>

#include "support/files.h"

namespace devbin {

class DeclaredInputs {
 public:
  /// `list` has a path on each line, relative to the working directory. Some may be directories.
  explicit DeclaredInputs(const fs::path& list);

  /// The logical path under which `file` is declared, which is the same in every checkout. Throws
  /// kBadInput if it is not declared.
  fs::path locate(const fs::path& file) const;

 private:
  std::set<fs::path> paths_;
};

}  // namespace devbin

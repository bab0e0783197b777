#include "build_tools/cli/bazel/declared_inputs.h"

#include "support/error.h"
#include "support/paths.h"

namespace devbin {

DeclaredInputs::DeclaredInputs(const fs::path& list) {
  const std::string text = read_file(list);
  for (const std::string_view line : split(text, "\n")) paths_.insert(logical_path(line));
}

fs::path DeclaredInputs::locate(const fs::path& file) const {
  if (paths_.contains(file)) return file;
  // Bazel's inputs are symbolic links, which a program may have followed.
  const fs::path real = fs::weakly_canonical(file);
  for (const fs::path& path : paths_) {
    if (path_below(path, file)) return file;
    if (const auto below = path_below(fs::weakly_canonical(path), real))
      return logical_path(path / *below);
  }
  fail(Fault::kBadInput, "'", shown_path(file),
       "' is an input that Bazel does not know of; add it to hdrs or data, or its library to deps");
}

}  // namespace devbin

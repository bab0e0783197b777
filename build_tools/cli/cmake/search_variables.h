// The environment variables that select compilers or change their output. As with CMake's own, the
// values from the configure step hold for the build, whichever shell or IDE starts it.
#pragma once

#include "support/files.h"

namespace devbin {

inline fs::path search_variables_file(const fs::path& work_directory) {
  return work_directory / "search_variables";
}

/// Sets the variables in `file` that are not set now, and writes all of them back.
void remember_search_variables(const fs::path& file);

/// Sets the variables in `file`. Returns whether the build's own environment adds compiler options
/// that the configure step did not have.
bool restore_search_variables(const fs::path& file);

}  // namespace devbin

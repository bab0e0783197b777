// The environment variables that lead to compilers. As with CMake's own, what the configure step
// was shown holds for the build, whichever shell or IDE starts it.
#pragma once

#include "build_tools/system/files.h"

namespace devbin {

/// Takes over from `file` those that are not set now, and writes all of them back.
void remember_search_variables(const fs::path& file);

void restore_search_variables(const fs::path& file);

}  // namespace devbin

// Device sources in the compile_commands.json that CMake writes.
#pragma once

#include <string_view>

#include "support/files.h"

namespace devbin {

/// Appends the entries of a JSON array to `database` in place, so that the cost does not grow with
/// the project. `receipt` records that this was done, until CMake writes the database again.
/// Processes may call it at the same time.
void add_compile_commands(const fs::path& database, std::string_view entries_json,
                          const fs::path& receipt);

}  // namespace devbin

// Device sources in the compile_commands.json that CMake writes.
#pragma once

#include <string_view>

#include "build_tools/system/files.h"

namespace devbin {

/// Appends the entries that `database` lacks. Processes may do so side by side.
void add_compile_commands(const fs::path& database, std::string_view entries_json);

}  // namespace devbin

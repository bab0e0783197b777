#include "build_tools/cmake/calls/compile_database.h"

#include <nlohmann/json.hpp>

#include "build_tools/system/folder_lock.h"
#include "targets/error.h"

namespace devbin {

void add_compile_commands(const fs::path& database, std::string_view entries_json) {
  const FolderLock lock(database.parent_path());  // Not the file, which is replaced.
  auto entries = nlohmann::ordered_json::parse(read_file(database), nullptr, false);
  if (!entries.is_array()) {
    fail(Fault::kBadInput, database.string(), ": not a list of commands; configure again");
  }
  for (const auto& entry : nlohmann::ordered_json::parse(entries_json)) {
    if (std::find(entries.begin(), entries.end(), entry) == entries.end()) entries.push_back(entry);
  }
  // Each module adds its entries when the file is newer than its last visit, which must come to
  // pass only when CMake has written it anew.
  const fs::file_time_type written = fs::last_write_time(database);
  write_file(database, entries.dump(2) + '\n');
  fs::last_write_time(database, written);
}

}  // namespace devbin

#include "build_tools/cmake/calls/compile_database.h"

#include <fcntl.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>

#include "targets/error.h"

namespace devbin {

void add_compile_commands(const fs::path& database, std::string_view entries_json) {
  // The folder is locked, because the file is replaced. The lock ends with the process.
  flock(open(database.parent_path().c_str(), O_RDONLY | O_CLOEXEC), LOCK_EX);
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

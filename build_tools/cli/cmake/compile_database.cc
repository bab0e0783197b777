#include "build_tools/cli/cmake/compile_database.h"

#include <fstream>

#include "support/error.h"
#include "support/files.h"
#include "support/mapped_file.h"

namespace devbin {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

/// A JSON array without its closing bracket and the white space around that.
std::string_view without_closing_bracket(std::string_view array) {
  const size_t bracket = array.find_last_not_of(kJsonSpace);
  if (bracket == array.npos || bracket == 0 || array[bracket] != ']') return {};
  return array.substr(0, array.find_last_not_of(kJsonSpace, bracket - 1) + 1);
}

}  // namespace

void add_compile_commands(const fs::path& database, std::string_view entries_json,
                          const fs::path& receipt) {
  const DirectoryLock lock(database.parent_path());
  // Each module's rule runs when the database is newer than its last visit. That must happen only
  // when CMake writes the file, so the time is put back.
  const fs::file_time_type generated = fs::last_write_time(database);
  const std::string state = concat(generated.time_since_epoch().count(), entries_json);
  if (without_closing_bracket(entries_json) == "[" ||
      (fs::exists(receipt) && read_file(receipt) == state))
    return;

  const MappedFile mapped(database);
  const std::string_view head = without_closing_bracket(mapped.bytes());
  if (head.empty()) {
    fail(Fault::kBadInput, database.string(), ": not a list of commands; configure again");
  }
  const std::string tail = concat(head.ends_with('[') ? "" : ",", entries_json.substr(1));
  std::ofstream file(database, std::ios::in | std::ios::binary);
  file.seekp(static_cast<std::streamoff>(head.size())) << tail << std::flush;
  if (!file)
    fail(Fault::kSystem, "cannot write '", database.string(),
         "'; free some disk space and configure again");
  file.close();
  fs::last_write_time(database, generated);
  write_file(receipt, state);
}

}  // namespace devbin

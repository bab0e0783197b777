#include "build_tools/system/report.h"

#include <fmt/core.h>

namespace devbin {

void report_note(std::string_view message) { fmt::print(stderr, "devbin: note: {}\n", message); }

void report_error(std::string_view message) { fmt::print(stderr, "devbin: error: {}\n", message); }

}  // namespace devbin

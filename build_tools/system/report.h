// What the tool tells people on standard error.
#pragma once

#include <string_view>

namespace devbin {

/// Prints "devbin: note: ...", whole, from any thread.
void report_note(std::string_view message);
void report_error(std::string_view message);

}  // namespace devbin

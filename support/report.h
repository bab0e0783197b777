// What the tool prints for people. Control characters other than line ends and tabs are escaped, so
// that a path or a compiler's message cannot control the terminal.
#pragma once

#include <string>
#include <string_view>

#include "support/error.h"

namespace devbin {

/// Print "devbin: note: ..." on standard error, in one piece, from any thread. They never throw.
void report_note(std::string_view message);
void report_warning(std::string_view message);
void report_error(std::string_view message);

/// Prints a line on standard output.
void print_line(std::string_view line);

std::string escape_control_characters(std::string_view text);

bool standard_error_is_terminal();

/// Opens /dev/null on closed standard streams. Otherwise a file that is opened later would take a
/// stream's descriptor, and messages would be written into it.
void reserve_standard_streams();

/// With each control character, line ends included, written as \xNN.
std::string printable(std::string_view text);

/// Runs `action`, and applies printable() to the message of any Failure that it throws.
template <typename Action>
decltype(auto) with_printable_errors(Action&& action) {
  try {
    return action();
  } catch (const Failure& failure) {
    fail(failure.fault(), printable(failure.what()));
  }
}

}  // namespace devbin

// Names inside a file are anyone's bytes. They pass through here on their way to a terminal.
#pragma once

#include <string>
#include <string_view>

#include "targets/error.h"

namespace devbin {

/// With each control character, line ends included, written as \xNN.
std::string printable(std::string_view text);

/// Runs `action`, and makes printable the message of a Failure that leaves it.
template <typename Action>
decltype(auto) with_printable_errors(Action&& action) {
  try {
    return action();
  } catch (const Failure& failure) {
    fail(failure.fault(), printable(failure.what()));
  }
}

}  // namespace devbin

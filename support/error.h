// The one error type. Code throws it; the C ABI and the tool's main() each catch it in one place.
#pragma once

#include <stdexcept>
#include <string>

#include "support/text.h"

namespace devbin {

/// The comments give the tool's exit status.
enum class Fault {
  kNoMatch,      ///< 1: no image runs on the device.
  kFailed,       ///< 1: the answer is no: a stale image, a compile error, a wrong result.
  kUsage,        ///< 2: a wrong argument, flag or selector.
  kNotFound,     ///< 2: no module, variant, kernel or global has that name.
  kNoToolchain,  ///< 3
  kNoDriver,     ///< 3
  kOldDriver,    ///< 3: the driver lacks a function that we call.
  kNoDevice,     ///< 3
  kDriver,       ///< 3: the driver rejected a call.
  kUnsupported,  ///< 3: the backend or the device cannot do what was asked.
  kSystem,       ///< 3: a system call failed, for example on a full disk.
  kBadInput,     ///< 4: a file is missing or invalid.
};

class Failure : public std::runtime_error {
 public:
  Failure(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

[[noreturn]] void throw_failure(Fault fault, std::initializer_list<TextPiece> message);

/// A message names the subject, what is wrong and the fix, with no full stop at its end.
template <typename... Parts>
[[noreturn]] void fail(Fault fault, const Parts&... parts) {
  throw_failure(fault, {TextPiece(parts)...});
}

/// Runs `action`, and puts "subject: " before the message of any Failure that it throws.
template <typename Action>
decltype(auto) about(std::string_view subject, Action&& action) {
  try {
    return action();
  } catch (const Failure& failure) {
    fail(failure.fault(), subject, ": ", failure.what());
  }
}

}  // namespace devbin

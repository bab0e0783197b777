// Intercepts devbin's calls to the real driver. The program is linked with --wrap=dlsym, so each
// function that the runtime looks up comes from here, and the runtime itself needs no switch.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace scenario::spy {

/// How many of devbin's calls of `function` have succeeded.
int successes(const std::string& function);
int total_calls();

/// Runs `action`, in which the first call fails that has not yet been failed from the same call
/// stack. Returns that function's name, or nothing once every call has had its turn.
std::optional<std::string> fail_next_call(const std::function<void()>& action);
/// Those of the backend's functions that could be failed, but never were.
std::vector<std::string> never_failed(const std::string& backend);

/// Before the driver is opened: devbin gets `substitute`, which may be null, for `function`.
void replace(const std::string& function, void* substitute);

/// A function of the real driver, for the scenario's own calls, which are not counted.
void* real_function(const std::string& function);

}  // namespace scenario::spy

#define ROCR(function) \
  reinterpret_cast<decltype(&(function))>(scenario::spy::real_function(#function))

template <typename... Args>
int call_hip(const char* function, Args... args) {
  return reinterpret_cast<int (*)(Args...)>(scenario::spy::real_function(function))(args...);
}

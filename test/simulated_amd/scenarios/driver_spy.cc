#include "test/simulated_amd/scenarios/driver_spy.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <set>

#include "runtime/hip/hip_api.h"
#include "runtime/hsa/hsa_api.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void* __real_dlsym(void* library, const char* name);

namespace scenario::spy {
namespace {

using namespace devbin;

/// Calls that clean up or explain: nobody is left to tell of their failure.
const std::set<std::string> kNeverFailed = {
    "hsa_shut_down",          "hsa_status_string",
    "hsa_executable_destroy", "hsa_code_object_reader_destroy",
    "hipModuleUnload",        "hipGetLastError",
    "hipEventDestroy",        "hipStreamDestroy",
    "hsa_queue_destroy"};

/// Relaxed, so that counting adds no ordering that would hide a race from ThreadSanitizer.
struct Function {
  void* forwarder = nullptr;
  bool can_fail = false;
  std::atomic<void*> real = nullptr;
  std::atomic<int> calls = 0;
  std::atomic<int> successes = 0;
  bool has_failed = false;
};

bool is_armed = false;
std::optional<std::string> victim;
std::map<std::string, void*> substitutes;

Function& function_named(const std::string& name);

bool takes_its_turn_to_fail(const char* name) {
  if (!is_armed || !function_named(name).can_fail) return false;
  static std::set<std::vector<void*>> failed_stacks;
  std::vector<void*> stack(64);
  stack.resize(backtrace(stack.data(), static_cast<int>(stack.size())));
  if (!failed_stacks.insert(stack).second) return false;
  is_armed = false;
  victim = name;
  function_named(name).has_failed = true;
  return true;
}

template <typename Name, typename Pointer>
struct Forwarder;

template <typename Name, typename Result, typename... Args>
struct Forwarder<Name, Result (*)(Args...)> {
  static constexpr bool kReturnsStatus =
      std::is_same_v<Result, HsaStatus> || std::is_same_v<Result, HipError>;

  static Result call(Args... args) {
    Function& function = function_named(Name()());
    function.calls.fetch_add(1, std::memory_order_relaxed);
    const auto real =
        reinterpret_cast<Result (*)(Args...)>(function.real.load(std::memory_order_relaxed));
    if constexpr (kReturnsStatus) {
      // HSA_STATUS_ERROR, and hipErrorUnknown.
      if (takes_its_turn_to_fail(Name()())) return std::is_same_v<Result, HsaStatus> ? 0x1000 : 999;
      const Result status = real(args...);
      if (status == 0) function.successes.fetch_add(1, std::memory_order_relaxed);
      return status;
    } else {
      return real(args...);
    }
  }
};

template <typename Pointer, typename Name>
void add_function(std::map<std::string, Function>& all, Name name) {
  Function& function = all[name()];
  function.forwarder = reinterpret_cast<void*>(&Forwarder<Name, Pointer>::call);
  function.can_fail = Forwarder<Name, Pointer>::kReturnsStatus && !kNeverFailed.contains(name());
}

std::map<std::string, Function>& functions() {
  static auto& all = *[] {
    auto* made = new std::map<std::string, Function>;
#define ADD_FUNCTION(name, need, ...) \
  add_function<std::add_pointer_t<__VA_ARGS__>>(*made, [] { return #name; });
    DEVBIN_HSA_FUNCTIONS(ADD_FUNCTION)
    DEVBIN_HIP_FUNCTIONS(ADD_FUNCTION)
    return made;
  }();
  return all;
}

Function& function_named(const std::string& name) { return functions().at(name); }

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void* __wrap_dlsym(void* library, const char* name) {
  void* real = substitutes.contains(name) ? substitutes.at(name) : __real_dlsym(library, name);
  if (real == nullptr || !functions().contains(name)) return real;
  function_named(name).real.store(real, std::memory_order_relaxed);
  return function_named(name).forwarder;
}

int successes(const std::string& function) { return function_named(function).successes; }

int total_calls() {
  int total = 0;
  for (const auto& [name, function] : functions()) total += function.calls;
  return total;
}

std::optional<std::string> fail_next_call(const std::function<void()>& action) {
  victim.reset();
  is_armed = true;
  action();
  is_armed = false;
  return victim;
}

std::vector<std::string> never_failed(const std::string& backend) {
  std::vector<std::string> names;
  for (const auto& [name, function] : functions()) {
    if (name.starts_with(backend) && function.can_fail && !function.has_failed) {
      names.push_back(name);
    }
  }
  return names;
}

void replace(const std::string& function, void* substitute) { substitutes[function] = substitute; }

void* real_function(const std::string& function) {
  const char* library =
      function.starts_with("hsa") ? "libhsa-runtime64.so.1" : std::getenv("SCENARIO_HIP");
  return __real_dlsym(dlopen(library, RTLD_NOW), function.c_str());
}

}  // namespace scenario::spy

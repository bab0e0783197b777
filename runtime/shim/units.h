// The translation units of every repacked library in the process. The shim holds back a unit's
// registration calls, and replays them when a hook first sees one of its kernels or variables.
// No function here throws or changes errno.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "runtime/shim/call_cache.h"
#include "runtime/shim/gpu_runtime.h"

namespace devbin::shim {

/// Takes the place of the vendor's registration handle.
struct Unit;

/// Returns null if there is no memory or no runtime. The other functions accept that.
Unit* add_unit(const RuntimeVendor& vendor, const void* wrapper) noexcept;
/// Holds back a call that registers the kernel or variable at `address`. `arguments` are those
/// after the handle, at most nine.
void add_registration(Unit* unit, size_t function, Word address,
                      std::initializer_list<Word> arguments) noexcept;
void end_registrations(Unit* unit) noexcept;
/// Registers the unit with every installed image, and does not start the driver.
void register_at_load(Unit* unit) noexcept;
void remove_unit(Unit* unit) noexcept;

/// Registers the unit, and calls `function` with its real handle. Returns 0 if that is impossible.
Word call_with_handle(Unit* unit, size_t function) noexcept;

extern constinit CallCache prepared_calls;
const GpuRuntime* prepare_first_call(const RuntimeVendor& vendor, Word address,
                                     Word caller) noexcept;

/// Registers the unit that `address` belongs to, if any. Returns the runtime that the call at
/// `caller` goes to, or null if the process has none.
inline const GpuRuntime* prepare_call(const RuntimeVendor& vendor, Word address, Word caller) {
  const GpuRuntime* runtime = prepared_calls.find(address, caller);
  if (runtime != nullptr && runtime->vendor == &vendor) [[likely]]
    return runtime;
  return prepare_first_call(vendor, address, caller);
}

}  // namespace devbin::shim

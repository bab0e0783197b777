// Libraries register while the dynamic linker holds its lock, and starting a driver takes that
// lock. So no lock of ours is held while we start a driver or look up a symbol. A unit's lock is
// held while it is decoded and registered; the registry's lock is taken after it, and only briefly.
#include "runtime/shim/units.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/process_state.h"
#include "runtime/shim/repacked_library.h"
#include "runtime/shim/unit_images.h"
#include "support/error.h"

namespace devbin::shim {

constinit CallCache prepared_calls;

struct Library {
  LoadedFile file;
  const GpuRuntime* runtime = nullptr;
  SideDirectory side_directory;
  std::vector<DeviceModel> devices;  ///< Under the registry's lock. Empty until a first use.
};

struct Unit {
  std::shared_ptr<Library> library;
  const RepackedWrapper* repacked = nullptr;  ///< Null if its code was left in the library.
  /// The host address in each registration call. Writing it takes both locks.
  std::vector<Word> addresses;

  std::mutex mutex;
  /// Each call that is held back: its function, the number of arguments, and the arguments.
  std::vector<Word> held_calls;
  bool has_ended = false;
  std::atomic<bool> is_registered = false;  ///< Later units read it without this lock.
  bool is_ready = false;  ///< It was also checked against the GPUs, or it has been removed.
  void* handle = nullptr;

  // The runtime reads these until the unit is unregistered.
  std::optional<UnitImages> images;
  Container container;
  struct {
    uint32_t magic;
    uint32_t version;
    const char* container;
    void* vendor_data;
  } wrapper{};
};

namespace {

struct Registry {
  std::vector<std::shared_ptr<Unit>> units;  ///< In the order of their registration.
  std::list<GpuRuntime> runtimes;
  uint64_t changes = 0;

  void forget_prepared_calls() {
    ++changes;
    prepared_calls.clear();
  }
};

class LockedRegistry {
 public:
  LockedRegistry() {
    if (registry_ == nullptr) registry_ = new Registry;  // It outlives exit handlers.
  }
  Registry* operator->() const { return registry_; }

 private:
  static inline constinit std::mutex mutex_;
  static inline constinit Registry* registry_ = nullptr;
  ForkSafeLock lock_{mutex_};
};

template <typename Action>
void as_guest(const Action& action) noexcept {
  const int callers_errno = errno;
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "devbin: cannot register the GPU code of a library: %s\n", error.what());
  }
  errno = callers_errno;
}

bool variable_is_on(const char* name) {
  const char* value = trusted_environment_variable(name);
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

std::shared_ptr<Library> find_library(const RuntimeVendor& vendor, Word address) {
  const LockedRegistry registry;
  for (auto unit = registry->units.rbegin(); unit != registry->units.rend(); ++unit) {
    const std::shared_ptr<Library>& library = (*unit)->library;
    if (library->runtime->vendor == &vendor && library->file.contains(address)) return library;
  }
  return nullptr;
}

/// The library at `address`, or null if it can reach no runtime of that vendor.
std::shared_ptr<Library> open_library(const RuntimeVendor& vendor, Word address) {
  if (std::shared_ptr<Library> known = find_library(vendor, address)) return known;
  auto library = std::make_shared<Library>();
  library->file = find_loaded_file(address);
  GpuRuntime bound = bind_runtime(vendor, library->file);
  if (bound.functions[kRegisterBinary] == nullptr) return nullptr;
  const LockedRegistry registry;
  const auto same = std::ranges::find(registry->runtimes, bound);
  library->runtime = same != registry->runtimes.end()
                         ? &*same
                         : &registry->runtimes.emplace_back(std::move(bound));
  return library;
}

std::vector<DeviceModel> devices_of(Library& library) {
  if (const LockedRegistry registry; !library.devices.empty()) return library.devices;
  std::vector<DeviceModel> devices = library.runtime->vendor->visible_devices(*library.runtime);
  const LockedRegistry registry;
  return library.devices = std::move(devices);
}

void send_registration(const Unit& unit, size_t function, std::span<const Word> arguments) {
  const GpuRuntime& runtime = *unit.library->runtime;
  if (runtime.functions[function] == nullptr) return;
  std::array<Word, 9> all{};  // A function ignores the arguments after its last.
  std::ranges::copy(arguments, all.begin());
  std::apply([&](auto... each) { runtime.call<void>(function, unit.handle, each...); }, all);
}

/// The sorted addresses that an earlier unit of the same library has too: those of templates and
/// inline variables. A runtime keeps the first registration of an address, so a later unit must not
/// take one over by being used first.
std::vector<Word> addresses_of_earlier_units(const Unit& unit) {
  std::vector<Word> own = unit.addresses;
  std::ranges::sort(own);
  std::vector<Word> shared;
  const LockedRegistry registry;
  for (const std::shared_ptr<Unit>& earlier : registry->units) {
    if (earlier.get() == &unit || own.empty()) break;
    if (earlier->library != unit.library) continue;
    for (const Word address : earlier->addresses) {
      if (std::ranges::binary_search(own, address)) shared.push_back(address);
    }
  }
  std::ranges::sort(shared);
  return shared;
}

/// The same for one address of a unit that is registered before those earlier units.
bool is_held_back_by_earlier_unit(const Unit& unit, Word address) {
  const LockedRegistry registry;
  for (const std::shared_ptr<Unit>& earlier : registry->units) {
    if (earlier.get() == &unit) break;
    if (earlier->library == unit.library && !earlier->is_registered &&
        std::ranges::count(earlier->addresses, address) != 0) {
      return true;
    }
  }
  return false;
}

/// Registers the images that have been chosen. The caller holds the unit's lock.
void replay_registration(Unit& unit, std::span<const Word> skipped_addresses) {
  const GpuRuntime& runtime = *unit.library->runtime;
  unit.container = runtime.vendor->make_container(unit.images->take_chosen());
  unit.wrapper = {runtime.vendor->wrapper_magic, unit.repacked->vendor_version,
                  unit.container.data(), unit.repacked->vendor_data};
  unit.handle = runtime.call<void*>(kRegisterBinary, &unit.wrapper);
  unit.is_registered = true;
  const std::vector<Word> held_calls = std::move(unit.held_calls);
  std::span<const Word> calls = held_calls;
  for (size_t index = 0; !calls.empty(); ++index) {
    if (!std::ranges::binary_search(skipped_addresses, unit.addresses[index])) {
      send_registration(unit, calls[0], calls.subspan(2, calls[1]));
    }
    calls = calls.subspan(2 + calls[1]);
  }
  if (unit.has_ended) send_registration(unit, kEndRegistration, {});
}

UnitImages& open_images(Unit& unit) {
  if (unit.images) return *unit.images;
  return unit.images.emplace(*unit.repacked, unit.library->file, unit.library->side_directory);
}

void make_ready(Unit& unit) {
  if (const ForkSafeLock lock(unit.mutex); unit.is_ready) return;
  const std::vector<DeviceModel> devices = devices_of(*unit.library);
  const ForkSafeLock lock(unit.mutex);
  if (unit.is_ready) return;
  UnitImages& images = open_images(unit);
  // For a unit that was registered at load, this only reports missing files.
  for (const DeviceModel& device : devices) images.choose_for(device);
  if (!unit.is_registered) {
    if (devices.empty() || variable_is_on(unit.library->runtime->vendor->force_jit_variable)) {
      images.choose_all();
    }
    replay_registration(unit, addresses_of_earlier_units(unit));
    watch_for_exit();
  }
  unit.images.reset();
  unit.is_ready = true;
}

/// The first unit that has `address`, preferring those of the caller's library. A scan costs
/// microseconds once for each kernel that is used, where an index would cost time for every kernel.
std::shared_ptr<Unit> find_owner(const RuntimeVendor& vendor, Word address, Word caller) {
  const std::shared_ptr<Library> calling = find_library(vendor, caller);
  const LockedRegistry registry;
  std::shared_ptr<Unit> first;
  for (const std::shared_ptr<Unit>& unit : registry->units) {
    if (unit->library->runtime->vendor != &vendor) continue;
    if (std::ranges::find(unit->addresses, address) == unit->addresses.end()) continue;
    if (!calling || unit->library->runtime == calling->runtime) return unit;
    if (!first) first = unit;
  }
  return first;
}

/// After a tail call, `caller` is in whatever called the library, which may have no runtime.
const GpuRuntime* runtime_of_caller(const RuntimeVendor& vendor, Word caller) {
  if (const std::shared_ptr<Library> library = open_library(vendor, caller)) {
    return library->runtime;
  }
  const LockedRegistry registry;
  for (const std::shared_ptr<Unit>& unit : registry->units) {
    if (unit->library->runtime->vendor == &vendor) return unit->library->runtime;
  }
  return nullptr;
}

}  // namespace

Unit* add_unit(const RuntimeVendor& vendor, const void* wrapper) noexcept {
  Unit* added = nullptr;
  as_guest([&] {
    const auto unit = std::make_shared<Unit>();
    unit->library = open_library(vendor, reinterpret_cast<Word>(wrapper));
    if (!unit->library) {
      fail(Fault::kNoDriver, "none of its dependencies defines ",
           vendor.functions[kRegisterBinary]);
    }
    const auto* repacked = static_cast<const RepackedWrapper*>(wrapper);
    if (repacked->magic == RepackedWrapper::kMagic) {
      unit->repacked = repacked;
    } else {
      unit->handle = unit->library->runtime->call<void*>(kRegisterBinary, wrapper);
      unit->is_ready = true;
      unit->is_registered = true;
    }
    const LockedRegistry registry;
    registry->units.push_back(unit);
    registry->forget_prepared_calls();
    added = unit.get();
  });
  if (added != nullptr && added->repacked != nullptr &&
      ((added->repacked->flags & RepackedWrapper::kRegisterAtLoad) != 0 ||
       variable_is_on("DEVBIN_SHIM_EAGER"))) {
    register_at_load(added);
  }
  return added;
}

void add_registration(Unit* unit, size_t function, Word address,
                      std::initializer_list<Word> arguments) noexcept {
  if (unit == nullptr) return;
  std::span<const Word> words = arguments;
  while (!words.empty() && words.back() == 0) words = words.first(words.size() - 1);
  as_guest([&] {
    const ForkSafeLock lock(unit->mutex);
    std::vector<Word>& held = unit->held_calls;
    // Reserving first keeps the two lists in step if memory runs out.
    if (const size_t size = held.size() + 2 + words.size(); size > held.capacity()) {
      held.reserve(2 * size);
    }
    {
      const LockedRegistry registry;
      unit->addresses.push_back(address);
      registry->forget_prepared_calls();
    }
    if (unit->is_registered) {
      if (!is_held_back_by_earlier_unit(*unit, address)) send_registration(*unit, function, words);
      return;
    }
    held.insert(held.end(), {function, words.size()});
    held.insert(held.end(), words.begin(), words.end());
  });
}

void end_registrations(Unit* unit) noexcept {
  if (unit == nullptr) return;
  as_guest([&] {
    const ForkSafeLock lock(unit->mutex);
    unit->has_ended = true;
    if (unit->is_registered) send_registration(*unit, kEndRegistration, {});
  });
}

void register_at_load(Unit* unit) noexcept {
  if (unit == nullptr) return;
  as_guest([&] {
    const ForkSafeLock lock(unit->mutex);
    if (unit->is_registered) return;
    open_images(*unit).assume_any_device();
    replay_registration(*unit, addresses_of_earlier_units(*unit));
  });
}

void remove_unit(Unit* unit) noexcept {
  if (unit == nullptr) return;
  as_guest([&] {
    // A runtime that started after the library was loaded has run its own exit handlers by now.
    if (unit->repacked != nullptr && process_is_exiting()) return;
    std::shared_ptr<Unit> removed;
    {
      const LockedRegistry registry;
      const auto found = std::ranges::find(registry->units, unit, &std::shared_ptr<Unit>::get);
      if (found == registry->units.end()) return;
      removed = *found;
      registry->units.erase(found);
      registry->forget_prepared_calls();
    }
    {
      const ForkSafeLock lock(unit->mutex);
      unit->is_ready = true;
    }
    if (unit->is_registered && unit->handle != nullptr) {
      unit->library->runtime->call<void>(kUnregisterBinary, unit->handle);
    }
  });
}

Word call_with_handle(Unit* unit, size_t function) noexcept {
  if (unit == nullptr) return 0;
  void* handle = nullptr;
  as_guest([&] {
    make_ready(*unit);
    handle = unit->handle;
  });
  return handle == nullptr ? 0 : unit->library->runtime->call<Word>(function, handle);
}

const GpuRuntime* prepare_first_call(const RuntimeVendor& vendor, Word address,
                                     Word caller) noexcept {
  const GpuRuntime* runtime = nullptr;
  as_guest([&] {
    const uint64_t changes = LockedRegistry()->changes;
    if (const std::shared_ptr<Unit> unit = find_owner(vendor, address, caller)) {
      // If this throws, the runtime reports an unknown kernel, and the next call tries again.
      runtime = unit->library->runtime;
      make_ready(*unit);
    } else {
      runtime = runtime_of_caller(vendor, caller);
    }
    const LockedRegistry registry;
    if (runtime != nullptr && registry->changes == changes) {
      prepared_calls.insert(address, caller, runtime);
    }
  });
  return runtime;
}

}  // namespace devbin::shim

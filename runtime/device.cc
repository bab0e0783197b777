// The devices of this process, and the C API for them and their memory.
#include "runtime/device.h"

#include <map>
#include <mutex>
#include <vector>

#include "runtime/boundary.h"
#include "runtime/process_state.h"
#include "support/error.h"

namespace devbin {
namespace {

// A driver that failed to open is tried again, as the program may load one later.
class OpenBackend {
 public:
  explicit OpenBackend(const BackendEntry& entry) : entry_(entry) {}

  std::string_view name() const { return entry_.name; }

  Backend& backend() {
    const ForkSafeLock lock(mutex_);
    if (!backend_) {
      backend_ = about(name(), entry_.open);
      watch_for_exit();
    }
    return *backend_;
  }

  devbin_device& device(void* native) {
    Backend& driver = backend();
    const ForkSafeLock lock(mutex_);
    const auto known = by_native_.find(native);
    if (known != by_native_.end() && known->second->context->alive()) return *known->second;

    auto device = std::make_unique<devbin_device>();
    device->context = driver.open(native);
    device->description = device->context->describe();
    device->limits = device->context->limits();
    device->name = entry_.numbered ? concat(name(), ':', device->description.ordinal) : entry_.name;
    device->model = device->description.model.text();
    device->driver = device->description.model.driver.text();
    device->info = {device->name.c_str(),
                    device->model.c_str(),
                    device->description.product.c_str(),
                    device->driver.c_str(),
                    native,
                    device->description.model.loads_generics};
    return *(by_native_[native] = devices_.emplace_back(std::move(device)).get());
  }

  devbin_device& numbered_device(size_t ordinal) {
    const size_t count = backend().device_count();
    if (ordinal >= count) {
      fail(Fault::kNoDevice, "there is no ", name(), ':', ordinal, "; the driver reports ", count,
           count == 1 ? " device" : " devices");
    }
    return device(backend().native_device(ordinal));
  }

 private:
  const BackendEntry& entry_;
  std::mutex mutex_;
  std::unique_ptr<Backend> backend_;
  std::vector<std::unique_ptr<devbin_device>> devices_;  ///< Includes dead ones that callers hold.
  std::map<void*, devbin_device*> by_native_;
};

// Never destroyed, so that nothing of ours runs at exit.
const std::vector<OpenBackend*>& open_backends() {
  const ForkGuard guard;  // Initializing a static takes a lock.
  static const auto* const all = [] {
    auto* backends = new std::vector<OpenBackend*>;
    for (const BackendEntry& entry : backend_entries()) backends->push_back(new OpenBackend(entry));
    return backends;
  }();
  return *all;
}

OpenBackend& backend_named(std::string_view name) {
  const std::string wanted = lower_case(name);
  std::vector<std::string> names;
  for (OpenBackend* backend : open_backends()) {
    if (backend->name() == wanted) return *backend;
    names.emplace_back(backend->name());
  }
  fail(Fault::kUsage, "unknown backend '", name, "'; the backends are ", join(names, ", "));
}

devbin_device& named_device(std::string_view name) {
  const size_t colon = name.find(':');
  OpenBackend& backend = backend_named(name.substr(0, colon));
  if (colon == std::string_view::npos) {
    const std::optional<void*> current = backend.backend().current_device();
    return current ? backend.device(*current) : backend.numbered_device(0);
  }
  const std::optional<uint32_t> ordinal = parse_number(name.substr(colon + 1));
  if (!ordinal) fail(Fault::kUsage, "'", name, "' is not a device; write ", backend.name(), ":0");
  return backend.numbered_device(*ordinal);
}

devbin_device& default_device() {
  const std::vector<OpenBackend*>& backends = open_backends();
  std::exception_ptr broken;
  for (OpenBackend* backend : std::span(backends).first(backends.size() - 1)) {
    try {
      return backend->numbered_device(0);
    } catch (const Failure& failure) {
      write_log(failure.what());
      const bool absent =
          failure.fault() == Fault::kNoDriver || failure.fault() == Fault::kNoDevice;
      if (!absent && !broken) broken = std::current_exception();
    }
  }
  // A broken driver must not look like a missing one, which would send the work to the CPU.
  if (broken) std::rethrow_exception(broken);
  return backends.back()->numbered_device(0);
}

}  // namespace

void require_copy_pointers(const void* to, const void* from) {
  non_null(static_cast<const char*>(to), "to");
  non_null(static_cast<const char*>(from), "from");
}

DeviceDescription describe_device(std::string_view backend, size_t ordinal) {
  return backend_named(backend).backend().describe(ordinal);
}

Context& live_context(const devbin_device& device) {
  if (!device.context->alive()) fail(Fault::kUsage, device.name, ": ", kContextDestroyed);
  return *device.context;
}

}  // namespace devbin

using namespace devbin;

devbin_status devbin_device_count(const char* backend, size_t* count) {
  return guarded([&] {
    size_t& counted = cleared(count, "count");
    counted = backend_named(&non_null(backend, "backend")).backend().device_count();
  });
}

devbin_status devbin_device_get(const char* name, devbin_device** device) {
  return guarded([&] {
    devbin_device*& found = cleared(device, "device");
    found = name != nullptr ? &named_device(name) : &default_device();
  });
}

devbin_status devbin_device_from_native(const char* backend, void* native, devbin_device** device) {
  return guarded([&] {
    devbin_device*& found = cleared(device, "device");
    found = &backend_named(&non_null(backend, "backend")).device(native);
  });
}

const devbin_device_info* devbin_device_get_info(const devbin_device* device) {
  return device != nullptr ? &device->info : nullptr;
}

const devbin_device_limits* devbin_device_get_limits(const devbin_device* device) {
  return device != nullptr ? &device->limits : nullptr;
}

devbin_status devbin_device_enter(devbin_device* device, void** previous) {
  return guarded([&] {
    void*& saved = cleared(previous, "previous");
    saved = on_device(non_null(device, "device"), [](Context& context) { return context.enter(); });
  });
}

// It also works after a reset of the context, which leaves it current.
devbin_status devbin_device_leave(devbin_device* device, void* previous) {
  return guarded([&] {
    if (process_is_exiting()) return;
    about(non_null(device, "device").name, [&] { device->context->leave(previous); });
  });
}

devbin_status devbin_alloc(devbin_device* device, size_t size, void** pointer) {
  return guarded([&] {
    void*& memory = cleared(pointer, "pointer");
    on_device(non_null(device, "device"), [&](Context& context) {
      if (size > 0) memory = context.allocate(size);
    });
  });
}

devbin_status devbin_free(devbin_device* device, void* pointer) {
  return guarded([&] {
    if (pointer == nullptr || process_is_exiting()) return;
    on_device(non_null(device, "device"), [&](Context& context) { context.free(pointer); });
  });
}

devbin_status devbin_upload(devbin_device* device, void* to, const void* from, size_t size) {
  return guarded([&] {
    if (size == 0) return;
    require_copy_pointers(to, from);
    wait_on_device(non_null(device, "device"),
                   [&](Context& context) { context.upload(to, from, size); });
  });
}

devbin_status devbin_download(devbin_device* device, void* to, const void* from, size_t size) {
  return guarded([&] {
    if (size == 0) return;
    require_copy_pointers(to, from);
    wait_on_device(non_null(device, "device"),
                   [&](Context& context) { context.download(to, from, size); });
  });
}

devbin_status devbin_wait(devbin_device* device, void* stream) {
  return guarded([&] {
    wait_on_device(non_null(device, "device"),
                   [&](Context& context) { device->pending_streams.wait(context, stream); });
  });
}

devbin_status devbin_wait_other_streams(devbin_device* device) {
  return guarded([&] {
    wait_on_device(non_null(device, "device"),
                   [&](Context& context) { device->pending_streams.wait_all(context); });
  });
}

// The C API for devices and their memory.
#include "runtime/boundary.h"
#include "runtime/device.h"
#include "runtime/process_exit.h"

using namespace devbin;

namespace {

void require_copy_ends(const void* to, const void* from) {
  given(static_cast<const char*>(to), "to");
  given(static_cast<const char*>(from), "from");
}

}  // namespace

devbin_status devbin_device_count(const char* backend, size_t* count) {
  return guarded([&] {
    size_t& counted = cleared(count, "count");
    counted = count_devices(&given(backend, "backend"));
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
    found = &adopted_device(&given(backend, "backend"), native);
  });
}

const devbin_device_info* devbin_device_get_info(const devbin_device* device) {
  return device != nullptr ? &device->info : nullptr;
}

devbin_status devbin_alloc(devbin_device* device, size_t size, void** pointer) {
  return guarded([&] {
    void*& memory = cleared(pointer, "pointer");
    Context& context = live_context(given(device, "device"));
    if (size > 0) memory = context.allocate(size);
  });
}

devbin_status devbin_free(devbin_device* device, void* pointer) {
  return guarded([&] {
    if (pointer == nullptr || process_is_exiting()) return;
    live_context(given(device, "device")).free(pointer);
  });
}

devbin_status devbin_upload(devbin_device* device, void* to, const void* from, size_t size) {
  return guarded([&] {
    if (size == 0) return;
    require_copy_ends(to, from);
    live_context(given(device, "device")).upload(to, from, size);
  });
}

devbin_status devbin_download(devbin_device* device, void* to, const void* from, size_t size) {
  return guarded([&] {
    if (size == 0) return;
    require_copy_ends(to, from);
    live_context(given(device, "device")).download(to, from, size);
  });
}

devbin_status devbin_wait(devbin_device* device, void* stream) {
  return guarded([&] {
    Context& context = live_context(given(device, "device"));
    device->pending_streams.wait(context, stream);
  });
}

devbin_status devbin_wait_other_streams(devbin_device* device) {
  return guarded([&] {
    Context& context = live_context(given(device, "device"));
    device->pending_streams.wait_all(context);
  });
}

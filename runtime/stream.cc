// The C API for streams and events.
#include <atomic>

#include "runtime/boundary.h"
#include "runtime/device.h"
#include "runtime/process_state.h"

struct devbin_event {
  devbin_event(devbin_device& device, devbin::Context& context)
      : device(device), marker(context.create_marker()) {}

  devbin_device& device;
  const std::unique_ptr<devbin::StreamMarker> marker;
  std::atomic<bool> recorded = false;
};

using namespace devbin;

namespace {

void require_event_of(const devbin_device& device, const devbin_event& event) {
  if (&event.device == &device) return;
  fail(Fault::kUsage, "the event belongs to ", event.device.name,
       event.device.name == device.name ? " in another context" : "", "; use an event of ",
       device.name);
}

void wait_for_event(devbin_event& event) {
  if (event.recorded) wait_on_device(event.device, [&](Context&) { event.marker->wait(); });
}

}  // namespace

devbin_status devbin_stream_create(devbin_device* device, void** stream) {
  return guarded([&] {
    void*& created = cleared(stream, "stream");
    created = on_device(non_null(device, "device"),
                        [](Context& context) { return context.create_stream(); });
  });
}

devbin_status devbin_stream_destroy(devbin_device* device, void* stream) {
  return guarded([&] {
    if (stream == nullptr || process_is_exiting()) return;
    on_device(non_null(device, "device"),
              [&](Context& context) { context.destroy_stream(stream); });
  });
}

devbin_status devbin_stream_copy(devbin_device* device, void* stream, void* to, const void* from,
                                 size_t size) {
  return guarded([&] {
    if (size == 0) return;
    require_copy_pointers(to, from);
    wait_on_device(non_null(device, "device"),
                   [&](Context& context) { context.copy(stream, to, from, size); });
    device->pending_streams.add(stream);
  });
}

devbin_status devbin_stream_wait_event(devbin_device* device, void* stream, devbin_event* event) {
  return guarded([&] {
    require_event_of(non_null(device, "device"), non_null(event, "event"));
    if (event->recorded) on_device(*device, [&](Context&) { event->marker->block(stream); });
  });
}

devbin_status devbin_event_create(devbin_device* device, devbin_event** event) {
  return guarded([&] {
    devbin_event*& created = cleared(event, "event");
    created = on_device(non_null(device, "device"),
                        [&](Context& context) { return new devbin_event(*device, context); });
  });
}

void devbin_event_destroy(devbin_event* event) {
  if (!process_is_exiting()) delete event;
}

devbin_status devbin_event_record(devbin_event* event, void* stream) {
  return guarded([&] {
    wait_on_device(non_null(event, "event").device,
                   [&](Context&) { event->marker->record(stream); });
    event->recorded = true;
  });
}

devbin_status devbin_event_wait(devbin_event* event) {
  return guarded([&] { wait_for_event(non_null(event, "event")); });
}

devbin_status devbin_event_elapsed(devbin_event* start, devbin_event* end, double* seconds) {
  return guarded([&] {
    double& elapsed = cleared(seconds, "seconds");
    require_event_of(non_null(start, "start").device, non_null(end, "end"));
    if (!start->recorded || !end->recorded) {
      fail(Fault::kUsage, "the event '", start->recorded ? "end" : "start",
           "' was never recorded; record both events first");
    }
    wait_for_event(*start);
    wait_for_event(*end);
    elapsed = on_device(end->device,
                        [&](Context&) { return end->marker->seconds_since(*start->marker); });
  });
}

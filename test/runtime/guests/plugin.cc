// A library that owns packs and memory through the C++ types, and may be unloaded.
#include <devbin/devbin.hpp>

/// What the pack's kernel makes of 1.
extern "C" float RUN_PACK(const char* path) {
  const auto pack = devbin::Pack::open_file(path);
  const auto device = devbin::Device::get("host").value();
  const auto module = device.load(pack.value().handle()).value();
  float value = 1;
  module.kernel<void(float*, uint32_t)>("scale").value()({}, &value, 1).value();
  return value;
}

/// Leaves a module, memory and an error behind, for the library's own end to clear.
extern "C" void leave_things(const char* path) {
  static devbin::Pack pack = devbin::Pack::open_file(path).value();
  static devbin::Buffer<float> buffer;
  const auto device = devbin::Device::get("cuda:0").value();
  device.load(pack.handle()).value();
  buffer = device.alloc<float>(4).value();
  if (device.load(pack.handle(), "absent")) std::abort();
}

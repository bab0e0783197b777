// devbin's C++20 API: a thin layer over <devbin/devbin.h>, whose comments and statuses apply.
//
//   auto device = devbin::Device::get().value();
//   auto module = device.load(blas_pack()).value();
//   auto saxpy = module.kernel<void(float, const float*, float*, uint32_t)>("saxpy").value();
//   auto x = device.upload(std::vector<float>(1024, 1)).value();
//   auto y = device.upload(std::vector<float>(1024, 3)).value();
//   saxpy({.grid = 4, .block = 256}, 2, x.data(), y.data(), 1024).value();
//   std::vector<float> result = y.download().value();
//
// Every call returns a Result; only its value() throws. Device, Module and Kernel are handles to
// copy freely. Pack, Image, Buffer, Stream and Event own what they hold.
#ifndef DEVBIN_DEVBIN_HPP_
#define DEVBIN_DEVBIN_HPP_

#include <devbin/devbin.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// If these functions were exported, one library's calls could bind to another's copy of devbin.
#define DEVBIN_LOCAL [[gnu::visibility("hidden")]]

namespace devbin {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(devbin_status status, const char* message) : std::runtime_error(message), status_(status) {}
  devbin_status status() const { return status_; }

 private:
  devbin_status status_;
};

/// A value or an error.
template <typename T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return !error_; }
  devbin_status status() const { return error_ ? error_->status() : DEVBIN_OK; }
  const char* message() const { return error_ ? error_->what() : ""; }

  /// Throws Error if there is no value; without exceptions, prints the message and aborts.
  T& value() & { return require(), *value_; }
  const T& value() const& { return require(), *value_; }
  T value() && { return require(), std::move(*value_); }

 private:
  void require() const {
    if (!error_) return;
#ifdef __cpp_exceptions
    throw Error(*error_);
#else
    std::fprintf(stderr, "devbin: %s\n", message());
    std::abort();
#endif
  }

  std::optional<T> value_;
  std::optional<Error> error_;
};

namespace detail {

template <typename T = std::monostate>
DEVBIN_LOCAL Result<T> result(devbin_status status, T value = {}) {
  if (status != DEVBIN_OK) return Error(status, devbin_last_error());
  return value;
}

/// Calls `function(arguments..., &handle)`, and wraps the handle.
template <typename Wrapper, typename Function, typename... Arguments>
DEVBIN_LOCAL Result<Wrapper> make(Function function, Arguments... arguments) {
  decltype(std::declval<Wrapper>().handle()) handle = nullptr;
  const devbin_status status = function(arguments..., &handle);
  return result(status, Wrapper(handle));
}

/// Stores the function that releases the handle. A destructor that named it could be inlined into
/// std::optional's, which is exported, and so be run on another copy's handle.
template <typename Handle>
using Owner = std::unique_ptr<Handle, void (*)(Handle*)>;

}  // namespace detail

class Image {
 public:
  DEVBIN_LOCAL explicit Image(devbin_image* handle = nullptr)
      : handle_(handle, devbin_image_release) {}

  devbin_image* handle() const { return handle_.get(); }
  DEVBIN_LOCAL const devbin_image_info& info() const { return *devbin_image_get_info(handle()); }
  DEVBIN_LOCAL const char* attribute(const char* key) const {
    return devbin_image_attribute(handle(), key);
  }

  DEVBIN_LOCAL Result<std::span<const std::byte>> bytes() const {
    const void* data = nullptr;
    const devbin_status status = devbin_image_data(handle(), &data);
    return detail::result(status,
                          std::span(static_cast<const std::byte*>(data), data ? info().size : 0));
  }

 private:
  detail::Owner<devbin_image> handle_;
};

DEVBIN_LOCAL inline Result<Image> select(devbin_pack* pack, const char* module, const char* model,
                                         const char* driver = nullptr) {
  return detail::make<Image>(devbin_pack_select, pack, module, model, driver);
}

/// A pack from a file or from memory. Its handle() can be used like an embedded pack.
class Pack {
 public:
  DEVBIN_LOCAL explicit Pack(devbin_pack* handle = nullptr) : handle_(handle, devbin_pack_close) {}

  DEVBIN_LOCAL static Result<Pack> open_file(const char* path) {
    return detail::make<Pack>(devbin_pack_open_file, path);
  }
  DEVBIN_LOCAL static Result<Pack> open_memory(const void* bytes, size_t size,
                                               const char* side_directory = nullptr) {
    return detail::make<Pack>(devbin_pack_open_memory, bytes, size, side_directory);
  }

  devbin_pack* handle() const { return handle_.get(); }

 private:
  detail::Owner<devbin_pack> handle_;
};

struct Dim3 {
  constexpr Dim3(uint32_t x_size = 1, uint32_t y_size = 1, uint32_t z_size = 1)
      : x(x_size), y(y_size), z(z_size) {}
  uint32_t x, y, z;
};

/// For `block`: the size that the kernel's producer recorded, as Triton's does.
inline constexpr Dim3 kDefaultBlock{0, 0, 0};

struct LaunchConfig {
  Dim3 grid{};
  Dim3 block{};
  uint32_t shared_bytes = 0;
  void* stream = nullptr;
};

/// A LaunchConfig, and the attributes of devbin_launch_ex().
struct LaunchOptions {
  Dim3 grid{};
  Dim3 block{};
  uint32_t shared_bytes = 0;
  void* stream = nullptr;
  Dim3 cluster{0, 0, 0};  ///< In blocks. Zeros mean the kernel's own size, or no cluster.
  bool cooperative = false;
  bool dependent = false;
};

namespace detail {

/// Returns `call(config, attributes, attribute_count)`.
template <typename Call>
[[gnu::always_inline]] DEVBIN_LOCAL inline devbin_status with_options(const LaunchOptions& options,
                                                                      const Call& call) {
  const auto& [grid, block, shared_bytes, stream, cluster, cooperative, dependent] = options;
  const devbin_launch_config config = {
      {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes, stream};
  std::array<devbin_launch_attribute, 3> attributes{};
  size_t used = 0;
  if ((cluster.x | cluster.y | cluster.z) != 0)
    attributes[used++] = {DEVBIN_LAUNCH_CLUSTER, {cluster.x, cluster.y, cluster.z}};
  if (cooperative) attributes[used++] = {DEVBIN_LAUNCH_COOPERATIVE, {1, 0, 0}};
  if (dependent) attributes[used++] = {DEVBIN_LAUNCH_DEPENDENT, {1, 0, 0}};
  return call(&config, used != 0 ? attributes.data() : nullptr, used);
}

/// The sizes of `args` must have been checked.
DEVBIN_LOCAL inline devbin_status launch(devbin_kernel* kernel, const LaunchOptions& options,
                                         const void* const* args, size_t count) {
  return with_options(
      options, [&](auto... how) { return devbin_launch_ex(kernel, how..., args, nullptr, count); });
}

}  // namespace detail

template <typename Signature>
class Kernel;

/// Returned by Module::kernel(), which checks `Params` against the image's parameters.
template <typename... Params>
class Kernel<void(Params...)> {
  static_assert((std::is_trivially_copyable_v<Params> && ...), "arguments are copied as bytes");

 public:
  Kernel() = default;

  devbin_kernel* handle() const { return handle_; }
  DEVBIN_LOCAL void* native() const { return devbin_kernel_native(handle_); }

  DEVBIN_LOCAL Result<> operator()(const LaunchConfig& shape, const Params&... args) const {
    const auto& [grid, block, shared_bytes, stream] = shape;
    const devbin_launch_config config = {
        {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes, stream};
    const std::array<const void*, sizeof...(Params)> values = {static_cast<const void*>(&args)...};
    return detail::result(devbin_launch(handle_, &config, values.data(), nullptr, values.size()));
  }

  /// Unlike operator(), this takes attributes, and does nothing if the grid is empty.
  DEVBIN_LOCAL Result<> launch(const LaunchOptions& options, const Params&... args) const {
    const std::array<const void*, sizeof...(Params)> values = {static_cast<const void*>(&args)...};
    return detail::result(detail::launch(handle_, options, values.data(), values.size()));
  }

  DEVBIN_LOCAL Result<uint32_t> occupancy(uint32_t block_threads, uint32_t shared_bytes = 0) const {
    uint32_t blocks = 0;
    const devbin_status status =
        devbin_kernel_occupancy(handle_, block_threads, shared_bytes, &blocks);
    return detail::result(status, blocks);
  }

 private:
  friend class Module;

  DEVBIN_LOCAL static Result<Kernel> find(devbin_module* module, const char* name) {
    const std::array<size_t, sizeof...(Params)> sizes = {sizeof(Params)...};
    Kernel kernel;
    devbin_status status = devbin_module_kernel(module, name, &kernel.handle_);
    if (status == DEVBIN_OK)
      status = devbin_kernel_check(kernel.handle_, sizes.data(), sizes.size());
    return detail::result(status, kernel);
  }

  devbin_kernel* handle_ = nullptr;
};

/// A variable in device memory.
struct Global {
  void* address = nullptr;
  size_t size = 0;
};

class Module {
 public:
  explicit Module(devbin_module* handle = nullptr) : handle_(handle) {}

  devbin_module* handle() const { return handle_; }
  DEVBIN_LOCAL const devbin_image_info& info() const { return *devbin_module_get_info(handle_); }
  DEVBIN_LOCAL void* native() const { return devbin_module_native(handle_); }
  DEVBIN_LOCAL const char* attribute(const char* key) const {
    return devbin_module_attribute(handle_, key);
  }

  /// Describes every kernel, and loads them all.
  DEVBIN_LOCAL Result<std::vector<const devbin_kernel_info*>> kernels() const {
    std::vector<const devbin_kernel_info*> all;
    size_t count = 0;
    devbin_status status = devbin_module_kernel_count(handle_, &count);
    while (status == DEVBIN_OK && all.size() < count) {
      devbin_kernel* found = nullptr;
      status = devbin_module_kernel_at(handle_, all.size(), &found);
      all.push_back(devbin_kernel_get_info(found));
    }
    return detail::result(status, std::move(all));
  }

  template <typename Signature>
  DEVBIN_LOCAL Result<Kernel<Signature>> kernel(const char* name) const {
    return Kernel<Signature>::find(handle_, name);
  }

  DEVBIN_LOCAL Result<Global> global(const char* name) const {
    Global found;
    const devbin_status status = devbin_module_global(handle_, name, &found.address, &found.size);
    return detail::result(status, found);
  }

  DEVBIN_LOCAL void unload() { devbin_module_unload(std::exchange(handle_, nullptr)); }

 private:
  devbin_module* handle_;
};

/// A counted reference: the module stays loaded while a copy of this exists.
class SharedModule {
 public:
  DEVBIN_LOCAL explicit SharedModule(devbin_module* handle = nullptr)
      : module_(handle), reference_(handle, devbin_module_release) {}

  devbin_module* handle() const { return module_.handle(); }
  const Module* operator->() const { return &module_; }

 private:
  Module module_;
  std::shared_ptr<devbin_module> reference_;
};

/// `size()` elements of device memory.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "elements are copied as bytes");

 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept
      : device_(other.device_),
        free_(other.free_),
        data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(device_, other.device_);
    std::swap(free_, other.free_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) free_(device_, data_);
  }

  T* data() const { return static_cast<T*>(data_); }
  size_t size() const { return size_; }

  /// First waits for the default stream, and for devbin's launches on every other stream.
  DEVBIN_LOCAL Result<std::vector<T>> download() const {
    std::vector<T> values(size_);
    devbin_status status = size_ > 0 ? devbin_wait_other_streams(device_) : DEVBIN_OK;
    if (status == DEVBIN_OK)
      status = devbin_download(device_, values.data(), data_, size_ * sizeof(T));
    return detail::result(status, std::move(values));
  }

 private:
  friend class Device;

  devbin_device* device_ = nullptr;
  decltype(&devbin_free) free_ = nullptr;  // Kept for the reason that detail::Owner gives.
  void* data_ = nullptr;
  size_t size_ = 0;
};

class Event {
 public:
  DEVBIN_LOCAL explicit Event(devbin_event* handle = nullptr)
      : handle_(handle, devbin_event_destroy) {}

  devbin_event* handle() const { return handle_.get(); }

  DEVBIN_LOCAL Result<> record(void* stream = nullptr) const {
    return detail::result(devbin_event_record(handle(), stream));
  }
  DEVBIN_LOCAL Result<> wait() const { return detail::result(devbin_event_wait(handle())); }
  DEVBIN_LOCAL Result<double> seconds_since(const Event& start) const {
    double seconds = 0;
    const devbin_status status = devbin_event_elapsed(start.handle(), handle(), &seconds);
    return detail::result(status, seconds);
  }

 private:
  detail::Owner<devbin_event> handle_;
};

/// Launch on it with `.stream = stream.native()`.
class Stream {
 public:
  Stream() = default;

  void* native() const { return native_.get(); }

  DEVBIN_LOCAL Result<> wait() const { return detail::result(devbin_wait(device(), native())); }
  /// Makes the stream wait; the host does not.
  DEVBIN_LOCAL Result<> wait_for(const Event& event) const {
    return detail::result(devbin_stream_wait_event(device(), native(), event.handle()));
  }
  DEVBIN_LOCAL Result<> copy(void* to, const void* from, size_t bytes) const {
    return detail::result(devbin_stream_copy(device(), native(), to, from, bytes));
  }

 private:
  friend class Device;

  // No default member initializers: unique_ptr inspects this type before Stream is complete.
  struct Destroy {
    devbin_device* device;
    decltype(&devbin_stream_destroy) destroy;  // Kept for the reason that detail::Owner gives.
    void operator()(void* stream) const { destroy(device, stream); }
  };

  devbin_device* device() const { return native_ ? native_.get_deleter().device : nullptr; }

  std::unique_ptr<void, Destroy> native_;
};

/// Keeps a device current on this thread while it exists. Returned by Device::enter().
class DeviceScope {
 private:
  friend class Device;

  struct Leave {
    void* previous;
    decltype(&devbin_device_leave) leave;  // Kept for the reason that detail::Owner gives.
    void operator()(devbin_device* device) const { leave(device, previous); }
  };

  DeviceScope(devbin_device* device, Leave leave) : device_(device, leave) {}

  std::unique_ptr<devbin_device, Leave> device_;
};

class Device {
 public:
  explicit Device(devbin_device* handle = nullptr) : handle_(handle) {}

  DEVBIN_LOCAL static Result<size_t> count(const char* backend) {
    size_t devices = 0;
    const devbin_status status = devbin_device_count(backend, &devices);
    return detail::result(status, devices);
  }
  DEVBIN_LOCAL static Result<Device> get(const char* name = nullptr) {
    return detail::make<Device>(devbin_device_get, name);
  }
  DEVBIN_LOCAL static Result<Device> from_native(const char* backend, void* native) {
    return detail::make<Device>(devbin_device_from_native, backend, native);
  }

  devbin_device* handle() const { return handle_; }
  DEVBIN_LOCAL const devbin_device_info& info() const { return *devbin_device_get_info(handle_); }
  DEVBIN_LOCAL const devbin_device_limits& limits() const {
    return *devbin_device_get_limits(handle_);
  }

  DEVBIN_LOCAL Result<Image> select(devbin_pack* pack, const char* module = nullptr) const {
    return detail::make<Image>(devbin_device_select, handle_, pack, module);
  }
  DEVBIN_LOCAL Result<Module> load(devbin_pack* pack, const char* module = nullptr) const {
    return detail::make<Module>(devbin_module_load, handle_, pack, module);
  }
  DEVBIN_LOCAL Result<SharedModule> acquire(devbin_pack* pack, const char* module = nullptr) const {
    return detail::make<SharedModule>(devbin_module_acquire, handle_, pack, module);
  }
  DEVBIN_LOCAL Result<> preload(devbin_pack* pack) const {
    return detail::result(devbin_pack_preload(handle_, pack));
  }
  DEVBIN_LOCAL Result<> wait(void* stream = nullptr) const {
    return detail::result(devbin_wait(handle_, stream));
  }

  DEVBIN_LOCAL Result<Stream> create_stream() const {
    void* native = nullptr;
    const devbin_status status = devbin_stream_create(handle_, &native);
    Stream stream;
    stream.native_ = {native, {handle_, devbin_stream_destroy}};
    return detail::result(status, std::move(stream));
  }
  DEVBIN_LOCAL Result<Event> create_event() const {
    return detail::make<Event>(devbin_event_create, handle_);
  }
  DEVBIN_LOCAL Result<DeviceScope> enter() const {
    void* previous = nullptr;
    const devbin_status status = devbin_device_enter(handle_, &previous);
    return detail::result(status, DeviceScope(status == DEVBIN_OK ? handle_ : nullptr,
                                              {previous, devbin_device_leave}));
  }

  template <typename T>
  DEVBIN_LOCAL Result<Buffer<T>> alloc(size_t size) const {
    Buffer<T> buffer;
    buffer.device_ = handle_;
    buffer.free_ = devbin_free;
    buffer.size_ = size;
    const size_t bytes = size > SIZE_MAX / sizeof(T) ? SIZE_MAX : size * sizeof(T);
    const devbin_status status = devbin_alloc(handle_, bytes, &buffer.data_);
    return detail::result(status, std::move(buffer));
  }

  /// A new buffer that holds a copy of `values`.
  template <std::ranges::contiguous_range Range, typename T = std::ranges::range_value_t<Range>>
  DEVBIN_LOCAL Result<Buffer<T>> upload(const Range& values) const {
    Result<Buffer<T>> allocated = alloc<T>(std::ranges::size(values));
    if (!allocated) return allocated;
    Buffer<T>& buffer = allocated.value();
    const devbin_status status =
        devbin_upload(handle_, buffer.data_, std::ranges::data(values), buffer.size_ * sizeof(T));
    return detail::result(status, std::move(buffer));
  }

 private:
  devbin_device* handle_;
};

}  // namespace v1
}  // namespace devbin

#undef DEVBIN_LOCAL

#endif  // DEVBIN_DEVBIN_HPP_

// What each backend provides: it describes devices, loads bytes, finds symbols and launches.
// Image selection, caching and argument checks are in the shared code above it.
//
// Every function may be called from any thread, throws Failure, and leaves the caller's current
// device and context as it found them.
#pragma once

#include <devbin/devbin.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/last_launch.h"
#include "runtime/pack/kernel_table.h"
#include "support/error.h"
#include "targets/match.h"

namespace devbin {

struct LaunchLimits {
  std::array<uint32_t, 3> grid{};  ///< In blocks.
  std::array<uint32_t, 3> block{};
  uint32_t block_threads = 0;
  uint64_t dimension_threads = UINT64_MAX;  ///< Grid times block, in any one dimension.
  uint32_t dynamic_shared = 0;
};

struct LaunchAttributes {
  std::array<uint32_t, 3> cluster{};  ///< In blocks; zeros if there is none.
  bool cooperative = false;
  bool dependent = false;

  bool has_cluster() const { return cluster[0] != 0; }
  bool any() const { return has_cluster() || cooperative || dependent; }
};

/// Throws kUnsupported for the first attribute that is set, if any. `who` is "the hsa backend".
void reject_attributes(const LaunchAttributes& attributes, std::string_view who);

/// Throws kUsage for a cooperative grid of which only `resident_blocks` fit on the device.
[[noreturn]] void reject_cooperative_grid(const devbin_launch_config& config,
                                          uint64_t resident_blocks);

inline uint64_t volume_of(std::span<const uint32_t, 3> size) {
  return uint64_t{size[0]} * size[1] * size[2];
}

class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;
  virtual void* native() const = 0;
  /// The device's limits, reduced by this kernel's registers and static shared memory.
  virtual LaunchLimits limits() const = 0;
  /// `config` is within the limits, and `args` has the right count and sizes.
  virtual void launch(const devbin_launch_config& config, const void* const* args) = 0;
  /// Likewise, with at least one attribute, and a grid that is a multiple of the cluster. Throws
  /// kUnsupported, and launches nothing, if it cannot honour them all.
  virtual void launch_with(const LaunchAttributes& attributes, const devbin_launch_config& config,
                           const void* const* args) = 0;
  /// How many such blocks are resident on one compute unit. The arguments are within the limits.
  virtual uint32_t occupancy(uint32_t block_threads, uint32_t shared_bytes) const = 0;

  LastLaunch::Entry last_launch_entry;  ///< For the shared code.
};

struct GlobalVariable {
  void* address = nullptr;
  size_t size = 0;
};

/// The destructor unloads the image. Its kernels are destroyed first.
class LoadedImage {
 public:
  virtual ~LoadedImage() = default;
  virtual void* native() const = 0;
  /// Whether the driver keeps reading the image's bytes after the load.
  virtual bool borrows_bytes() const = 0;
  /// Whether the driver may defer loading a kernel's code until kernel() asks for it.
  virtual bool loads_lazily() const { return false; }
  /// `info` outlives the kernel.
  virtual std::unique_ptr<LoadedKernel> kernel(const KernelInfo& info) = 0;
  virtual std::optional<GlobalVariable> global(const std::string& name) = 0;
};

struct DeviceDescription {
  size_t ordinal = 0;
  std::string product;
  DeviceModel model;
};

inline constexpr std::string_view kContextDestroyed =
    "its context was destroyed or reset; get the device again, and reload its modules";

/// The driver rejects this image, and may accept another. Any other failure of a load, such as
/// running out of memory, says nothing about the image.
class ImageRejected : public Failure {
 public:
  explicit ImageRejected(const std::string& message) : Failure(Fault::kDriver, message) {}
};

/// A point in a stream's work. Only record() is called before the first record.
class StreamMarker {
 public:
  virtual ~StreamMarker() = default;
  virtual void record(void* stream) = 0;
  virtual void wait() = 0;
  /// Makes the later work on `stream` wait.
  virtual void block(void* stream) = 0;
  /// Both markers are of one context, and have been waited for.
  virtual double seconds_since(const StreamMarker& start) = 0;
};

/// A device, in one of the vendor's contexts.
class Context {
 public:
  virtual ~Context() = default;
  virtual DeviceDescription describe() = 0;
  virtual devbin_device_limits limits() = 0;
  /// Makes this the thread's current context, where the vendor has that concept. Returns what
  /// leave() needs to undo it.
  virtual void* enter() { return nullptr; }
  virtual void leave(void* /*previous*/) {}
  /// False once the caller has destroyed or reset the vendor's context.
  virtual bool alive() { return true; }
  /// `image` is verified, 64-byte aligned and followed by a NUL. After ImageRejected, which should
  /// quote the driver's log, the next candidate is tried.
  virtual std::unique_ptr<LoadedImage> load(std::string_view image) = 0;
  virtual void* allocate(size_t size) = 0;
  virtual void free(void* pointer) = 0;
  virtual void upload(void* to, const void* from, size_t size) = 0;
  virtual void download(void* to, const void* from, size_t size) = 0;
  virtual void wait(void* stream) = 0;
  /// Waits for the launches on every stream, including streams that were destroyed since.
  virtual void wait_all() = 0;
  /// Never null, and not ordered with the default stream.
  virtual void* create_stream() = 0;
  virtual void destroy_stream(void* stream) = 0;
  /// In any direction.
  virtual void copy(void* stream, void* to, const void* from, size_t size) = 0;
  virtual std::unique_ptr<StreamMarker> create_marker() = 0;
};

/// For a backend with no events of its own: record() waits for the stream, and reads the host's
/// clock.
std::unique_ptr<StreamMarker> make_blocking_marker(Context& context);

/// An opened driver. It is never destroyed, so no driver is called at exit.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual size_t device_count() = 0;
  /// The vendor's handle for a device that exists, as devbin_device_from_native() takes it.
  virtual void* native_device(size_t ordinal) = 0;
  /// The handle of the calling thread's current device, if the vendor has that concept.
  virtual std::optional<void*> current_device() { return std::nullopt; }
  /// Called once for each handle, and again after its Context has stopped being alive.
  virtual std::unique_ptr<Context> open(void* native) = 0;
  /// Must allocate nothing on the device. Override it if open() or native_device() does.
  virtual DeviceDescription describe(size_t ordinal) {
    return open(native_device(ordinal))->describe();
  }
};

struct BackendEntry {
  const char* name;
  /// Opens the driver. Throws kNoDriver or kNoDevice if there is no driver or no GPU, and
  /// kOldDriver or kDriver if it is installed but unusable.
  std::unique_ptr<Backend> (*open)();
  bool numbered = true;  ///< Whether its devices' names end in ":0", ":1" and so on.
};

/// In the search order for the default device. The last backend always has a device.
std::span<const BackendEntry> backend_entries();

}  // namespace devbin

// The CPU as a device. A launch has ended when it returns, so streams are ignored.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "runtime/backend.h"
#include "runtime/host/block_runner.h"
#include "support/error.h"

namespace devbin {
namespace {

constexpr uint32_t kHostSharedBytes = 227 << 10;

class HostKernel final : public LoadedKernel {
 public:
  explicit HostKernel(void* entry) : entry_(entry) {}

  void* native() const override { return entry_; }

  // The limits of an H100, so that what runs there runs here.
  LaunchLimits limits() const override {
    return {.grid = {INT32_MAX, UINT16_MAX, UINT16_MAX},
            .block = {1024, 1024, 1024},
            .block_threads = 1024,
            .dynamic_shared = kHostSharedBytes};
  }

  void launch(const devbin_launch_config& config, const void* const* args) override {
    run_grid(reinterpret_cast<HostEntry>(entry_), config, args);
  }

  void launch_with(const LaunchAttributes& attributes, const devbin_launch_config& /*config*/,
                   const void* const* /*args*/) override {
    reject_attributes(attributes, "the host backend");
  }

  // A core runs one block at a time.
  uint32_t occupancy(uint32_t /*block_threads*/, uint32_t /*shared_bytes*/) const override {
    return 1;
  }

 private:
  void* entry_;
};

// dlopen() treats equal paths as the same library, and descriptors are reused. So the path also
// encodes the file's inode number, one bit for each redundant "./" or "//".
std::string unique_path_of(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  std::string path = "/proc/self/fd/";
  for (ino_t bits = status.st_ino; bits != 0; bits >>= 1) path += (bits & 1) != 0 ? "./" : "//";
  return concat(path, descriptor);
}

void* open_from_memory(std::string_view image) {
  const int descriptor = memfd_create("devbin-host-image", MFD_CLOEXEC);
  ssize_t written = descriptor < 0 ? -1 : 0;
  while (written >= 0 && !image.empty()) {
    written = write(descriptor, image.data(), image.size());
    if (written > 0) image.remove_prefix(static_cast<size_t>(written));
  }
  void* library =
      written < 0 ? nullptr : dlopen(unique_path_of(descriptor).c_str(), RTLD_NOW | RTLD_LOCAL);
  const char* cause = written < 0 ? std::strerror(errno) : dlerror();
  if (descriptor >= 0) close(descriptor);
  if (library == nullptr) fail(Fault::kDriver, "cannot load the host image: ", cause);
  return library;
}

class HostImage final : public LoadedImage {
 public:
  explicit HostImage(std::string_view image) : library_(open_from_memory(image)) {}
  ~HostImage() override { dlclose(library_); }

  void* native() const override { return library_; }
  bool borrows_bytes() const override { return false; }

  std::unique_ptr<LoadedKernel> kernel(const KernelInfo& info) override {
    void* entry = dlsym(library_, ("devbin_entry_" + info.name).c_str());
    if (entry == nullptr)
      fail(Fault::kBadInput, "the host image has no entry for '", info.shown_name(), "'");
    return std::make_unique<HostKernel>(entry);
  }

  // dlsym() also finds functions, and the variables of the libraries that the image links.
  std::optional<GlobalVariable> global(const std::string& name) override {
    void* address = dlsym(library_, name.c_str());
    Dl_info found{};
    void* symbol = nullptr;
    void* owner = nullptr;
    void* own = nullptr;
    if (dladdr1(address, &found, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr)
      return std::nullopt;
    dladdr1(address, &found, &owner, RTLD_DL_LINKMAP);
    dlinfo(library_, RTLD_DI_LINKMAP, static_cast<void*>(&own));
    const auto& entry = *static_cast<const ElfW(Sym)*>(symbol);
    if (owner != own || ELF64_ST_TYPE(entry.st_info) != STT_OBJECT) return std::nullopt;
    return GlobalVariable{address, entry.st_size};
  }

 private:
  void* library_;
};

class HostContext final : public Context {
 public:
  DeviceDescription describe() override { return {0, "CPU", {.name = "host"}}; }

  devbin_device_limits limits() override {
    return {std::max(std::thread::hardware_concurrency(), 1U), DEVBIN_HOST_LANES, kHostSharedBytes,
            kHostSharedBytes};
  }

  std::unique_ptr<LoadedImage> load(std::string_view image) override {
    return std::make_unique<HostImage>(image);
  }

  void* allocate(size_t size) override {
    constexpr size_t kGpuAlignment = 256;
    void* memory = nullptr;
    if (posix_memalign(&memory, kGpuAlignment, size) != 0) {
      fail(Fault::kSystem, "cannot allocate ", size, " bytes");
    }
    return memory;
  }

  void free(void* pointer) override { std::free(pointer); }
  void upload(void* to, const void* from, size_t size) override { std::memmove(to, from, size); }
  void download(void* to, const void* from, size_t size) override { std::memmove(to, from, size); }
  void wait(void* /*stream*/) override {}
  void wait_all() override {}

  // A stream is only a number, so that callers can tell two apart.
  void* create_stream() override { return reinterpret_cast<void*>(++streams_); }
  void destroy_stream(void* /*stream*/) override {}
  void copy(void* /*stream*/, void* to, const void* from, size_t size) override {
    std::memmove(to, from, size);
  }
  std::unique_ptr<StreamMarker> create_marker() override { return make_blocking_marker(*this); }

 private:
  std::atomic<uintptr_t> streams_ = 0;
};

class HostBackend final : public Backend {
 public:
  size_t device_count() override { return 1; }
  void* native_device(size_t /*ordinal*/) override { return nullptr; }
  std::unique_ptr<Context> open(void* /*native*/) override {
    return std::make_unique<HostContext>();
  }
};

}  // namespace

std::unique_ptr<Backend> open_host_backend() { return std::make_unique<HostBackend>(); }

}  // namespace devbin

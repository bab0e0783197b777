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

#include "runtime/backend.h"
#include "runtime/host/address_sanitizer.h"
#include "runtime/host/block_runner.h"
#include "runtime/host/pools.h"
#include "support/error.h"

namespace devbin {
namespace {

constexpr uint32_t kHostSharedBytes = DEVBIN_HOST_SHARED_BYTES;

class HostKernel final : public LoadedKernel {
 public:
  explicit HostKernel(const HostKernelCode& code) : code_(code) {}

  void* native() const override {
    return code_.entry ? reinterpret_cast<void*>(code_.entry) : reinterpret_cast<void*>(code_.loop);
  }

  // The limits of an H100, so that what runs there runs here.
  LaunchLimits limits() const override {
    return {.grid = {INT32_MAX, UINT16_MAX, UINT16_MAX},
            .block = {1024, 1024, 1024},
            .block_threads = 1024,
            .dynamic_shared = kHostSharedBytes};
  }

  void launch(const devbin_launch_config& config, const void* const* args) override {
    run_grid(code_, config, args);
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
  HostKernelCode code_;
};

// dlopen() treats equal paths as the same library, and descriptors are reused. So the path also
// encodes the file's inode number, one bit for each redundant "./" or "//".
std::string unique_path_of(int descriptor, const std::string& process) {
  struct stat status{};
  fstat(descriptor, &status);
  std::string path = concat("/proc/", process, "/fd/");
  for (ino_t bits = status.st_ino; bits != 0; bits >>= 1) path += (bits & 1) != 0 ? "./" : "//";
  return concat(path, descriptor);
}

ThreadOrder requested_thread_order() {
  const char* value = std::getenv("DEVBIN_THREAD_ORDER");
  const std::string_view name = value != nullptr ? value : "";
  if (name.empty() || name == "forward") return ThreadOrder::kForward;
  if (name == "reverse") return ThreadOrder::kReverse;
  if (name == "shuffled") return ThreadOrder::kShuffled;
  fail(Fault::kUsage, "DEVBIN_THREAD_ORDER is '", name, "'; use forward, reverse or shuffled");
}

class HostImage final : public LoadedImage {
 public:
  explicit HostImage(std::string_view image) : common_{.order = requested_thread_order()} {
    const bool is_checked = image.find(DEVBIN_HOST_CHECKED_SYMBOL) != image.npos;
    if (is_checked && !has_address_sanitizer()) {
      fail(Fault::kUnsupported, "a checked image needs AddressSanitizer; run it with 'devbin run ",
           "--check' or in a device test with CHECK, or build it without CHECKED");
    }
    open(image, is_checked);
    common_.checked_image = symbol<void*()>(DEVBIN_HOST_CHECKED_SYMBOL);
    if (auto* described = symbol<devbin_host_image>("devbin_image_")) {
      set_host_callbacks(*described);
      common_.lanes = described->lanes;
    }
  }

  ~HostImage() override {
    dlclose(library_);
    if (descriptor_ >= 0) close(descriptor_);
  }

  void* native() const override { return library_; }
  bool borrows_bytes() const override { return false; }

  std::unique_ptr<LoadedKernel> kernel(const KernelInfo& info) override {
    HostKernelCode code = common_;
    code.entry = symbol<std::remove_pointer_t<HostEntry>>("devbin_entry_" + info.name);
    code.loop = symbol<std::remove_pointer_t<HostLoop>>("devbin_loop_" + info.name);
    if (code.entry == nullptr && code.loop == nullptr)
      fail(Fault::kBadInput, "the host image has no entry for '", info.shown_name(), "'");
    return std::make_unique<HostKernel>(code);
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
  template <typename Type>
  Type* symbol(const std::string& name) const {
    return reinterpret_cast<Type*>(dlsym(library_, name.c_str()));
  }

  // To find source lines, a symbolizer reads a checked image later, perhaps in another process.
  void open(std::string_view image, bool is_checked) {
    const int descriptor = memfd_create("devbin-host-image", MFD_CLOEXEC);
    ssize_t written = descriptor < 0 ? -1 : 0;
    while (written >= 0 && !image.empty()) {
      written = write(descriptor, image.data(), image.size());
      if (written > 0) image.remove_prefix(static_cast<size_t>(written));
    }
    if (written >= 0) {
      const std::string path = unique_path_of(descriptor, is_checked ? concat(getpid()) : "self");
      library_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    const char* cause = written < 0 ? std::strerror(errno) : dlerror();
    if (is_checked && library_ != nullptr) descriptor_ = descriptor;
    if (descriptor != descriptor_) close(descriptor);
    if (library_ == nullptr) fail(Fault::kDriver, "cannot load the host image: ", cause);
  }

  HostKernelCode common_;
  void* library_ = nullptr;
  int descriptor_ = -1;
};

class HostContext final : public Context {
 public:
  DeviceDescription describe() override { return {0, "CPU", {.name = "host"}}; }

  devbin_device_limits limits() override {
    return {allowed_cpus(), DEVBIN_HOST_LANES, kHostSharedBytes, kHostSharedBytes};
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

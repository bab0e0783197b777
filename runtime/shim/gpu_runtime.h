// What the shim knows of the CUDA runtime and of HIP, and how it finds a library's copy of either.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "targets/match.h"

namespace devbin::shim {

/// An integer or pointer argument or result. The x86-64 and AArch64 calling conventions give each a
/// register or an 8-byte stack slot, and give a dim3 two, so hooks forward words without types.
using Word = uintptr_t;

struct GpuRuntime;

struct Image {
  std::string_view entry;  ///< The value of kEntryAttribute.
  std::string_view bytes;  ///< Empty for an image that a GPU may need, and that cannot be read.
  std::shared_ptr<const void> storage;
};

/// A fatbin or an offload bundle in memory.
class Container {
 public:
  Container() = default;
  /// Fills it with zeros. It is aligned to a page, as clang aligns a bundle.
  explicit Container(size_t size);

  char* data() const { return data_; }
  void write(size_t offset, std::string_view bytes) { bytes.copy(data_ + offset, bytes.size()); }
  template <typename Integer>
  void write_integer(size_t offset, Integer value) {
    write(offset, {reinterpret_cast<const char*>(&value), sizeof value});
  }

  static constexpr size_t kAlignment = 4096;

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, nullptr};
  char* data_ = nullptr;
};

/// Each vendor's list of functions begins with these. HIP has no function that ends a registration.
enum CommonFunction : uint8_t { kRegisterBinary, kEndRegistration, kUnregisterBinary };

struct RuntimeVendor {
  std::span<const char* const> functions;
  /// With the major version appended, the ELF version of every symbol. Null if releases share one.
  const char* symbol_version_prefix;
  uint32_t wrapper_magic;
  /// An environment variable that makes the runtime skip machine code, and compile an IR.
  const char* force_jit_variable;
  /// Starts the driver, but creates no context. Empty if that fails.
  std::vector<DeviceModel> (*visible_devices)(const GpuRuntime& runtime);
  /// The runtime accepts the result even if no image could be read.
  Container (*make_container)(std::span<const Image> images);
};

/// The real functions that a library would have called. It is never freed.
struct GpuRuntime {
  const RuntimeVendor* vendor;
  std::vector<void*> functions;  ///< In the vendor's order. Null where this release has none.

  bool operator==(const GpuRuntime&) const = default;

  template <typename Result = int, typename... Arguments>
  Result call(size_t function, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(functions[function])(arguments...);
  }
};

/// A program or shared library in this process.
struct LoadedFile {
  std::string name;  ///< As the dynamic linker knows it; empty for the program.
  Word begin = 0;
  Word end = 0;

  bool contains(Word address) const { return begin <= address && address < end; }
};

// These two take the dynamic linker's lock, so the caller must hold none of the shim's.

/// The result is empty if no file is mapped at `address`.
LoadedFile find_loaded_file(Word address);
/// Binds the vendor's functions as the dynamic linker would have bound them for `file`.
GpuRuntime bind_runtime(const RuntimeVendor& vendor, const LoadedFile& file);

}  // namespace devbin::shim

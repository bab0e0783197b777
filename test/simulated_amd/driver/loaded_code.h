// Reads a code object where ROCr has loaded and relocated it. It shares no code with devbin's own
// readers, so that a mistake of theirs shows as a wrong result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace simulated_amd {

struct Argument {
  std::string kind;  ///< ".value_kind": "by_value", "hidden_group_size_x".
  uint32_t offset = 0;
  uint32_t size = 0;

  bool is_hidden() const { return kind.starts_with("hidden_"); }
  /// For one of up to 8 bytes.
  uint64_t read(const void* block) const {
    uint64_t value = 0;
    std::memcpy(&value, static_cast<const std::byte*>(block) + offset, size);
    return value;
  }
};

struct KernelMetadata {
  std::string name;
  std::string symbol;
  std::vector<Argument> arguments;
  uint32_t static_shared_bytes = 0;
  uint32_t private_bytes = 0;
  bool has_dynamic_stack = false;
};

struct Variable {
  std::string name;
  std::span<std::byte> bytes;
};

struct LoadedKernel {
  const KernelMetadata* metadata = nullptr;
  std::span<const KernelMetadata> siblings;  ///< All the kernels of its code object.
  std::vector<Variable> variables;           ///< Its code object's writable globals.
};

/// The kernel whose descriptor is at `descriptor`, in a code object that starts at or after
/// `lowest_address`. Only one thread may call this.
std::optional<LoadedKernel> find_loaded_kernel(uint64_t descriptor, uint64_t lowest_address);

}  // namespace simulated_amd

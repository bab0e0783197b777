// The kernels of an image. The tool reads them out of the vendor's format once and stores them
// beside the image, so that the runtime parses no ELF, PTX or MessagePack.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace devbin {

struct Param {
  uint32_t offset = 0;  ///< In the kernel's argument block.
  uint32_t size = 0;
  /// "pointer", "value", or empty if the format does not say. For a hidden argument, its name in
  /// AMD's metadata: "hidden_block_count_x".
  std::string kind;
  std::string type;  ///< As a demangler spells it, such as "float const*"; empty if it is unknown.
  std::string name;
  /// The compiler assumed that the integer or the address is a multiple of this power of two.
  uint32_t multiple_of = 1;

  bool operator==(const Param&) const = default;
};

/// One of a kernel's last parameters, which the runtime passes in place of the caller.
struct TrailingArgument {
  uint32_t offset = 0;
  uint32_t size = 0;  ///< At most 8.
  uint64_t value = 0;
  /// If it is not 0, the value is the address of this much device memory for each block.
  uint32_t scratch_per_block = 0;

  bool operator==(const TrailingArgument&) const = default;
};

/// The maximum number of parameters, the trailing ones included, of a kernel that has those.
inline constexpr size_t kMaxParamsWithTrailing = 256;

struct LaunchDefaults {
  std::array<uint32_t, 3> block{};  ///< Zeros if there is no default.
  uint32_t shared_bytes = 0;        ///< Also the minimum.
  std::vector<TrailingArgument> trailing;

  bool operator==(const LaunchDefaults&) const = default;
};

struct KernelInfo {
  std::string name;
  std::vector<Param> params;  ///< Those that the caller passes.
  std::vector<Param> hidden;  ///< Arguments that the launcher writes, not the caller.
  uint32_t args_size = 0;     ///< The size of the argument block.
  uint32_t args_align = 0;
  uint32_t max_threads = 0;                  ///< Per block; 0 if the kernel sets no limit.
  std::array<uint32_t, 3> required_block{};  ///< Zeros if any block size is allowed.
  /// In blocks. Zeros if the kernel does not fix it.
  std::array<uint32_t, 3> required_cluster{};
  /// It must be launched with a cluster: its own, if it has one, or else the launch's.
  bool needs_cluster = false;
  /// Without parameters, such as "lib::gemm<__half, 128>". Empty if `name` is not mangled.
  std::string cxx_name;
  LaunchDefaults defaults;

  /// Whether it has launch defaults, or a parameter that must be a multiple.
  bool has_launch_rules() const;
  /// What messages call it.
  const std::string& shown_name() const { return cxx_name.empty() ? name : cxx_name; }

  bool operator==(const KernelInfo&) const = default;
};

/// A variable whose symbol is not its name.
struct VariableInfo {
  std::string symbol;
  std::string cxx_name;

  auto operator<=>(const VariableInfo&) const = default;
};

/// `version` is the format version of the pack. Version 1 has no variables, names, types or
/// clusters.
std::string encode_kernel_table(std::span<const KernelInfo> kernels, uint32_t version,
                                std::span<const VariableInfo> variables = {});

/// A library may have thousands of kernels and use a few, so each is decoded when it is asked for.
class KernelTable {
 public:
  KernelTable() = default;
  /// Copies `bytes`. This and kernel() throw kBadInput for an invalid table.
  KernelTable(std::string_view bytes, uint32_t version);

  /// Kernels are sorted by name.
  size_t size() const { return records_.size(); }
  std::string_view name(size_t index) const;
  /// For a launch: it also throws if a later release added a requirement.
  KernelInfo kernel(size_t index) const;
  KernelInfo describe(size_t index) const;
  std::vector<VariableInfo> variables() const;
  std::optional<size_t> find(std::string_view name) const;

 private:
  struct Record {
    uint32_t start = 0;  ///< Of the kernel's name.
    uint32_t size = 0;
  };

  KernelInfo decode(size_t index, bool for_launch) const;

  std::string bytes_;
  uint32_t version_ = 0;
  std::vector<Record> records_;
  std::vector<Record> variable_records_;
};

/// All of a table's kernels.
std::vector<KernelInfo> decode_kernel_table(std::string_view bytes, uint32_t version);

}  // namespace devbin

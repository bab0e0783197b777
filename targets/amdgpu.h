// AMD's processors, generics and families, and the syntax of target IDs (LLVM's AMDGPUUsage).
#pragma once

#include <cstdint>

#include "targets/vendor.h"

namespace devbin {

/// A row of targets/amdgpu.toml: a processor or a generic.
struct AmdgpuProcessor {
  std::string name;
  uint32_t elf_mach = 0;              ///< The low byte of e_flags; 0 if unknown.
  std::string generic;                ///< The generic that covers it, if any.
  std::vector<std::string> features;  ///< Allowed in a target ID: "sramecc", "xnack".
  std::vector<uint32_t> wave_sizes;   ///< The default first.
  bool legacy = false;                ///< Older than ROCm supports: left out of amdgpu-all.
  std::vector<std::string> families;
  std::vector<std::string> products;
  Version first_rocm;       ///< For a generic, the first ROCm that loads it, if later than 6.4.
  uint32_t first_llvm = 0;  ///< The LLVM releases that compile for it; 0 for no limit.
  uint32_t last_llvm = 0;

  bool is_generic() const { return name.ends_with("-generic"); }
};

class AmdgpuVendor final : public Vendor {
 public:
  static constexpr std::string_view kName = "amdgpu";

  const AmdgpuProcessor* find(std::string_view name) const;
  const AmdgpuProcessor* find_mach(uint32_t elf_mach) const;

  std::string_view name() const override { return kName; }
  void add(MapRow& row) override;
  void check(const MapRow& row) const override;
  std::optional<std::vector<Request>> expand(const std::string& selector) const override;
  std::vector<std::string> selectors() const override;
  std::optional<Target> target(const std::string& name) const override;
  std::vector<Target> targets() const override;
  Rule rule(const Target& target) const override;
  std::optional<DeviceModel> device(const std::string& typed) const override;
  std::vector<KnownDevice> devices() const override;
  std::vector<std::string> target_features() const override;

 private:
  std::vector<const AmdgpuProcessor*> members_of(const std::string& group) const;
  Request request(const AmdgpuProcessor& processor, bool exact, bool named) const;

  std::vector<AmdgpuProcessor> processors_;
};

}  // namespace devbin

// NVIDIA's SMs, the spellings that nvcc, CMake and PyTorch have for them, and what runs where.
#pragma once

#include <cstdint>
#include <map>

#include "targets/vendor.h"

namespace devbin {

/// A row of targets/nvidia.toml.
struct NvidiaSm {
  uint32_t number = 0;  ///< 10 x major + minor.
  /// By suffix ("", "a" or "f"), the minimum PTX ISA. An absent suffix does not exist.
  std::map<std::string, Version> minimum_ptx;
  Version first_cuda;
  bool standalone = false;  ///< Shares no cubins with the rest of its major version (Tegra).
  bool legacy = false;      ///< Left out of nvidia-all.
  uint32_t same_as = 0;     ///< The number that the same chip has in other toolkits.
  std::vector<std::string> groups;      ///< Selectors that name its cubin.
  std::vector<std::string> groups_a;    ///< Selectors that name the cubin of its `a` form.
  std::vector<std::string> ptx_groups;  ///< Selectors that name its PTX.
  std::vector<std::string> products;
};

/// The parts of "sm_90a" or "compute_80".
struct NvidiaName {
  bool ptx = false;
  uint32_t number = 0;
  std::string suffix;

  std::string text() const;
};

std::optional<NvidiaName> parse_nvidia_name(std::string_view name);

class NvidiaVendor final : public Vendor {
 public:
  static constexpr std::string_view kName = "nvidia";

  const NvidiaSm* find(uint32_t number) const;
  /// The first CUDA release whose driver compiles PTX of this ISA version.
  Version cuda_for_ptx(Version isa) const;

  std::string_view name() const override { return kName; }
  void add(MapRow& row) override;
  void check(const MapRow& row) const override;
  std::optional<std::vector<Request>> expand(const std::string& selector) const override;
  std::vector<std::string> selectors() const override;
  std::optional<Target> target(const std::string& name) const override;
  std::vector<Target> targets() const override;
  Rule rule(const Target& target) const override;
  bool covers(const Request& scope, const Target& target) const override;
  std::optional<DeviceModel> device(const std::string& typed) const override;
  std::vector<KnownDevice> devices() const override;

 private:
  std::vector<Request> expand_group(const std::string& group) const;
  std::string supported_devices(const NvidiaName& name) const;

  std::map<uint32_t, NvidiaSm> sms_;
  std::map<Version, Version> cuda_by_ptx_;
};

}  // namespace devbin

// The CPU, as a vendor with one target. No other selector includes it.
#include "targets/map_file.h"
#include "targets/vendor.h"

namespace devbin {
namespace {

class HostVendor final : public Vendor {
 public:
  std::string_view name() const override { return "host"; }

  void add(MapRow& row) override { row.reject("", "the host has no rows; remove this one"); }

  std::optional<std::vector<Request>> expand(const std::string& selector) const override {
    if (selector != "host" && selector != "exact:host") return std::nullopt;
    return {{{.target = targets()[0], .named = true}}};
  }

  std::vector<std::string> selectors() const override { return {"host"}; }

  std::optional<Target> target(const std::string& name) const override {
    return name == "host" ? std::optional(targets()[0]) : std::nullopt;
  }

  std::vector<Target> targets() const override {
    return {{"host", "host", "host", "host", "host", ".so"}};
  }

  Rule rule(const Target& /*target*/) const override { return {.serves = "host"}; }

  std::optional<DeviceModel> device(const std::string& typed) const override {
    return typed == "host" ? std::optional(DeviceModel{.name = "host"}) : std::nullopt;
  }

  std::vector<KnownDevice> devices() const override { return {{"host", "host", {"CPU"}}}; }
};

}  // namespace

std::unique_ptr<Vendor> make_host_vendor() { return std::make_unique<HostVendor>(); }

}  // namespace devbin

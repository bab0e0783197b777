// Huawei's Ascend SoCs. Huawei promises no compatibility between them, so names must match exactly.
#include <algorithm>

#include "support/text.h"
#include "targets/map_file.h"
#include "targets/vendor.h"

namespace devbin {
namespace {

class AscendVendor final : public Vendor {
 public:
  std::string_view name() const override { return "ascend"; }

  void add(MapRow& row) override {
    const std::string key = lower_case(row.name);
    if (!is_soc_name(key)) row.reject("", "an Ascend row is named like Ascend910B1");
    auto soc = std::ranges::find(socs_, key, &Soc::key);
    if (soc == socs_.end()) soc = socs_.insert(soc, {key, row.name});
    row.read_groups("groups", soc->groups);
    row.read("products", soc->products);
  }

  std::optional<std::vector<Request>> expand(const std::string& selector) const override {
    std::vector<Request> requests;
    for (const Soc& soc : socs_) {
      if (soc.key != selector && !has_name(soc.groups, selector)) continue;
      requests.push_back({.target = *target(soc.key), .named = soc.key == selector});
    }
    if (requests.empty()) return std::nullopt;
    return requests;
  }

  std::vector<std::string> selectors() const override {
    std::vector<std::string> names;
    for (const Soc& soc : socs_) {
      names.push_back(soc.name);
      names.insert(names.end(), soc.groups.begin(), soc.groups.end());
    }
    return names;
  }

  std::optional<Target> target(const std::string& key) const override {
    if (!is_soc_name(key)) return std::nullopt;
    const auto soc = std::ranges::find(socs_, key, &Soc::key);
    const std::string spelled = soc != socs_.end() ? soc->name : "A" + key.substr(1);
    return Target{"ascend", spelled, spelled, "ascend", "ascend", ".o", "ascend"};
  }

  std::vector<Target> targets() const override {
    std::vector<Target> all;
    all.reserve(socs_.size());
    for (const Soc& soc : socs_) all.push_back(*target(soc.key));
    return all;
  }

  Rule rule(const Target& target) const override { return {.serves = target.name}; }

  std::optional<DeviceModel> device(const std::string& typed) const override {
    if (!is_soc_name(typed)) return std::nullopt;
    return DeviceModel{.name = target(typed)->name};
  }

  std::vector<KnownDevice> devices() const override {
    std::vector<KnownDevice> all;
    all.reserve(socs_.size());
    for (const Soc& soc : socs_) all.push_back({"ascend", soc.name, soc.products});
    return all;
  }

 private:
  struct Soc {
    std::string key;  ///< The name in lower case.
    std::string name;
    std::vector<std::string> groups;
    std::vector<std::string> products;
  };

  static bool is_soc_name(std::string_view key) {
    return key.starts_with("ascend") && parse_number(key.substr(6, 1)) &&
           is_spelled_with(key, "-_");
  }

  std::vector<Soc> socs_;
};

}  // namespace

std::unique_ptr<Vendor> make_ascend_vendor() { return std::make_unique<AscendVendor>(); }

}  // namespace devbin

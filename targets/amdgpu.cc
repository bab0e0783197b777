#include "targets/amdgpu.h"

#include <algorithm>

#include "support/error.h"
#include "targets/map_file.h"

namespace devbin {
namespace {

// Exact targets rank above generic ones, and more target features rank higher.
constexpr uint32_t kGenericRank = 2'000'000;
constexpr uint32_t kExactRank = 2'100'000;

constexpr std::string_view kTargetFeatures[] = {"sramecc", "xnack"};

bool is_target_feature(std::string_view name) {
  return std::ranges::count(kTargetFeatures, name) != 0;
}

// A hyphen does not imply a generic: there is gfx1250-strict.
bool is_processor_name(std::string_view name) {
  return name.starts_with("gfx") && name.size() > 3 && name[3] >= '0' && name[3] <= '9' &&
         is_spelled_with(name, "-");
}

std::string_view processor_of(std::string_view target_id) {
  return target_id.substr(0, target_id.find(':'));
}

// The features of a target ID, in their canonical order.
std::vector<std::string> target_features_of(const std::string& target_id) {
  const std::string_view processor = processor_of(target_id);
  std::vector<std::string> features;
  size_t length = processor.size();
  for (const std::string_view setting : split(std::string_view(target_id).substr(length), ":")) {
    const std::string_view feature = setting.substr(0, setting.size() - 1);
    const bool repeated =
        std::ranges::any_of(features, [&](auto& m) { return m.starts_with(feature); });
    if (!is_target_feature(feature) || repeated ||
        (!setting.ends_with('+') && !setting.ends_with('-'))) {
      break;
    }
    features.emplace_back(setting);
    length += setting.size() + 1;
  }
  if (length != target_id.size()) {
    fail(Fault::kUsage, "'", target_id, "' is not a target ID; after the processor, write ",
         ":sramecc and :xnack at most once each, with + or -, as in gfx90a:xnack+");
  }
  std::ranges::sort(features);
  return features;
}

// Extends the hint "add gfx940 to its targets" if a current clang cannot build that target.
std::string compiler_note(const AmdgpuProcessor& processor) {
  if (processor.first_llvm == 0 && processor.last_llvm == 0) return "";
  const std::string releases = processor.last_llvm != 0 ? concat(processor.last_llvm, " or older")
                                                        : concat(processor.first_llvm, " or newer");
  return concat("building for ", processor.name, " needs clang ", releases,
                processor.generic.empty() ? "; no generic target includes it" : "");
}

}  // namespace

const AmdgpuProcessor* AmdgpuVendor::find(std::string_view name) const {
  const auto found = std::ranges::find(processors_, name, &AmdgpuProcessor::name);
  return found != processors_.end() ? &*found : nullptr;
}

const AmdgpuProcessor* AmdgpuVendor::find_mach(uint32_t elf_mach) const {
  const auto found = std::ranges::find(processors_, elf_mach, &AmdgpuProcessor::elf_mach);
  return elf_mach != 0 && found != processors_.end() ? &*found : nullptr;
}

void AmdgpuVendor::add(MapRow& row) {
  const std::string name = lower_case(row.name);
  if (!is_processor_name(name)) row.reject("", "an AMD row is named like gfx1199 or gfx13-generic");
  if (find(name) == nullptr) processors_.push_back({.name = name});
  AmdgpuProcessor& processor = *std::ranges::find(processors_, name, &AmdgpuProcessor::name);
  row.read("elf_mach", processor.elf_mach);
  row.read("generic", processor.generic);
  row.read("features", processor.features);
  row.read("wave_sizes", processor.wave_sizes);
  row.read("legacy", processor.legacy);
  row.read_groups("families", processor.families);
  row.read("products", processor.products);
  row.read("first_rocm", processor.first_rocm);
  row.read("first_llvm", processor.first_llvm);
  row.read("last_llvm", processor.last_llvm);
  processor.generic = lower_case(processor.generic);
  if (processor.wave_sizes.empty()) processor.wave_sizes = {32, 64};
}

void AmdgpuVendor::check(const MapRow& row) const {
  const AmdgpuProcessor& processor = *find(lower_case(row.name));
  if (processor.elf_mach > 0xff)
    row.reject("elf_mach", "'elf_mach' must fit in one byte (0 to 0xff)");
  for (const AmdgpuProcessor& other : processors_) {
    if (&other != &processor && other.elf_mach != 0 && other.elf_mach == processor.elf_mach) {
      row.reject("elf_mach", concat("that elf_mach is already used by ", other.name));
    }
  }
  if (processor.is_generic() && (!processor.generic.empty() || !processor.families.empty())) {
    row.reject("",
               "a generic target cannot have 'generic' or 'families'; set them on its processors");
  }
  const AmdgpuProcessor* generic = find(processor.generic);
  if (!processor.generic.empty() && (generic == nullptr || !generic->is_generic())) {
    row.reject("generic", concat("the map has no generic '", processor.generic,
                                 "'; fix the name, or add a row for it"));
  }
  for (const std::string& feature : processor.features) {
    if (!is_target_feature(feature)) {
      row.reject("features", concat("unknown feature '", feature, "'; use sramecc and xnack"));
    }
  }
  for (const uint32_t lanes : processor.wave_sizes) {
    if (lanes != 32 && lanes != 64) row.reject("wave_sizes", "a wave has 32 or 64 lanes");
  }
}

std::vector<const AmdgpuProcessor*> AmdgpuVendor::members_of(const std::string& group) const {
  const bool everything = group == "all" || group == "amdgpu-all";
  std::vector<const AmdgpuProcessor*> members;
  for (const AmdgpuProcessor& processor : processors_) {
    if (processor.is_generic()) continue;
    if ((everything && !processor.legacy) || processor.generic == group ||
        has_name(processor.families, group)) {
      members.push_back(&processor);
    }
  }
  return members;
}

Request AmdgpuVendor::request(const AmdgpuProcessor& processor, bool exact, bool named) const {
  Request itself{.target = *target(processor.name), .named = named};
  if (exact || processor.generic.empty()) return itself;
  return {.target = *target(processor.generic), .members = {itself}};
}

std::optional<std::vector<Request>> AmdgpuVendor::expand(const std::string& selector) const {
  const bool exact = selector.starts_with(kExactPrefix);
  const std::string name(
      strip_isa_prefix(std::string_view(selector).substr(exact ? kExactPrefix.size() : 0)));
  const AmdgpuProcessor* processor = find(processor_of(name));
  if (processor != nullptr && name != processor->name) {
    for (const std::string& setting : target_features_of(name)) {
      const std::string feature = setting.substr(0, setting.size() - 1);
      if (has_name(processor->features, feature)) continue;
      fail(Fault::kUsage, "in '", name, "': ", processor->name, " does not support ", feature,
           "; remove that feature");
    }
    return {{{.target = *target(name), .named = true}}};
  }
  if (processor != nullptr && !(exact && processor->is_generic())) {
    return {{request(*processor, exact, true)}};
  }
  std::vector<Request> requests;
  if (name.empty()) return std::nullopt;
  for (const auto* member : members_of(name)) requests.push_back(request(*member, exact, false));
  if (requests.empty()) return std::nullopt;
  return requests;
}

std::vector<std::string> AmdgpuVendor::selectors() const {
  std::vector<std::string> names = {"amdgpu-all", "all"};
  for (const AmdgpuProcessor& processor : processors_) {
    names.push_back(processor.name);
    names.insert(names.end(), processor.families.begin(), processor.families.end());
  }
  return names;
}

std::optional<Target> AmdgpuVendor::target(const std::string& name) const {
  const std::string processor(processor_of(name));
  if (!is_processor_name(processor)) return std::nullopt;
  std::string canonical = processor;
  for (const std::string& setting : target_features_of(name)) canonical += ":" + setting;
  const AmdgpuProcessor* row = find(processor);
  std::string family = row != nullptr && !row->generic.empty() ? row->generic : processor;
  family = family.substr(0, family.rfind("-generic"));
  return Target{std::string(kName),  canonical, processor, "hsaco",
                "amdgcn-amd-amdhsa", ".so",     family};
}

std::vector<Target> AmdgpuVendor::targets() const {
  std::vector<Target> all;
  all.reserve(processors_.size());
  for (const AmdgpuProcessor& processor : processors_) all.push_back(*target(processor.name));
  return all;
}

Rule AmdgpuVendor::rule(const Target& target) const {
  const std::vector<std::string> features = target_features_of(target.name);
  const auto feature_count = static_cast<uint32_t>(features.size());
  Rule rule{.serves = target.processor,
            .features = join(features, " "),
            .rank = kExactRank + feature_count};
  if (!AmdgpuProcessor{.name = target.processor}.is_generic()) return rule;

  std::vector<std::string> members;
  for (const auto* member : members_of(target.processor)) members.push_back(member->name);
  if (!members.empty()) rule.serves = join(members, " ");
  rule.generic = target.processor;
  rule.minimum_driver = first_driver_with_generics();
  rule.driver_reason = "generic code object v6; ROCm before 6.2 stops at v5";
  if (const AmdgpuProcessor* row = find(target.processor);
      row != nullptr && row->first_rocm > rule.minimum_driver.version) {
    rule.minimum_driver.version = row->first_rocm;
    rule.driver_reason = concat("older runtimes do not know ", target.processor);
  }
  rule.rank = kGenericRank + feature_count;
  return rule;
}

std::optional<DeviceModel> AmdgpuVendor::device(const std::string& typed) const {
  const std::string target_id(strip_isa_prefix(typed));
  const std::string name(processor_of(target_id));
  const AmdgpuProcessor* processor = find(name);
  const bool is_family = processor == nullptr && !members_of(name).empty();
  if (!is_processor_name(name) || is_family) return std::nullopt;
  DeviceModel device = parse_device_model(target(target_id)->name);
  if (processor != nullptr) {
    device.generic = processor->generic;
    device.note = compiler_note(*processor);
  }
  device.driver.family = "rocm";
  return device;
}

std::vector<KnownDevice> AmdgpuVendor::devices() const {
  std::vector<KnownDevice> all;
  for (const AmdgpuProcessor& processor : processors_) {
    if (processor.is_generic()) continue;
    all.push_back({std::string(kName), processor.name, processor.products});
  }
  return all;
}

std::vector<std::string> AmdgpuVendor::target_features() const {
  return {std::begin(kTargetFeatures), std::end(kTargetFeatures)};
}

std::unique_ptr<Vendor> make_amdgpu_vendor() { return std::make_unique<AmdgpuVendor>(); }

}  // namespace devbin

#include "targets/nvidia.h"

#include <algorithm>

#include "support/error.h"
#include "targets/map_file.h"

namespace devbin {
namespace {

// Machine code before PTX. Cubins go by suffix and then number; PTX by number and then suffix.
constexpr uint32_t kPtxRank = 1'000'000;
constexpr uint32_t kCubinRank = 2'000'000;
constexpr uint32_t kLargestSm = 9'999;

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// "90a", or with `dotted` "9.0a".
std::optional<NvidiaName> parse_sm(std::string_view text, bool dotted) {
  NvidiaName name;
  if (text.ends_with('a') || text.ends_with('f')) name.suffix = text.back();
  std::string digits(text.substr(0, text.size() - name.suffix.size()));
  if (dotted) {
    if (digits.size() < 3 || digits[digits.size() - 2] != '.') return std::nullopt;
    digits.erase(digits.size() - 2, 1);
  }
  name.number = parse_number(digits).value_or(0);
  if (name.number < 10 || name.number > kLargestSm || digits.starts_with('0')) return std::nullopt;
  return name;
}

// The cubin, the PTX or both that one entry of nvcc's, CMake's or PyTorch's list means.
std::vector<NvidiaName> parse_list_entry(std::string_view entry) {
  if (const auto name = parse_nvidia_name(entry)) return {*name};
  const bool dotted = entry.find('.') != std::string_view::npos;
  const bool only_ptx = !dotted && take_suffix(entry, "-virtual");
  const bool with_ptx =
      dotted ? take_suffix(entry, "+ptx") : only_ptx || !take_suffix(entry, "-real");
  const std::optional<NvidiaName> cubin = parse_sm(entry, dotted);
  std::vector<NvidiaName> names;
  if (cubin && !only_ptx) names.push_back(*cubin);
  if (cubin && with_ptx) names.push_back({true, cubin->number, cubin->suffix});
  return names;
}

std::string sm_name(uint32_t number) { return NvidiaName{.number = number}.text(); }

}  // namespace

std::string NvidiaName::text() const { return concat(ptx ? "compute_" : "sm_", number, suffix); }

std::optional<NvidiaName> parse_nvidia_name(std::string_view name) {
  const bool ptx = take_prefix(name, "compute_");
  if (!ptx && !take_prefix(name, "sm_")) return std::nullopt;
  std::optional<NvidiaName> parts = parse_sm(name, false);
  if (parts) parts->ptx = ptx;
  return parts;
}

const NvidiaSm* NvidiaVendor::find(uint32_t number) const {
  const auto found = sms_.find(number);
  return found != sms_.end() ? &found->second : nullptr;
}

Version NvidiaVendor::cuda_for_ptx(Version isa) const {
  const auto known = cuda_by_ptx_.lower_bound(isa);
  if (known != cuda_by_ptx_.end()) return known->second;
  // For an ISA newer than the map, we know only that the last listed release is too old.
  const Version last = cuda_by_ptx_.rbegin()->second;
  return {last.major, last.minor + 1};
}

void NvidiaVendor::add(MapRow& row) {
  const std::string row_name = lower_case(row.name);
  if (std::string_view isa = row_name; take_prefix(isa, "ptx_") && parse_version(isa)) {
    if (!row.fields.contains("first_cuda")) row.reject("", "add first_cuda, such as \"13.5\"");
    row.read("first_cuda", cuda_by_ptx_[*parse_version(isa)]);
    return;
  }
  const std::optional<NvidiaName> name = parse_nvidia_name(row_name);
  if (!name || name->ptx || !name->suffix.empty()) {
    row.reject("", "an NVIDIA row is named like sm_130, with no suffix, or \"ptx_9.5\"");
  }
  NvidiaSm& sm = sms_[name->number];
  sm.number = name->number;
  for (const std::string suffix : {"", "a", "f"}) {
    row.read(suffix.empty() ? "ptx" : "ptx_" + suffix, sm.minimum_ptx[suffix]);
    if (sm.minimum_ptx[suffix] == Version{}) sm.minimum_ptx.erase(suffix);
  }
  row.read("first_cuda", sm.first_cuda);
  row.read("standalone", sm.standalone);
  row.read("legacy", sm.legacy);
  std::string same_as;
  row.read("same_as", same_as);
  if (!same_as.empty()) {
    const std::optional<NvidiaName> twin = parse_nvidia_name(lower_case(same_as));
    if (!twin) row.reject("same_as", "'same_as' names an SM, such as \"sm_110\"");
    sm.same_as = twin->number;
  }
  row.read_groups("groups", sm.groups);
  row.read_groups("groups_a", sm.groups_a);
  row.read_groups("ptx_groups", sm.ptx_groups);
  row.read("products", sm.products);
}

void NvidiaVendor::check(const MapRow& row) const {
  const std::optional<NvidiaName> name = parse_nvidia_name(lower_case(row.name));
  if (!name) return;
  const NvidiaSm& sm = sms_.at(name->number);
  if (!sm.minimum_ptx.contains("")) {
    row.reject("", "add the minimum PTX ISA version for this SM, such as ptx = \"9.0\"");
  }
  if (!sm.groups_a.empty() && !sm.minimum_ptx.contains("a")) {
    row.reject("groups_a", "this SM has no 'a' form; add ptx_a, or remove groups_a");
  }
  if (sm.same_as != 0 && find(sm.same_as) == nullptr) {
    row.reject("same_as", concat("the map has no ", sm_name(sm.same_as), "; add a row for it"));
  }
}

std::vector<Request> NvidiaVendor::expand_group(const std::string& group) const {
  const std::string name = group == "all" ? "nvidia-all" : group;
  std::vector<Request> requests;
  for (const auto& [number, sm] : sms_) {
    const bool renamed = sm.same_as > number;  // Its newer name covers both.
    if ((name == "nvidia-all" && !renamed && !sm.legacy) || has_name(sm.groups, name)) {
      requests.push_back({.target = *target(sm_name(number))});
    }
    if (has_name(sm.groups_a, name)) requests.push_back({.target = *target(sm_name(number) + 'a')});
    if (has_name(sm.ptx_groups, name)) {
      requests.push_back({.target = *target(NvidiaName{true, number}.text())});
    }
  }
  return requests;
}

std::optional<std::vector<Request>> NvidiaVendor::expand(const std::string& selector) const {
  std::string_view entry = selector;
  take_prefix(entry, kExactPrefix);  // NVIDIA has no generic targets.
  std::vector<Request> requests = expand_group(std::string(entry));
  if (std::string_view group = entry; requests.empty() && take_suffix(group, "+ptx")) {
    // "Ampere+PTX" adds the PTX of each of the group's cubins.
    for (const Request& member : expand_group(std::string(group))) {
      NvidiaName ptx = parse_nvidia_name(member.target.name).value();
      ptx.ptx = true;
      requests.insert(requests.end(), {member, {.target = *target(ptx.text())}});
    }
  }
  for (const NvidiaName& name : parse_list_entry(entry)) {
    const NvidiaSm* sm = find(name.number);
    if (sm == nullptr) return std::nullopt;
    if (!sm->minimum_ptx.contains(name.suffix)) {
      fail(Fault::kUsage, "in '", entry, "': ", sm_name(name.number), " has no '", name.suffix,
           "' form; remove the suffix");
    }
    requests.push_back({.target = *target(name.text()), .named = true});
  }
  if (requests.empty()) return std::nullopt;
  return requests;
}

std::vector<std::string> NvidiaVendor::selectors() const {
  std::vector<std::string> names;
  for (const auto& [number, sm] : sms_) {
    for (const auto& [suffix, isa] : sm.minimum_ptx) {
      const std::string dotted = concat(number / 10, '.', number % 10, suffix);
      const std::string plain = concat(number, suffix);
      names.insert(names.end(), {"sm_" + plain, "compute_" + plain, dotted, dotted + "+PTX", plain,
                                 plain + "-real", plain + "-virtual"});
    }
    names.insert(names.end(), sm.groups.begin(), sm.groups.end());
    names.insert(names.end(), sm.groups_a.begin(), sm.groups_a.end());
    names.insert(names.end(), sm.ptx_groups.begin(), sm.ptx_groups.end());
  }
  return names;
}

std::optional<Target> NvidiaVendor::target(const std::string& name) const {
  const std::optional<NvidiaName> parts = parse_nvidia_name(name);
  if (!parts) return std::nullopt;
  const std::string format = parts->ptx ? "ptx" : "cubin";
  return Target{std::string(kName),
                name,
                sm_name(parts->number),
                format,
                "nvptx64-nvidia-cuda",
                "." + format,
                parts->ptx ? format : concat(sm_name(parts->number / 10), 'x')};
}

std::vector<Target> NvidiaVendor::targets() const {
  std::vector<Target> all;
  for (const bool ptx : {false, true}) {
    for (const auto& [number, sm] : sms_) {
      for (const auto& [suffix, isa] : sm.minimum_ptx) {
        all.push_back(*target(NvidiaName{ptx, number, suffix}.text()));
      }
    }
  }
  return all;
}

// Ranges, not names, so that the pack also runs on later minor versions.
std::string NvidiaVendor::supported_devices(const NvidiaName& name) const {
  const std::string own = sm_name(name.number);
  if (name.ptx && name.suffix.empty()) return own + "..";
  const auto is_standalone = [&](uint32_t n) { return find(n) != nullptr && find(n)->standalone; };
  if (name.suffix == "a" || is_standalone(name.number)) {
    const NvidiaSm* sm = find(name.number);
    return sm != nullptr && sm->same_as != 0 ? concat(own, ' ', sm_name(sm->same_as)) : own;
  }
  std::vector<std::string> ranges;
  const uint32_t end = (name.number / 10 + 1) * 10;
  for (uint32_t first = name.number; first < end; ++first) {
    if (is_standalone(first)) continue;
    uint32_t last = first;
    while (last + 1 < end && !is_standalone(last + 1)) ++last;
    ranges.push_back(first == last ? sm_name(first) : concat(sm_name(first), "..", sm_name(last)));
    first = last;
  }
  return join(ranges, " ");
}

bool NvidiaVendor::covers(const Request& scope, const Target& target) const {
  const NvidiaName wide = parse_nvidia_name(scope.target.name).value();
  const NvidiaName narrow = parse_nvidia_name(target.name).value();
  if (!list_has_device(supported_devices(wide), target.processor)) return false;
  if (wide.suffix == "a") return narrow.suffix == "a";
  if (wide.suffix == "f") return !narrow.suffix.empty();
  // One chip may have two names, such as sm_101 and sm_110.
  const NvidiaSm* sm = find(wide.number);
  return narrow.number == wide.number || (sm != nullptr && sm->same_as == narrow.number);
}

Rule NvidiaVendor::rule(const Target& target) const {
  const NvidiaName name = parse_nvidia_name(target.name).value();
  const uint32_t narrowness = name.suffix == "a" ? 2 : name.suffix == "f" ? 1 : 0;
  Rule rule{.serves = supported_devices(name),
            .rank = name.ptx ? kPtxRank + name.number * 10 + narrowness
                             : kCubinRank + narrowness * 100'000 + name.number};
  if (const NvidiaSm* sm = find(name.number); sm != nullptr && sm->first_cuda != Version{}) {
    rule.minimum_driver = {"cuda", sm->first_cuda};
    rule.driver_reason = concat("the first release with ", target.processor);
  }
  return rule;
}

std::optional<DeviceModel> NvidiaVendor::device(const std::string& typed) const {
  std::optional<NvidiaName> name = parse_nvidia_name(typed);
  if (!name) name = parse_sm(typed, typed.find('.') != std::string::npos);
  if (!name) return std::nullopt;
  if (name->ptx || !name->suffix.empty()) {
    fail(Fault::kUsage, "'", typed, "' is a target, not a device; write ", sm_name(name->number));
  }
  return DeviceModel{.name = name->text(), .driver = {"cuda"}};
}

std::vector<KnownDevice> NvidiaVendor::devices() const {
  std::vector<KnownDevice> all;
  all.reserve(sms_.size());
  for (const auto& [number, sm] : sms_) {
    all.push_back({std::string(kName), sm_name(number), sm.products,
                   sm.first_cuda == Version{} ? Driver{} : Driver{"cuda", sm.first_cuda}});
  }
  return all;
}

std::unique_ptr<Vendor> make_nvidia_vendor() { return std::make_unique<NvidiaVendor>(); }

}  // namespace devbin

// The launcher behind devbin_add_device_test(). It skips a test whose devices are missing.
// Otherwise it locks those devices, hides all others, and replaces itself with the test.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "build_tools/cli/command.h"
#include "build_tools/cli/run/checks.h"
#include "build_tools/cli/run/devices.h"
#include "support/error.h"
#include "support/process.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

constexpr int kTestSkipped = 77;  // SKIP_RETURN_CODE in device_test.cmake.
constexpr const char* kOptInVariable = "DEVBIN_OPT_IN_TESTS";

struct TestVendor {
  const char* name;
  const char* backend;
  const char* filter;  ///< The variable that lists the devices that its driver shows.
  /// The first of these that is set filters those again, by index, in a runtime above that driver.
  std::array<const char*, 2> upper_filters;
  bool is_gpu;
};

/// Only for the vendors whose drivers can hide devices.
constexpr TestVendor kDeviceFilters[] = {
    {"nvidia", "cuda", "CUDA_VISIBLE_DEVICES", {}},
    {"amdgpu", "hsa", "ROCR_VISIBLE_DEVICES", {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}},
};

/// The map's vendors that have a backend, in the runtime's order of preference. A vendor with no
/// row in kDeviceFilters uses the backend of its own name.
std::vector<TestVendor> test_vendors(const TargetMap& map) {
  std::vector<TestVendor> vendors;
  for (const BackendName& backend : backend_names()) {
    TestVendor vendor = {backend.name, backend.name};
    for (const TestVendor& row : kDeviceFilters) {
      if (std::string_view(row.backend) == backend.name) vendor = row;
    }
    vendor.is_gpu = backend.is_gpu;
    if (std::ranges::count(map.vendors(), vendor.name, &Vendor::name) > 0)
      vendors.push_back(vendor);
  }
  return vendors;
}

struct TestDevice {
  std::string filter_id;  ///< Its name in the vendor's filter, regardless of the current filter.
  DeviceModel model;
};

[[noreturn]] void skip_test(const std::string& reason) {
  std::fprintf(stderr, "skipped: %s\n", reason.c_str());
  std::exit(kTestSkipped);
}

/// Returns nullopt if the variable is unset. An empty variable hides every device.
std::optional<std::vector<std::string_view>> current_filter(const char* variable) {
  const char* value = variable ? std::getenv(variable) : nullptr;
  return value ? std::optional(split(value, ", ")) : std::nullopt;
}

/// Adds to `seen` a description of each device, and of a driver that fails.
std::vector<TestDevice> test_devices_of(const TestVendor& vendor, std::vector<std::string>& seen) {
  const auto shown = current_filter(vendor.filter).value_or(std::vector<std::string_view>());
  auto allowed = current_filter(vendor.upper_filters[0]);
  if (!allowed) allowed = current_filter(vendor.upper_filters[1]);
  const DeviceList list = list_devices(vendor.backend);
  if (!list.error.empty()) seen.push_back(concat("a driver that fails (", list.error, ")"));
  std::vector<TestDevice> devices;
  for (const auto& [name, model] : list.devices) {
    const std::string_view number = split(name, ":").back();
    if (allowed && std::ranges::count(*allowed, number) == 0) continue;
    const size_t index = parse_number(number).value_or(0);
    devices.push_back({std::string(index < shown.size() ? shown[index] : number), model});
    const std::string driver = model.driver.text();
    seen.push_back(concat(vendor.is_gpu ? name : vendor.name, " (", model.text(),
                          driver.empty() ? "" : ", ", driver,
                          model.loads_generics ? "" : ", no generic code", ")"));
  }
  return devices;
}

void show_only_devices(const TestVendor& owner, const std::vector<std::string>& held) {
  for (const TestVendor& vendor : kDeviceFilters) set_environment_variable(vendor.filter, "");
  if (owner.filter) set_environment_variable(owner.filter, join(held, ","));
  if (!owner.upper_filters[0]) return;
  // If it were unset, the runtime would read another vendor's filter, which now hides everything.
  std::vector<std::string> all;
  while (all.size() < held.size()) all.push_back(std::to_string(all.size()));
  set_environment_variable(owner.upper_filters[0], join(all, ","));
}

class RunDeviceTestCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("--vendor", vendor_, "The vendor whose devices the test needs", {"NAME"});
    flags.option("--targets", targets_, "A device must run one of these", {"LIST"});
    flags.option("--devices", count_, "The number of devices, all from one vendor", {"N"});
    flags.flag("--opt-in", opt_in_, concat("Skip unless ", kOptInVariable, "=1"));
    flags.flag("--check", check_,
               "Run on the CPU, with AddressSanitizer, in each order of threads");
    flags.option("--among", among_, "A device that matches", {"ID"});
    flags.option("command", command_, "The test; with none, only check the options", {});
  }

  void run(const TargetMap& map) override {
    const std::vector<TestVendor> vendors = test_vendors(map);
    std::vector<std::string> names;
    names.reserve(vendors.size());
    for (const TestVendor& vendor : vendors) names.emplace_back(vendor.name);
    if (!vendor_.empty()) vendor_ = match_choice("--vendor", vendor_, names);
    if (check_ && ((!vendor_.empty() && vendor_ != "host") || !targets_.empty() || count_ != 1)) {
      fail(Fault::kUsage, "a checked test runs on the CPU; leave out VENDOR, TARGETS and DEVICES");
    }
    // Checking the options must not open a driver, nor fail for lack of one.
    if (command_.empty()) return check_options(map);
    if (opt_in_ && environment_variable(kOptInVariable) != "1") {
      skip_test(concat("the test is opt-in; set ", kOptInVariable, "=1 to run it"));
    }
    if (check_) return run_checked(map);
    std::vector<std::string> seen;
    const std::vector<Request> requests = wanted_targets(map);
    for (const TestVendor& vendor : vendors) {
      if (!wants(vendor, requests)) continue;
      if (!among_.empty()) run_on(vendor);
      const std::vector<std::string> devices = matching_devices(map, vendor, requests, seen);
      if (devices.size() < count_) continue;
      if (!vendor.is_gpu && seen.size() > 1) {
        std::fprintf(stderr, "on the CPU; found %s\n", join(seen, ", ").c_str());
      }
      restart(vendor, devices);
    }
    skip_test(concat("needs ", count_, vendor_.empty() ? "" : " ", vendor_, " device(s)",
                     targets_.empty() ? "" : " for ", targets_, "; found ",
                     seen.empty() ? "none" : join(seen, ", ")));
  }

 private:
  std::vector<Request> wanted_targets(const TargetMap& map) const {
    if (targets_.empty()) return {};
    return expand_selectors(map, targets_, native_devices);
  }

  void check_options(const TargetMap& map) const {
    if (count_ == 0) fail(Fault::kUsage, "a device test needs at least 1 device");
    const std::vector<Request> requests = wanted_targets(map);
    const auto wanted = [&](const TestVendor& vendor) { return wants(vendor, requests); };
    if (std::ranges::none_of(test_vendors(map), wanted)) {
      fail(Fault::kUsage, "the test could never run: devbin has no ", vendor_,
           vendor_.empty() ? "" : " ", "devices for the targets '", targets_, "'");
    }
  }

  /// A test runs on the CPU only if it asks for the CPU.
  bool wants(const TestVendor& vendor, const std::vector<Request>& requests) const {
    if (!vendor_.empty() && vendor_ != vendor.name) return false;
    if (requests.empty()) return vendor.is_gpu || !vendor_.empty();
    return std::ranges::any_of(requests,
                               [&](auto& one) { return one.target.vendor == vendor.name; });
  }

  static std::vector<std::string> matching_devices(const TargetMap& map, const TestVendor& vendor,
                                                   const std::vector<Request>& requests,
                                                   std::vector<std::string>& seen) {
    std::vector<std::string> matching;
    for (const TestDevice& device : test_devices_of(vendor, seen)) {
      const auto fits = [&](const Request& request) {
        return mismatch_reason(map.rule(request.target), device.model).empty();
      };
      if (requests.empty() || std::ranges::any_of(requests, fits))
        matching.push_back(device.filter_id);
    }
    return matching;
  }

  /// Listing the devices started their drivers, which a test that waits must not keep open.
  [[noreturn]] void restart(const TestVendor& vendor,
                            const std::vector<std::string>& devices) const {
    std::vector<std::string> command = {"/proc/self/exe", "run-device-test", "--vendor",
                                        vendor.name,      "--devices",       concat(count_)};
    for (const std::string& device : devices) command.push_back("--among=" + device);
    command.emplace_back("--");
    command.insert(command.end(), command_.begin(), command_.end());
    replace_process(command);
  }

  [[noreturn]] void run_on(const TestVendor& vendor) const {
    show_only_devices(vendor, vendor.is_gpu ? lock_devices(vendor.name, among_, count_) : among_);
    replace_process(command_);
  }

  void run_checked(const TargetMap& map) const {
    show_only_devices({}, {});
    preload_sanitizer(map, {});
    for (const char* order : kThreadOrders) {
      set_environment_variable(kThreadOrderVariable, order);
      const ProcessResult result = run_process(command_);
      std::fwrite(result.output.data(), 1, result.output.size(), stdout);
      if (result.status == kTestSkipped) skip_test("the test asked for that");
      if (result.status == 0) continue;
      fail(Fault::kFailed, "the test failed with status ", result.status, ", with threads in ",
           order, " order",
           order == kThreadOrders[0]
               ? ""
               : "; it passed in forward order, so look for a missing barrier");
    }
  }

  std::string vendor_;
  std::string targets_;
  uint32_t count_ = 1;
  bool opt_in_ = false;
  bool check_ = false;
  std::vector<std::string> among_;
  std::vector<std::string> command_;
};

}  // namespace

const CommandInfo kRunDeviceTestCommand = {"run-device-test", make_command<RunDeviceTestCommand>};

}  // namespace devbin

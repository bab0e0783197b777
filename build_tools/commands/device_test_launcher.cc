// The launcher behind devbin_add_device_test(): it skips a test whose devices are lacking, and
// otherwise becomes the test, holding those devices and seeing no others.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "build_tools/commands/command.h"
#include "build_tools/commands/native_devices.h"
#include "build_tools/running/devices.h"
#include "build_tools/system/files.h"
#include "targets/error.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

constexpr int kTestSkipped = 77;  // SKIP_RETURN_CODE in device_test.cmake.
constexpr const char* kOptInVariable = "DEVBIN_OPT_IN_TESTS";

struct TestVendor {
  const char* name;
  const char* backend;
  const char* filter;        ///< The variable that lists the devices which its driver shows.
  const char* upper_filter;  ///< Narrows those again, by index, in a runtime above that driver.
};

/// In order of preference.
constexpr TestVendor kTestVendors[] = {
    {"nvidia", "cuda", "CUDA_VISIBLE_DEVICES", nullptr},
    {"amdgpu", "hsa", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"},
    {"host", "host", nullptr, nullptr},
};

struct TestDevice {
  std::string name;
  std::string filter_id;  ///< As the vendor's filter names it, whatever filter is in force now.
  DeviceModel model;
};

[[noreturn]] void skip_test(const std::string& reason) {
  std::fprintf(stderr, "skipped: %s\n", reason.c_str());
  std::exit(kTestSkipped);
}

std::vector<std::string_view> filter_in_force(const char* variable) {
  const char* value = variable ? std::getenv(variable) : nullptr;
  return split(value ? value : "", ", ");
}

std::vector<TestDevice> test_devices_of(const TestVendor& vendor) {
  const auto shown = filter_in_force(vendor.filter);
  const auto allowed = filter_in_force(vendor.upper_filter);
  std::vector<TestDevice> devices;
  for (const devbin_device* device : survey_backend(vendor.backend).devices) {
    const devbin_device_info& info = *devbin_device_get_info(device);
    const std::string_view number = split(info.name, ":").back();
    if (!allowed.empty() && std::ranges::count(allowed, number) == 0) continue;
    const size_t index = parse_number(number).value_or(0);
    devices.push_back({info.name, std::string(index < shown.size() ? shown[index] : number),
                       parse_device_model(info.model, info.driver)});
  }
  return devices;
}

/// One file for each device of the machine, shared by all users and build folders.
int open_device_lock(const TestVendor& vendor, const TestDevice& device) {
  std::string name = concat("devbin-device-", vendor.name, "-", device.filter_id, ".lock");
  std::ranges::replace(name, '/', '_');
  const fs::path path = fs::temp_directory_path() / name;
  // In a sticky folder, Linux refuses O_CREAT on another user's file.
  int lock = open(path.c_str(), O_RDONLY | O_NOFOLLOW);
  if (lock < 0) lock = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CREAT, 0444);
  if (lock < 0) fail(Fault::kSystem, "cannot open ", path.string(), ": ", std::strerror(errno));
  return lock;
}

/// Takes `count` devices at once or none, so that waiting tests never block each other. The locks
/// outlive exec, and end with the test however it ends.
std::vector<std::string> hold_devices(const TestVendor& vendor,
                                      const std::vector<TestDevice>& devices, size_t count) {
  std::vector<int> locks;
  locks.reserve(devices.size());
  for (const TestDevice& device : devices) locks.push_back(open_device_lock(vendor, device));
  while (true) {
    std::vector<std::string> held;
    for (size_t i = 0; i < locks.size() && held.size() < count; ++i) {
      if (flock(locks[i], LOCK_EX | LOCK_NB) == 0) {
        held.push_back(devices[i].filter_id);
      } else if (errno != EWOULDBLOCK) {
        fail(Fault::kSystem, "cannot lock ", devices[i].name, ": ", std::strerror(errno));
      }
    }
    if (held.size() == count) return held;
    for (const int lock : locks) flock(lock, LOCK_UN);
    std::this_thread::sleep_for(std::chrono::milliseconds(20 + getpid() % 20));
  }
}

void show_only_devices(const TestVendor& owner, const std::vector<std::string>& held) {
  for (const TestVendor& vendor : kTestVendors) {
    if (vendor.filter) setenv(vendor.filter, &vendor == &owner ? join(held, ",").c_str() : "", 1);
  }
  if (!owner.upper_filter) return;
  // Unset, it would defer to another vendor's filter, which now hides everything.
  std::vector<std::string> all;
  while (all.size() < held.size()) all.push_back(std::to_string(all.size()));
  setenv(owner.upper_filter, join(all, ",").c_str(), 1);
}

class RunDeviceTestCommand : public Command {
 public:
  void declare(Flags& flags) override {
    std::vector<std::string> vendors;
    for (const TestVendor& vendor : kTestVendors) vendors.emplace_back(vendor.name);
    flags.option("--vendor", vendor_, "Whose devices the test needs", {.choices = vendors});
    flags.option("--targets", targets_, "A device must run one of these", {"LIST"});
    flags.option("--devices", count_, "How many, of one vendor", {"N"});
    flags.flag("--opt-in", opt_in_, concat("Skip unless ", kOptInVariable, "=1"));
    flags.option("command", command_, "The test; with none, only check the options", {});
  }

  void run(const TargetMap& map) override {
    // Checking the options must not open a driver, nor fail for lack of one.
    if (command_.empty()) return check_options(map);
    const char* opted_in = std::getenv(kOptInVariable);
    if (opt_in_ && !(opted_in && std::string_view(opted_in) == "1")) {
      skip_test(concat("the test is opt-in; set ", kOptInVariable, "=1 to run it"));
    }
    std::vector<std::string> seen;
    const std::vector<Request> requests = wanted_targets(map);
    for (const TestVendor& vendor : kTestVendors) {
      if (!wants(vendor, requests)) continue;
      const std::vector<TestDevice> devices = fitting_devices(map, vendor, requests, seen);
      if (devices.size() < count_) continue;
      show_only_devices(vendor, vendor.filter ? hold_devices(vendor, devices, count_)
                                              : std::vector<std::string>());
      become_test();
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
    if (std::ranges::none_of(kTestVendors, wanted)) {
      fail(Fault::kUsage, "the test could never run: devbin has no ", vendor_,
           vendor_.empty() ? "" : " ", "devices for the targets '", targets_, "'");
    }
  }

  /// The CPU, which has no filter, stands in for a GPU only where the test names it.
  bool wants(const TestVendor& vendor, const std::vector<Request>& requests) const {
    if (!vendor_.empty() && vendor_ != vendor.name) return false;
    if (requests.empty()) return vendor.filter || !vendor_.empty();
    return std::ranges::any_of(requests,
                               [&](auto& one) { return one.target.vendor == vendor.name; });
  }

  /// Adds a description of each of the vendor's devices to `seen`.
  static std::vector<TestDevice> fitting_devices(const TargetMap& map, const TestVendor& vendor,
                                                 const std::vector<Request>& requests,
                                                 std::vector<std::string>& seen) {
    std::vector<TestDevice> devices = test_devices_of(vendor);
    for (const TestDevice& device : devices) {
      const std::string driver = device.model.driver.text();
      seen.push_back(
          concat(device.name, " (", device.model.text(), driver.empty() ? "" : ", ", driver, ")"));
    }
    std::erase_if(devices, [&](const TestDevice& device) {
      return !requests.empty() && std::ranges::none_of(requests, [&](const Request& request) {
        return misfit(map.rule(request.target), device.model).empty();
      });
    });
    return devices;
  }

  [[noreturn]] void become_test() {
    std::vector<char*> words;
    words.reserve(command_.size() + 1);
    for (std::string& word : command_) words.push_back(word.data());
    words.push_back(nullptr);
    execvp(words[0], words.data());
    fail(Fault::kBadInput, "cannot run ", command_[0], ": ", std::strerror(errno));
  }

  std::string vendor_;
  std::string targets_;
  uint32_t count_ = 1;
  bool opt_in_ = false;
  std::vector<std::string> command_;
};

const bool kRunDeviceTestRegistered =
    register_command<RunDeviceTestCommand>({"run-device-test", "", {}});

}  // namespace
}  // namespace devbin

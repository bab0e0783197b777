// The launcher behind devbin_add_device_test(): it skips a test whose devices are lacking, and
// otherwise becomes the test, holding those devices and seeing no others.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "build_tools/cli/command.h"
#include "build_tools/cli/run/devices.h"
#include "build_tools/cli/run/native_devices.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

constexpr int kTestSkipped = 77;  // SKIP_RETURN_CODE in device_test.cmake.
constexpr const char* kOptInVariable = "DEVBIN_OPT_IN_TESTS";

struct TestVendor {
  const char* name;
  const char* backend;
  const char* filter;  ///< The variable that lists the devices which its driver shows.
  /// The first of these that is set narrows those again, by index, in a runtime above that driver.
  std::array<const char*, 2> upper_filters;
};

/// In order of preference.
constexpr TestVendor kTestVendors[] = {
    {"nvidia", "cuda", "CUDA_VISIBLE_DEVICES", {}},
    {"amdgpu", "hsa", "ROCR_VISIBLE_DEVICES", {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}},
    {"host", "host", nullptr, {}},
};

struct TestDevice {
  std::string filter_id;  ///< As the vendor's filter names it, whatever filter is in force now.
  DeviceModel model;
};

[[noreturn]] void skip_test(const std::string& reason) {
  std::fprintf(stderr, "skipped: %s\n", reason.c_str());
  std::exit(kTestSkipped);
}

/// Nothing where the variable is unset; an empty one hides every device.
std::optional<std::vector<std::string_view>> filter_in_force(const char* variable) {
  const char* value = variable ? std::getenv(variable) : nullptr;
  return value ? std::optional(split(value, ", ")) : std::nullopt;
}

/// Adds to `seen` a description of each device, and of a driver that fails.
std::vector<TestDevice> test_devices_of(const TestVendor& vendor, std::vector<std::string>& seen) {
  const auto shown = filter_in_force(vendor.filter).value_or(std::vector<std::string_view>());
  auto allowed = filter_in_force(vendor.upper_filters[0]);
  if (!allowed) allowed = filter_in_force(vendor.upper_filters[1]);
  const DeviceList list = list_devices(vendor.backend);
  if (!list.error.empty()) seen.push_back(concat("a driver that fails (", list.error, ")"));
  std::vector<TestDevice> devices;
  for (const auto& [name, model] : list.devices) {
    const std::string_view number = split(name, ":").back();
    if (allowed && std::ranges::count(*allowed, number) == 0) continue;
    const size_t index = parse_number(number).value_or(0);
    devices.push_back({std::string(index < shown.size() ? shown[index] : number), model});
    const std::string driver = model.driver.text();
    seen.push_back(concat(vendor.filter ? name : vendor.name, " (", model.text(),
                          driver.empty() ? "" : ", ", driver,
                          model.loads_generics ? "" : ", no generic code", ")"));
  }
  return devices;
}

/// One file for each device of the machine, shared by all users and build directories.
int open_device_lock(const TestVendor& vendor, const std::string& filter_id) {
  std::string name = concat("devbin-device-", vendor.name, "-", filter_id, ".lock");
  std::ranges::replace(name, '/', '_');
  const fs::path path = fs::temp_directory_path() / name;
  // In a sticky directory, Linux rejects O_CREAT on another user's file.
  int lock = open(path.c_str(), O_RDONLY | O_NOFOLLOW);
  if (lock < 0) {
    lock = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CREAT, 0444);
    if (lock < 0) fail(Fault::kSystem, "cannot open ", path.string(), ": ", std::strerror(errno));
    fchmod(lock, 0444);  // Whatever the umask.
  }
  return lock;
}

/// Takes `count` devices at once or none, so that waiting tests never block each other. The locks
/// outlive exec, and end with the test however it ends.
std::vector<std::string> hold_devices(const TestVendor& vendor,
                                      const std::vector<std::string>& devices, size_t count) {
  std::vector<int> locks;
  locks.reserve(devices.size());
  for (const std::string& device : devices) locks.push_back(open_device_lock(vendor, device));
  while (true) {
    std::vector<std::string> held;
    for (size_t i = 0; i < locks.size() && held.size() < count; ++i) {
      if (flock(locks[i], LOCK_EX | LOCK_NB) == 0) {
        held.push_back(devices[i]);
      } else if (errno != EWOULDBLOCK) {
        fail(Fault::kSystem, "cannot lock device ", devices[i], ": ", std::strerror(errno));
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
  if (!owner.upper_filters[0]) return;
  // Unset, it would defer to another vendor's filter, which now hides everything.
  std::vector<std::string> all;
  while (all.size() < held.size()) all.push_back(std::to_string(all.size()));
  setenv(owner.upper_filters[0], join(all, ",").c_str(), 1);
}

[[noreturn]] void become(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  fail(Fault::kBadInput, "cannot run ", command[0], ": ", std::strerror(errno));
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
    flags.option("--among", among_, "A device that was found to fit", {"ID"});
    flags.option("command", command_, "The test; with none, only check the options", {});
  }

  void run(const TargetMap& map) override {
    // Checking the options must not open a driver, nor fail for lack of one.
    if (command_.empty()) return check_options(map);
    if (opt_in_ && environment_variable(kOptInVariable) != "1") {
      skip_test(concat("the test is opt-in; set ", kOptInVariable, "=1 to run it"));
    }
    std::vector<std::string> seen;
    const std::vector<Request> requests = wanted_targets(map);
    for (const TestVendor& vendor : kTestVendors) {
      if (!wants(vendor, requests)) continue;
      if (!among_.empty()) run_on(vendor);
      const std::vector<std::string> devices = fitting_devices(map, vendor, requests, seen);
      if (devices.size() < count_) continue;
      if (!vendor.filter && seen.size() > 1) {
        std::fprintf(stderr, "on the CPU; found %s\n", join(seen, ", ").c_str());
      }
      start_anew(vendor, devices);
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

  static std::vector<std::string> fitting_devices(const TargetMap& map, const TestVendor& vendor,
                                                  const std::vector<Request>& requests,
                                                  std::vector<std::string>& seen) {
    std::vector<std::string> fitting;
    for (const TestDevice& device : test_devices_of(vendor, seen)) {
      const auto fits = [&](const Request& request) {
        return mismatch_reason(map.rule(request.target), device.model).empty();
      };
      if (requests.empty() || std::ranges::any_of(requests, fits))
        fitting.push_back(device.filter_id);
    }
    return fitting;
  }

  /// Listing the devices started their drivers, which a test that waits must not keep open.
  [[noreturn]] void start_anew(const TestVendor& vendor,
                               const std::vector<std::string>& devices) const {
    std::vector<std::string> words = {"/proc/self/exe", "run-device-test", "--vendor",
                                      vendor.name,      "--devices",       concat(count_)};
    for (const std::string& device : devices) words.push_back("--among=" + device);
    words.emplace_back("--");
    words.insert(words.end(), command_.begin(), command_.end());
    become(words);
  }

  [[noreturn]] void run_on(const TestVendor& vendor) const {
    show_only_devices(vendor, vendor.filter ? hold_devices(vendor, among_, count_) : among_);
    become(command_);
  }

  std::string vendor_;
  std::string targets_;
  uint32_t count_ = 1;
  bool opt_in_ = false;
  std::vector<std::string> among_;
  std::vector<std::string> command_;
};

}  // namespace

const CommandInfo kRunDeviceTestCommand = {"run-device-test", make_command<RunDeviceTestCommand>};

}  // namespace devbin

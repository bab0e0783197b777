// devbin doctor: the toolchains, drivers and devices of this machine, and whether they work.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/run/crash_notice.h"
#include "build_tools/cli/run/devices.h"
#include "support/error.h"
#include "support/report.h"

namespace devbin {
namespace {

using DoctorReport = nlohmann::ordered_json;

DoctorReport self_test(devbin_device* device) {
  try {
    return {{"result", "passed"}, {"detail", run_builtins(device)}};
  } catch (const Failure& failure) {
    // With no image for it, nothing is known to be wrong with the device.
    return {{"result", failure.fault() == Fault::kNoMatch ? "not run" : "failed"},
            {"detail", failure.what()}};
  }
}

std::string wrap_names(const DoctorReport& names) {
  constexpr size_t kWidth = 100;
  std::string text;
  std::string line = "    builds";
  for (const std::string name : names) {
    if (line.size() + name.size() >= kWidth)
      text += std::exchange(line, std::string(10, ' ')) + '\n';
    line += ' ' + name;
  }
  return names.empty() ? "" : text + line + '\n';
}

void print_doctor_report(const DoctorReport& report) {
  const auto text = [](const DoctorReport& value) { return value.get<std::string>(); };
  fmt::print("Toolchains\n");
  for (const DoctorReport& tool : report["toolchains"]) {
    const std::string version = text(tool["version"]);
    fmt::print("  {}{}: {}\n{}", text(tool["name"]), version.empty() ? "" : " " + version,
               tool["unusable"] ? "unusable"
               : text(tool["path"]).empty()
                   ? "not found"
                   : concat(text(tool["path"]), " (from ", text(tool["origin"]), ")"),
               wrap_names(tool["targets"]));
    if (!text(tool["advice"]).empty())
      fmt::print("    {}\n", escape_control_characters(text(tool["advice"])));
  }
  fmt::print("Drivers\n");
  for (const DoctorReport& driver : report["drivers"]) {
    const std::string problem = text(driver["problem"]);
    fmt::print("  {}\n", !problem.empty() ? problem
                                          : concat(text(driver["backend"]), ": ",
                                                   driver["devices"].dump(), " found"));
  }
  fmt::print("Devices\n");
  for (const DoctorReport& device : report["devices"]) {
    const std::string driver = text(device["driver"]);
    fmt::print("  {}: {} ({}{})\n", text(device["name"]), text(device["product"]),
               text(device["model"]), driver.empty() ? "" : ", " + driver);
    if (!device.contains("self_test")) continue;
    fmt::print("    self-test {}: {}\n", text(device["self_test"]["result"]),
               text(device["self_test"]["detail"]));
  }
}

class DoctorCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.flag("--no-self-test", no_self_test_, "Do not launch the test kernels");
    flags.flag("--json", json_, "Print the report as JSON");
    declare_toolchain_flags(flags, toolchain_options_);
  }

  void run(const TargetMap& map) override {
    add_toolchains(map);
    for (const BackendName& backend : backend_names()) add_backend(backend.name);
    if (json_) {
      fmt::print("{}\n", report_.dump(2, ' ', false, DoctorReport::error_handler_t::replace));
    } else {
      print_doctor_report(report_);
    }
    if (!failed_.empty()) fail(Fault::kFailed, "the self-test failed on ", join(failed_, ", "));
    if (!broken_.empty()) fail(Fault::kDriver, join(broken_, "\n  "));
  }

 private:
  void add_toolchains(const TargetMap& map) {
    Toolchains toolchains(map, toolchain_options_);
    for (const ToolchainReport& tool : toolchain_reports(toolchains)) {
      report_["toolchains"].push_back({{"name", tool.name},
                                       {"version", tool.version},
                                       {"path", tool.path},
                                       {"origin", tool.origin},
                                       {"targets", tool.targets},
                                       {"advice", tool.advice},
                                       {"unusable", tool.is_unusable}});
      if (tool.is_unusable && tool.path.empty()) broken_.push_back(tool.advice);
    }
  }

  void add_backend(const char* backend) {
    const OpenedDevices opened = open_devices(backend);
    if (opened.broken) broken_.push_back(opened.problem);
    report_["drivers"].push_back(
        {{"backend", backend}, {"devices", opened.devices.size()}, {"problem", opened.problem}});
    for (devbin_device* device : opened.devices) {
      const devbin_device_info& info = *devbin_device_get_info(device);
      DoctorReport entry = {{"name", info.name},
                            {"model", info.model},
                            {"product", info.product},
                            {"driver", info.driver}};
      if (!no_self_test_) {
        report_crashes_as(concat("the self-test crashed on ", info.name,
                                 "; --no-self-test gives the rest of the report"));
        entry["self_test"] = self_test(device);
        if (entry["self_test"]["result"] == "failed") failed_.emplace_back(info.name);
      }
      report_["devices"].push_back(entry);
    }
  }

  bool no_self_test_ = false;
  bool json_ = false;
  ToolchainOptions toolchain_options_;
  DoctorReport report_;
  std::vector<std::string> failed_;
  std::vector<std::string> broken_;
};

}  // namespace

const CommandInfo kDoctorCommand = {"doctor",
                                    make_command<DoctorCommand>,
                                    "Show toolchains, drivers and devices, and test each device",
                                    {"devbin doctor"}};

}  // namespace devbin

// devbin run: builds if necessary, loads, launches, and prints or checks the buffers.
#include <devbin/kernel/host_abi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/run/argument_types.h"
#include "build_tools/cli/run/array.h"
#include "build_tools/cli/run/checks.h"
#include "build_tools/cli/run/crash_notice.h"
#include "build_tools/cli/run/devices.h"
#include "build_tools/cli/run/run_launch.h"
#include "build_tools/cli/run/run_pack.h"
#include "build_tools/formats/demangle.h"
#include "support/error.h"
#include "support/process.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

void parse_extents(const char* flag, const std::string& text, uint32_t* extents) {
  const std::vector<std::string_view> parts = split(text, ",xX ");
  const auto is_number = [](std::string_view part) { return parse_number(part).has_value(); };
  const auto is_padded = [](std::string_view part) { return part.size() > 1 && part[0] == '0'; };
  if (parts.empty() || parts.size() > 3 || !std::ranges::all_of(parts, is_number) ||
      std::ranges::any_of(parts, is_padded)) {
    fail(Fault::kUsage, flag, " takes one to three whole numbers, like 1024 or 16,16, not '", text,
         "'");
  }
  for (size_t d = 0; d < 3; ++d) extents[d] = d < parts.size() ? *parse_number(parts[d]) : 1;
}

double parse_tolerance(const char* flag, const std::string& text) {
  const auto value =
      static_cast<double>(about(flag, [&] { return parse_array("f64=" + text).get(0); }));
  if (!(value >= 0)) fail(Fault::kUsage, flag, " must be 0 or more");
  return value;
}

// "[N=]REST", where N counts the buffers from 0, and is the last one if it is left out.
std::pair<size_t, std::string> parse_buffer_choice(const std::string& text, size_t buffers) {
  const size_t equals = text.find('=');
  const auto number =
      equals != std::string::npos ? parse_number(text.substr(0, equals)) : std::nullopt;
  if (number.value_or(0) >= buffers) {
    fail(Fault::kUsage, "'", text, "' does not name a buffer; there are ", buffers,
         ", counted from 0");
  }
  return {number.value_or(buffers - 1), number ? text.substr(equals + 1) : text};
}

std::string json_buffer(const Array& buffer) {
  std::string text;
  for (size_t i = 0; i < buffer.count(); ++i) {
    const char* quote = std::isfinite(buffer.get(i)) ? "" : "\"";  // JSON has no nan or inf.
    text += concat(i > 0 ? ", " : "", quote, buffer.text(i), quote);
  }
  return concat('[', text, ']');
}

std::string readable_buffer(const Array& buffer) {
  constexpr size_t kShownAtEachEnd = 16;
  std::string text = buffer.describe() + " =";
  for (size_t i = 0; i < buffer.count(); ++i) {
    if (i == kShownAtEachEnd && buffer.count() > 4 * kShownAtEachEnd) {
      i = buffer.count() - kShownAtEachEnd;
      text += " ...";
    }
    text += " " + buffer.text(i);
  }
  return text;
}

class RunCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("inputs", inputs_, "Sources; or images, a container, a directory or a pack",
                 {"INPUT", true});
    flags.option("-e,--entry", kernel_, "Kernel to run; required if the module has more than one",
                 {"KERNEL"});
    flags.option("--module", module_, "Module to run; required if the input has more than one",
                 {"MODULE[@VARIANT]"});
    flags.option("--device", device_,
                 "cuda:0, hip:0, hsa:0 or host; by default, the first that can run an image",
                 {"D"});
    flags.option(
        "--target,--targets", target_,
        "Target to build or load; by default, $DEVBIN_TARGET, $TEST_GPU_ARCH or the device's own",
        {"T"});
    flags.option("--emit", build_.form, "The form to build and load",
                 {.value_name = "FORM", .choices = {"bin", "isa", "fatbin"}});
    flags.option("--grid", grid_, "Blocks in the grid", {"X[,Y[,Z]]", true});
    flags.option("--block", block_, "Threads in a block; required unless the kernel has a default",
                 {"X[,Y[,Z]]"});
    flags.option("--shared", config_.shared_bytes, "Dynamic shared memory", {"BYTES"});
    flags.option("--cluster", cluster_, "Blocks in a cluster", {"X[,Y[,Z]]"});
    flags.flag("--cooperative", cooperative_, "Keep all blocks resident, for grid.sync()");
    flags.flag("--dependent", dependent_, "Launch as a programmatic dependent launch");
    flags.option("--arg", arguments_,
                 "A scalar (f32=2), a buffer (f32[8]=1, i32[8]=iota) or a .npy file", {"A"});
    flags.option("--save", saves_, "Write buffer N, or the last, as .npy", {"[N=]FILE"});
    flags.option("--expect", expectations_, "Compare buffer N, or the last; A is as for --arg",
                 {"[N=]A"});
    flags.option("--rtol", relative_, "Relative tolerance for floats; the default is 1e-5", {"X"});
    flags.option("--atol", absolute_, "Absolute tolerance for floats; the default is 1e-8", {"X"});
    flags.flag("--check", check_,
               "Run on the CPU, and fail on a race, a divergent barrier or a bad access");
    flags.flag("--time", time_, "Also print the median time from launch to completion");
    flags.flag("--json", json_, "Print all elements of the buffers, as JSON");
    declare_module_flags(flags, build_.spec);
    declare_toolchain_flags(flags, build_.toolchain);
    flags.option("-j,--jobs", build_.options.parallel, "Run at most this many compilers at a time",
                 {"N"});
    flags.flag("-v,--verbose", build_.options.verbose, "Show each compiler's command");
  }

  void run(const TargetMap& map) override {
    std::vector<Array> arguments = read_command_line();
    const bool builds = needs_building(inputs_, build_);
    if (check_) prepare_check(map, builds);
    const RunPack run_pack = builds ? build_run_pack(map, inputs_, build_, requested_targets(map))
                                    : gather_run_pack(map, inputs_, module_, explicit_targets(map));
    if (module_.empty()) module_ = only_module(run_pack);
    if (check_ && run_pack.bytes.find(DEVBIN_HOST_CHECKED_SYMBOL) == std::string::npos) {
      report_note("the image was built without --checked, so only the threads' order is tested");
    }
    const Outcome outcome = launch(run_pack, arguments);
    print_results(outcome);
    for (const auto& [index, path] : saved_) write_npy(path, outcome.buffers[index]);
    if (check_) compare_thread_orders(run_pack, arguments, outcome);
    compare_with_expected(outcome.buffers);
  }

 private:
  struct Outcome {
    std::string device;
    std::string target;
    std::string kernel;
    std::vector<Array> buffers;
    double seconds = 0;
  };

  // Each call loads the module again, so its variables have their initial values.
  Outcome launch(const RunPack& run_pack, const std::vector<Array>& arguments,
                 bool is_repeat = false) const {
    devbin_pack* pack = nullptr;
    check_status(
        devbin_pack_open_memory(run_pack.bytes.data(), run_pack.bytes.size(), nullptr, &pack));
    const std::unique_ptr<devbin_pack, void (*)(devbin_pack*)> closer(pack, devbin_pack_close);

    devbin_device* device = choose_device(run_pack, pack);
    devbin_module* module = nullptr;
    check_status(devbin_module_load(device, pack, module_.c_str(), &module));
    const devbin_image_info& image = *devbin_module_get_info(module);
    devbin_kernel* kernel = nullptr;
    const std::vector<ImageKernel>& kernels = source_of(run_pack, image).kernels;
    const std::string name = kernel_name(kernels);
    check_status(devbin_module_kernel(module, name.c_str(), &kernel));
    for (const ImageKernel& each : kernels) {
      if (is_repeat || each.info.name != devbin_kernel_get_info(kernel)->symbol) continue;
      for (const std::string& note : type_mismatches(each.info, arguments)) report_note(note);
    }

    RunLaunch launch(device, kernel, config_, attributes_, arguments);
    Outcome outcome{devbin_device_get_info(device)->name, image.target, name_of_symbol(name)};
    report_crashes_as(concat(
        "kernel '", outcome.kernel, "' crashed on ", outcome.device,
        "; check that its arguments and the grid fit its buffers",
        outcome.device == "host" ? ", and that no thread needs more than 700 KiB of stack" : ""));
    try {
      launch.run();
    } catch (const Failure& failure) {
      // On the CPU it is the kernel that has failed, not a driver.
      if (outcome.device != "host" || failure.fault() != Fault::kDriver) throw;
      fail(Fault::kFailed, failure.what());
    }
    outcome.buffers = launch.buffers();
    if (time_) outcome.seconds = launch.time();
    return outcome;
  }

  void prepare_check(const TargetMap& map, bool builds) {
    const auto is_host = [](const std::string& name) { return name.empty() || name == "host"; };
    if (!is_host(device_) || !is_host(target_) || time_) {
      fail(Fault::kUsage,
           "--check runs slowly, on the CPU; leave out --device, --target and --time");
    }
    restart_with_sanitizer(map, build_.toolchain);
    device_ = target_ = "host";
    if (builds) build_.spec.common.add("CHECKED");
    set_environment_variable(kThreadOrderVariable, kThreadOrders[0]);
  }

  void compare_thread_orders(const RunPack& run_pack, const std::vector<Array>& arguments,
                             const Outcome& first) const {
    for (const char* order : std::span(kThreadOrders).subspan(1)) {
      set_environment_variable(kThreadOrderVariable, order);
      const std::vector<Array> buffers = launch(run_pack, arguments, true).buffers;
      for (size_t i = 0; i < buffers.size(); ++i) {
        const std::string difference =
            describe_difference(buffers[i], first.buffers[i], tolerance_);
        if (difference.empty()) continue;
        fail(Fault::kFailed, "kernel '", first.kernel,
             "': a race: the result depends on the order ", "of a block's threads. In ", order,
             " order, buffer ", i, ": ", difference,
             "\n  Look for a missing barrier. If atomics only round differently, raise --rtol");
      }
    }
  }

  // Checks every argument before any compiler runs.
  std::vector<Array> read_command_line() {
    parse_extents("--grid", grid_, config_.grid);
    if (!block_.empty()) parse_extents("--block", block_, config_.block);
    if (!cluster_.empty()) {
      attributes_.push_back({DEVBIN_LAUNCH_CLUSTER, {}});
      parse_extents("--cluster", cluster_, attributes_.back().value);
    }
    if (cooperative_) attributes_.push_back({DEVBIN_LAUNCH_COOPERATIVE, {1}});
    if (dependent_) attributes_.push_back({DEVBIN_LAUNCH_DEPENDENT, {1}});
    tolerance_ = {parse_tolerance("--rtol", relative_), parse_tolerance("--atol", absolute_)};
    std::vector<Array> arguments;
    arguments.reserve(arguments_.size());
    for (const std::string& text : arguments_) arguments.push_back(parse_array(text));
    const auto buffers = static_cast<size_t>(std::ranges::count_if(arguments, &Array::is_buffer));
    for (const std::string& text : saves_) saved_.push_back(parse_buffer_choice(text, buffers));
    for (const auto& [index, path] : saved_) check_output_is_not_source(path, "--save");
    for (const std::string& text : expectations_) {
      const auto [index, array] = parse_buffer_choice(text, buffers);
      expected_.emplace_back(index, parse_array(array));
    }
    return arguments;
  }

  devbin_device* selected_device() const {
    devbin_device* device = nullptr;
    check_status(devbin_device_get(device_.empty() ? nullptr : device_.c_str(), &device));
    return device;
  }

  std::vector<Request> explicit_targets(const TargetMap& map) const {
    return expand_selectors(map, target_, native_devices);
  }

  std::vector<Request> requested_targets(const TargetMap& map) const {
    if (!target_.empty()) return explicit_targets(map);
    for (const char* variable : {"DEVBIN_TARGET", "TEST_GPU_ARCH"}) {
      const std::string value = environment_variable(variable);
      if (value.empty()) continue;
      return about(variable, [&] { return expand_selectors(map, value, native_devices); });
    }
    const DeviceModel model = parse_device_model(devbin_device_get_info(selected_device())->model);
    return expand_selectors(map, concat(kExactPrefix, model.name));
  }

  static std::string only_module(const RunPack& run_pack) {
    std::set<std::string> names;
    for (const DeviceImage& image : run_pack.images) names.insert(qualified_module(image));
    if (names.size() > 1) {
      fail(Fault::kUsage, "there are several modules or variants; pick one with --module: ",
           join(std::vector(names.begin(), names.end()), ", "));
    }
    return names.empty() ? "" : *names.begin();
  }

  // Opening a GPU creates a context on it, so only a GPU that can run an image is opened.
  devbin_device* choose_device(const RunPack& run_pack, devbin_pack* pack) const {
    if (!device_.empty()) return selected_device();
    std::string error;
    for (const auto& [backend, is_gpu] : backend_names()) {
      if (!is_gpu && target_.empty() && !error.empty()) {
        fail(Fault::kDriver, error, "; fix the driver, or pass --device host");
      }
      const DeviceList list = list_devices(backend);
      if (error.empty()) error = list.error;
      for (const ListedDevice& listed : list.devices) {
        const auto fits = [&](const DeviceImage& image) {
          return mismatch_reason(image.rule, listed.model).empty();
        };
        if (std::ranges::none_of(run_pack.images, fits)) continue;
        devbin_device* device = nullptr;
        if (devbin_device_get(listed.name.c_str(), &device) != DEVBIN_OK) {
          error = concat(listed.name, ": ", devbin_last_error());
          continue;
        }
        devbin_image* image = nullptr;
        const devbin_status status = devbin_device_select(device, pack, module_.c_str(), &image);
        devbin_image_release(image);
        if (status == DEVBIN_NO_MATCH) continue;
        if (!error.empty()) report_note(concat("skipped a driver or device that fails: ", error));
        return device;
      }
    }
    if (!error.empty()) fail(Fault::kDriver, error);
    devbin_device* device = selected_device();
    if (std::string_view(devbin_device_get_info(device)->model) != "host") return device;
    fail(Fault::kNoDevice, "no GPU was found to run these images on; see 'devbin doctor', or run ",
         "a source with --target host");
  }

  static const DeviceImage& source_of(const RunPack& run_pack, const devbin_image_info& loaded) {
    return *std::ranges::find_if(run_pack.images, [&](const DeviceImage& each) {
      return each.module == loaded.module && each.variant == loaded.variant &&
             each.target.name == loaded.target;
    });
  }

  std::string kernel_name(const std::vector<ImageKernel>& kernels) const {
    if (!kernel_.empty()) return kernel_;
    std::vector<std::string> names;
    names.reserve(kernels.size());
    for (const ImageKernel& kernel : kernels) names.push_back(kernel.info.shown_name());
    if (names.empty()) {
      fail(Fault::kBadInput,
           "there is no kernel to run; mark one DEVBIN_KERNEL, or name a template's instance with "
           "--instantiate");
    }
    if (names.size() > 1) fail(Fault::kUsage, "pick a kernel with -e: ", join(names, ", "));
    return kernels[0].info.name;
  }

  void print_results(const Outcome& outcome) const {
    const auto& [device, target, kernel, buffers, seconds] = outcome;
    std::vector<std::string> texts;
    texts.reserve(buffers.size());
    for (const Array& buffer : buffers)
      texts.push_back(json_ ? json_buffer(buffer) : readable_buffer(buffer));
    if (json_) {
      fmt::print(R"({{"device": "{}", "target": "{}", "buffers": [{}]{}}})"
                 "\n",
                 device, target, join(texts, ", "),
                 time_ ? fmt::format(R"(, "seconds": {:.4g})", seconds) : "");
      return;
    }
    fmt::print("{} on {}{}\n", target, device,
               time_ ? fmt::format(": {:.1f} µs", seconds * 1e6) : "");
    for (size_t index = 0; index < texts.size(); ++index)
      fmt::print("{}: {}\n", index, texts[index]);
  }

  void compare_with_expected(const std::vector<Array>& buffers) const {
    std::vector<std::string> differences;
    for (const auto& [index, expected] : expected_) {
      const std::string difference = describe_difference(buffers[index], expected, tolerance_);
      if (!difference.empty()) differences.push_back(concat("buffer ", index, ": ", difference));
    }
    if (!differences.empty()) fail(Fault::kFailed, join(differences, "\n  "));
  }

  std::vector<std::string> inputs_, arguments_, saves_, expectations_;
  std::string kernel_, module_, device_, target_, grid_, block_, cluster_;
  std::string relative_ = "1e-5";
  std::string absolute_ = "1e-8";
  bool cooperative_ = false;
  bool dependent_ = false;
  bool check_ = false;
  bool time_ = false;
  bool json_ = false;
  RunBuild build_;
  devbin_launch_config config_{};
  std::vector<devbin_launch_attribute> attributes_;
  Tolerance tolerance_;
  std::vector<std::pair<size_t, std::string>> saved_;
  std::vector<std::pair<size_t, Array>> expected_;
};

}  // namespace

const CommandInfo kRunCommand = {"run",
                                 make_command<RunCommand>,
                                 "Launch one kernel, and print, save or check its buffers",
                                 {"devbin run saxpy.c --grid 1 --block 8 --arg f32=2 --arg "
                                  "'f32[8]=iota' --arg 'f32[8]=1' --arg u32=8",
                                  "devbin run blas.dbpack -e scale --grid 4 --block 256 --arg "
                                  "x.npy --expect want.npy --time"}};

}  // namespace devbin

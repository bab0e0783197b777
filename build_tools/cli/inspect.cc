// devbin inspect: what is inside a file. It prints as it goes, and holds one image at a time.
#include <fmt/core.h>

#include <map>
#include <set>
#include <tuple>

#include "build_tools/cli/reports/json_output.h"
#include "build_tools/cli/reports/text_table.h"
#include "build_tools/cli/scanned_file.h"
#include "support/report.h"

namespace devbin {
namespace {

template <typename... Parts>
void print_inspect_line(const Parts&... parts) {
  fmt::print("{}\n", printable(concat(parts...)));
}

void print_inspected_kernel(const ImageKernel& kernel) {
  const KernelInfo& info = kernel.info;
  print_inspect_line("  kernel ", info.shown_name());
  if (!info.cxx_name.empty()) print_inspect_line("    symbol: ", info.name);
  std::vector<std::string> params;
  params.reserve(info.params.size());
  for (const Param& param : info.params) {
    const std::string size = concat(param.size, param.size == 1 ? " byte" : " bytes");
    const std::string& kind = param.kind == "pointer" ? param.kind : size;
    params.push_back(concat(param.type.empty() ? kind : param.type, param.name.empty() ? "" : " ",
                            param.name, " at ", param.offset));
  }
  if (!params.empty()) print_inspect_line("    parameters: ", join(params, ", "));

  std::vector<std::string> facts;
  if (const auto& used = kernel.resources) {
    facts = {concat(used->registers, " registers"), concat(used->shared_bytes, " bytes shared"),
             concat(used->scratch_bytes, " bytes scratch")};
  }
  if (const auto [x, y, z] = info.required_block; x != 0) {
    facts.push_back(concat("blocks of ", x, " x ", y, " x ", z));
  } else if (info.max_threads != 0) {
    facts.push_back(concat("at most ", info.max_threads, " threads"));
  }
  if (const auto [x, y, z] = info.required_cluster; info.needs_cluster) {
    facts.push_back(x != 0 ? concat("clusters of ", x, " x ", y, " x ", z) : "needs a cluster");
  }
  if (!facts.empty()) print_inspect_line("    ", join(facts, ", "));
}

void print_inspected_image(const DeviceImage& image, bool examined) {
  print_inspect_line(
      qualified_module(image), ": ", image.target.name, ", ", image.target.format, ", ", image.size,
      " bytes", image.stored_size != image.size ? concat(", ", image.stored_size, " stored") : "",
      image.origin.side_file.empty() ? "" : concat(", in ", image.origin.side_file));
  if (!examined) return;
  if (!image.unloadable.empty()) print_inspect_line("  will not load: ", image.unloadable);
  if (!image.unsupported.empty()) print_inspect_line("  cannot be packed: ", image.unsupported);
  const Rule& rule = image.rule;
  if (const std::string driver = rule.minimum_driver.text(); !driver.empty()) {
    print_inspect_line("  minimum driver: ", driver, " (", rule.driver_reason, ")");
  }
  if (!rule.excludes.empty()) print_inspect_line("  excludes: ", rule.excludes);
  for (const auto& [key, value] : image.attributes) print_inspect_line("  ", key, ": ", value);
  for (const ImageKernel& kernel : image.kernels) print_inspected_kernel(kernel);
  for (const VariableInfo& variable : image.variables) {
    print_inspect_line("  variable ", variable.cxx_name);
  }
}

void print_target_totals(std::vector<TargetTotal> totals) {
  TargetTotal all{.target = "total"};
  for (const TargetTotal& total : totals) {
    all.images += total.images;
    all.size += total.size;
    all.stored_size += total.stored_size;
  }
  totals.push_back(all);
  TextTable table{{"target", "images", "bytes", "stored"}};
  for (const auto& [target, images, size, stored_size] : totals) {
    table.push_back({target, concat(images), concat(size), concat(stored_size)});
  }
  fmt::print("\n{}", terminal_table(table, 1));
}

class InspectCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    file_.declare(flags);
    flags.flag("--list", list_, "One line for each image, without its kernels; much faster");
    flags.flag("--json", json_, "Print JSON");
  }

  void run(const TargetMap& map) override {
    file_.scan(map, [&](DeviceImage image) {
      if (!list_) image = examine_if_present(std::move(image));
      if (json_) {
        fmt::print("{}\n{}", totals_.empty() ? kOpening : ",", image_json(image, !list_));
      } else {
        print_inspected_image(image, !list_);
      }
      count(image);
    });
    if (json_) {
      fmt::print("{}\n],\"targets\":{}}}\n", totals_.empty() ? kOpening : "", totals_json(totals_));
    } else if (totals_.empty()) {
      fmt::print("no device images\n");
    } else {
      print_target_totals(totals_);
    }
  }

 private:
  static constexpr std::string_view kOpening = "{\"images\":[";

  void count(const DeviceImage& image) {
    const auto [slot, is_new] = total_of_target_.try_emplace(image.target.name, totals_.size());
    if (is_new) totals_.push_back({.target = image.target.name});
    TargetTotal& total = totals_[slot->second];
    ++total.images;
    total.size += image.size;
    if (!image.origin.payload_checksum ||
        counted_
            .emplace(image.origin.container, image.origin.side_file, *image.origin.payload_checksum)
            .second) {
      total.stored_size += image.stored_size;
    }
  }

  ScannedFile file_;
  bool list_ = false;
  bool json_ = false;
  std::vector<TargetTotal> totals_;
  std::map<std::string, size_t> total_of_target_;
  std::set<std::tuple<uint64_t, std::string, PayloadChecksum>>
      counted_;  // Equal images are stored once.
};

}  // namespace

const CommandInfo kInspectCommand = {
    "inspect",
    make_command<InspectCommand>,
    "Show the images in a file, their kernels, and the size of each target",
    {"devbin inspect blas.dbpack", "devbin inspect --list libcublas.so",
     "devbin inspect --json --module gemm build/app"}};

}  // namespace devbin

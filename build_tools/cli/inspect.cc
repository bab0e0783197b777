// devbin inspect: what is inside a file. It prints as it goes, and holds one image at a time.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "build_tools/cli/reports/json_output.h"
#include "build_tools/cli/reports/text_table.h"
#include "build_tools/cli/scanned_file.h"
#include "build_tools/formats/names.h"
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
    params.push_back(
        concat(param.type.empty() ? kind : param.type, param.name.empty() ? "" : " ", param.name,
               " at ", param.offset,
               param.multiple_of > 1 ? concat(" (a multiple of ", param.multiple_of, ')') : ""));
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
  if (const LaunchDefaults& defaults = info.defaults; defaults != LaunchDefaults{}) {
    const auto [x, y, z] = defaults.block;
    print_inspect_line(
        "    launch defaults: ", x != 0 ? concat("blocks of ", x, " x ", y, " x ", z, ", ") : "",
        defaults.shared_bytes, " bytes dynamic shared, ",
        count_of(defaults.trailing.size(), "trailing argument"));
  }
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

// The name comes last, because that of a kernel may fill several lines.
void print_size_rows(const std::string& key, std::vector<SizeRow> rows, const SizeRow& total) {
  const size_t width = std::max<size_t>(concat(std::max(total.size, total.stored_size)).size(), 6);
  const auto print = [width](const auto& stored, const auto& size, const auto& images,
                             std::string_view name) {
    fmt::print("{:>{}}  {:>{}}  {:>6}  {}\n", stored, width, size, width, images, printable(name));
  };
  print("stored", "bytes", "images", key);
  rows.push_back(total);
  for (const SizeRow& row : rows) {
    print(row.stored_size, row.size, row.images, row.cxx_name.empty() ? row.name : row.cxx_name);
  }
}

class InspectCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    files_.declare(flags);
    flags.flag("--list", list_, "One line for each image, without its kernels; much faster");
    flags.option("--by", by_, "Show only where the bytes are, largest first",
                 {.value_name = "KEY", .choices = {"kernel", "section", "module"}});
    flags.flag("--json", json_, "Print JSON");
  }

  void run(const TargetMap& map) override {
    if (!by_.empty()) return report_sizes(map);
    std::string input;
    files_.scan(map, [&](DeviceImage image) {
      if (!list_) image = examine_if_present(std::move(image));
      if (json_) {
        fmt::print("{}\n{}", totals_.empty() ? kOpening : ",", image_json(image, !list_));
      } else {
        if (image.origin.input != input) {
          if (!input.empty()) print_inspect_line("");
          input = image.origin.input;
          print_inspect_line("file ", input);
        }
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
    total.stored_size += new_stored_size(image);
  }

  // A pack stores equal images once.
  uint64_t new_stored_size(const DeviceImage& image) {
    const ImageOrigin& origin = image.origin;
    const bool is_new =
        !origin.payload_checksum ||
        counted_.emplace(origin.container, origin.side_file, *origin.payload_checksum).second;
    return is_new ? image.stored_size : 0;
  }

  void report_sizes(const TargetMap& map) {
    if (list_) fail(Fault::kUsage, "pass --list or --by, not both");
    SizeReport report(by_ == "kernel"    ? SizeReport::Key::kKernel
                      : by_ == "section" ? SizeReport::Key::kSection
                                         : SizeReport::Key::kModule);
    SizeRow total{.name = "total"};
    files_.scan(map, [&](const DeviceImage& image) {
      const uint64_t stored_size = new_stored_size(image);
      report.add(image, stored_size);
      ++total.images;
      total.size += image.size;
      total.stored_size += stored_size;
    });
    if (json_) return fmt::print("{}\n", sizes_json(by_, report.rows()));
    if (total.images == 0) return fmt::print("no device images\n");
    print_size_rows(by_, report.rows(), total);
  }

  ScannedFiles files_;
  std::string by_;
  bool list_ = false;
  bool json_ = false;
  std::vector<TargetTotal> totals_;
  std::map<std::string, size_t> total_of_target_;
  std::set<std::tuple<uint64_t, std::string, PayloadChecksum>> counted_;
};

}  // namespace

const CommandInfo kInspectCommand = {
    "inspect",
    make_command<InspectCommand>,
    "Show the images in a file, their kernels, and the size of each target",
    {"devbin inspect blas.dbpack", "devbin inspect --list libcublas.so",
     "devbin inspect --by kernel dist/*.whl", "devbin inspect --json --module gemm build/app"}};

}  // namespace devbin

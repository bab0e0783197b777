#include "build_tools/cli/reports/json_output.h"

#include <nlohmann/json.hpp>

namespace devbin {
namespace {

using OutputJson = nlohmann::ordered_json;

std::string dump_ascii(const OutputJson& json) {
  return json.dump(-1, ' ', true, OutputJson::error_handler_t::replace);
}

OutputJson text_or_null(const std::string& text) {
  return text.empty() ? OutputJson() : OutputJson(text);
}

OutputJson attributes_json(const Attributes& attributes) {
  OutputJson json = OutputJson::object();
  for (const auto& [key, value] : attributes) json[key] = value;
  return json;
}

OutputJson params_json(std::span<const Param> params) {
  OutputJson list = OutputJson::array();
  for (const Param& param : params) {
    OutputJson& json = list.emplace_back();
    json["offset"] = param.offset;
    json["size"] = param.size;
    json["kind"] = text_or_null(param.kind);
    if (!param.type.empty()) json["type"] = param.type;
    if (!param.name.empty()) json["name"] = param.name;
    if (param.multiple_of > 1) json["multiple_of"] = param.multiple_of;
  }
  return list;
}

OutputJson kernel_json(const ImageKernel& kernel) {
  const KernelInfo& info = kernel.info;
  OutputJson json;
  json["name"] = info.name;
  if (!info.cxx_name.empty()) json["cxx_name"] = info.cxx_name;
  json["params"] = params_json(info.params);
  if (!info.hidden.empty()) json["hidden_params"] = params_json(info.hidden);
  if (info.max_threads != 0) json["max_threads"] = info.max_threads;
  if (info.required_block[0] != 0) json["required_block"] = info.required_block;
  if (info.needs_cluster) json["required_cluster"] = info.required_cluster;
  if (const LaunchDefaults& defaults = info.defaults; defaults != LaunchDefaults{}) {
    json["launch_defaults"] = {{"block", defaults.block},
                               {"shared_bytes", defaults.shared_bytes},
                               {"trailing_arguments", defaults.trailing.size()}};
  }
  if (kernel.resources) {
    json["registers"] = kernel.resources->registers;
    json["shared_bytes"] = kernel.resources->shared_bytes;
    json["scratch_bytes"] = kernel.resources->scratch_bytes;
  }
  return json;
}

}  // namespace

std::string image_json(const DeviceImage& image, bool examined) {
  OutputJson json;
  json["module"] = image.module;
  json["variant"] = image.variant;
  json["target"] = image.target.name;
  json["format"] = image.target.format;
  json["size"] = image.size;
  json["stored_size"] = image.stored_size;
  json["attributes"] = attributes_json(image.attributes);
  json["side_file"] = text_or_null(image.origin.side_file);
  if (!image.origin.input.empty()) json["file"] = image.origin.input;
  if (examined) {
    json["least_driver"] = text_or_null(image.rule.minimum_driver.text());
    json["excludes"] = split(image.rule.excludes, " ");
    json["unloadable"] = text_or_null(image.unloadable);
    json["unsupported"] = text_or_null(image.unsupported);
    OutputJson& kernels = json["kernels"] = OutputJson::array();
    for (const ImageKernel& kernel : image.kernels) kernels.push_back(kernel_json(kernel));
  }
  return dump_ascii(json);
}

std::string totals_json(std::span<const TargetTotal> totals) {
  OutputJson list = OutputJson::array();
  for (const TargetTotal& total : totals) {
    list.push_back({{"target", total.target},
                    {"images", total.images},
                    {"size", total.size},
                    {"stored_size", total.stored_size}});
  }
  return dump_ascii(list);
}

std::string sizes_json(std::string_view key, std::span<const SizeRow> rows) {
  OutputJson list = OutputJson::array();
  for (const SizeRow& row : rows) {
    OutputJson& json = list.emplace_back();
    json["name"] = row.name;
    if (!row.cxx_name.empty()) json["cxx_name"] = row.cxx_name;
    json["images"] = row.images;
    json["size"] = row.size;
    json["stored_size"] = row.stored_size;
  }
  return dump_ascii({{"by", key}, {"rows", std::move(list)}});
}

std::string choices_json(std::span<const ModuleImages> modules, const DeviceModel& device) {
  OutputJson list = OutputJson::array();
  for (const ModuleImages& module : modules) {
    OutputJson& json = list.emplace_back();
    json["module"] = module.name;
    if (!module.origin().input.empty()) json["file"] = module.origin().input;
    json["target"] = nullptr;
    const std::vector<size_t> loadable = module.loadable_on(device);
    if (loadable.empty()) continue;
    const Candidate& best = module.candidates[loadable[0]];
    json["target"] = best.target;
    json["format"] = module.images[loadable[0]].target.format;
    json["least_driver"] = text_or_null(minimum_driver(best.rule, device).text());
    json["attributes"] = attributes_json(module.images[loadable[0]].attributes);
  }
  return dump_ascii({{"device", device.text()}, {"modules", list}});
}

std::string coverage_json(std::span<const ModuleImages> modules,
                          std::span<const CoverageRow> rows) {
  OutputJson devices = OutputJson::array();
  for (const CoverageRow& row : rows) {
    OutputJson cells = OutputJson::array();
    for (size_t i = 0; i < modules.size(); ++i) {
      cells.push_back({{"module", modules[i].name},
                       {"support", lower_case(support_name(row.cells[i].support))},
                       {"target", text_or_null(row.cells[i].target)},
                       {"least_driver", text_or_null(row.cells[i].minimum_driver.text())}});
      if (!modules[i].origin().input.empty()) cells.back()["file"] = modules[i].origin().input;
    }
    devices.push_back({{"device", row.device.text()},
                       {"products", row.products},
                       {"required", row.required},
                       {"least_driver", text_or_null(row.minimum_driver().text())},
                       {"modules", std::move(cells)}});
    if (!row.kernels) continue;
    devices.back()["available_kernels"] = row.kernels->available;
    OutputJson& missing = devices.back()["missing_kernels"] = OutputJson::array();
    for (const MissingKernels& group : row.kernels->missing) {
      missing.push_back({{"targets", group.targets}, {"names", group.names}});
    }
  }
  return dump_ascii({{"devices", std::move(devices)}});
}

}  // namespace devbin

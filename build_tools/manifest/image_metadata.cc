#include "build_tools/manifest/image_metadata.h"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "build_tools/manifest/source_signatures.h"
#include "support/error.h"

namespace devbin {
namespace {

using MetadataJson = nlohmann::json;

// Runs `action`, and reports the JSON library's errors as bad input.
template <typename Action>
decltype(auto) reading_metadata(const Action& action) {
  try {
    return action();
  } catch (const MetadataJson::exception& error) {
    const std::string_view text = error.what();  // "[json.exception.kind.101] cause"
    fail(Fault::kBadInput, text.substr(text.find(' ') + 1));
  }
}

// A misspelt field would otherwise leave a launch without its default.
void check_metadata_fields(const MetadataJson& object, const std::vector<std::string>& known) {
  if (!object.is_object())
    fail(Fault::kBadInput, "an object is expected, not ", object.type_name());
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(known, key) != 0) continue;
    fail(Fault::kBadInput, "unknown field '", key, "'; the fields are ", join(known, ", "));
  }
}

uint64_t metadata_number(const MetadataJson& value, uint64_t maximum = UINT32_MAX) {
  if (value.is_number_unsigned() && value.get<uint64_t>() <= maximum) return value;
  fail(Fault::kBadInput, value.dump(), " is not a whole number from 0 to ", maximum);
}

MetadataJson::array_t metadata_list(const MetadataJson& kernel, const char* key) {
  return kernel.value(key, MetadataJson::array_t());
}

void read_trailing_arguments(const MetadataJson::array_t& list, KernelInfo& kernel) {
  if (list.empty()) return;
  if (list.size() > kernel.params.size() || kernel.params.size() > kMaxParamsWithTrailing) {
    fail(Fault::kBadInput, "it has ", count_of(list.size(), "trailing argument"), " and ",
         count_of(kernel.params.size(), "parameter"), "; the maximum is ", kMaxParamsWithTrailing);
  }
  const size_t first = kernel.params.size() - list.size();
  for (size_t i = 0; i < list.size(); ++i) {
    const Param& param = kernel.params[first + i];
    TrailingArgument argument{.offset = param.offset, .size = param.size};
    if (param.size == 0 || param.size > 8 || (list[i].is_object() && param.size != 8)) {
      fail(Fault::kBadInput, "trailing argument ", i + 1, " does not fit its parameter of ",
           count_of(param.size, "byte"));
    }
    if (list[i].is_object()) {
      check_metadata_fields(list[i], {"scratch_bytes_per_block"});
      argument.scratch_per_block = metadata_number(list[i].at("scratch_bytes_per_block"));
    } else {
      argument.value = metadata_number(list[i], UINT64_MAX >> (64 - 8 * param.size));
    }
    kernel.defaults.trailing.push_back(argument);
  }
  kernel.params.resize(first);
}

void read_metadata_params(const MetadataJson::array_t& list, KernelInfo& kernel) {
  if (list.size() != kernel.params.size()) {
    fail(Fault::kBadInput, "it lists ", count_of(list.size(), "parameter"), ", and the image has ",
         kernel.params.size(), " before its trailing arguments");
  }
  for (size_t i = 0; i < list.size(); ++i) {
    Param& param = kernel.params[i];
    check_metadata_fields(list[i], {"name", "type", "multiple_of"});
    param.name = list[i].value("name", param.name);
    param.type = list[i].value("type", param.type);
    param.multiple_of = metadata_number(list[i].value("multiple_of", MetadataJson(1U)));
    if (!std::has_single_bit(param.multiple_of)) {
      fail(Fault::kBadInput, "'multiple_of' is ", param.multiple_of, ", not a power of two");
    }
    // A launcher's source has the type as it is.
    if (!param.type.empty() && !is_spelled_with(lower_case(param.type), "_:<>,*& ")) {
      fail(Fault::kBadInput, "'", param.type, "' is not a C++ type");
    }
  }
}

void read_default_block(const MetadataJson& json, const char* key, KernelInfo& kernel) {
  const MetadataJson::array_t block = metadata_list(json, key);
  if (block.empty()) return;
  if (block.size() > 3 || std::ranges::count(block, MetadataJson(0)) != 0) {
    fail(Fault::kBadInput, "'", key, "' must be one to three sizes of at least 1");
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    kernel.defaults.block[axis] = axis < block.size() ? metadata_number(block[axis]) : 1;
  }
  if (kernel.required_block[0] != 0 && kernel.required_block != kernel.defaults.block) {
    fail(Fault::kBadInput, "'", key, "' is not the size that the kernel requires");
  }
}

void read_kernel_metadata(const MetadataJson& json, KernelInfo& kernel) {
  check_metadata_fields(
      json, {"block", "required_block", "shared_bytes", "params", "trailing_arguments"});
  read_default_block(json, "required_block", kernel);
  if (!metadata_list(json, "required_block").empty()) kernel.required_block = kernel.defaults.block;
  read_default_block(json, "block", kernel);
  kernel.defaults.shared_bytes = metadata_number(json.value("shared_bytes", MetadataJson(0U)));
  read_trailing_arguments(metadata_list(json, "trailing_arguments"), kernel);
  if (json.contains("params")) read_metadata_params(metadata_list(json, "params"), kernel);
}

void read_metadata_kernels(const MetadataJson& root, std::span<ImageKernel> kernels) {
  check_metadata_fields(root, {"attributes", "kernels"});
  for (const auto& [name, json] : root.value("kernels", MetadataJson::object_t())) {
    const auto found = std::ranges::find(kernels, name, [](auto& one) { return one.info.name; });
    if (found == kernels.end()) fail(Fault::kBadInput, "the image has no kernel '", name, "'");
    about(concat("kernel '", name, "'"),
          [&, &json = json] { read_kernel_metadata(json, found->info); });
  }
}

Attributes read_metadata_attributes(const MetadataJson& root) {
  Attributes attributes;
  for (const auto& [key, value] : root.value("attributes", MetadataJson::object_t())) {
    check_attribute_key(key);
    attributes.emplace_back(key, value.is_string() ? value.get<std::string>() : value.dump());
  }
  return attributes;
}

}  // namespace

std::string check_image_metadata(std::string_view json, std::vector<ImageKernel> kernels) {
  return reading_metadata([&] {
    const auto limit_depth = [](int depth, MetadataJson::parse_event_t, MetadataJson&) {
      if (depth > 8) fail(Fault::kBadInput, "it is nested too deep");
      return true;
    };
    const MetadataJson root = MetadataJson::parse(json, limit_depth);
    read_metadata_kernels(root, kernels);
    read_metadata_attributes(root);
    return root.dump();
  });
}

std::string metadata_of_kernels(std::span<const ImageKernel> kernels) {
  MetadataJson all;
  for (const ImageKernel& kernel : kernels) {
    const KernelInfo& info = kernel.info;
    if (!info.has_launch_rules()) continue;
    MetadataJson& json = all[info.name];
    if (info.defaults.block[0] != 0) {
      json[info.required_block[0] != 0 ? "required_block" : "block"] = info.defaults.block;
    }
    json["shared_bytes"] = info.defaults.shared_bytes;
    for (const Param& param : info.params) {
      json["params"].push_back(
          {{"name", param.name}, {"type", param.type}, {"multiple_of", param.multiple_of}});
    }
    for (const TrailingArgument& argument : info.defaults.trailing) {
      json["trailing_arguments"].push_back(
          argument.scratch_per_block == 0
              ? MetadataJson(argument.value)
              : MetadataJson{{"scratch_bytes_per_block", argument.scratch_per_block}});
    }
  }
  return all.empty() ? "" : MetadataJson{{"kernels", all}}.dump();
}

Attributes recorded_attributes(const ImageRecord& record) {
  Attributes attributes = record.attributes;
  if (record.metadata.empty()) return attributes;
  const auto read = [&] { return read_metadata_attributes(MetadataJson::parse(record.metadata)); };
  for (auto& attribute :
       about(record.file + ": its metadata", [&] { return reading_metadata(read); })) {
    if (std::ranges::count(attributes, attribute.first, &Attributes::value_type::first) == 0) {
      attributes.push_back(std::move(attribute));
    }
  }
  return attributes;
}

void add_recorded_facts(const ImageRecord& record, std::span<ImageKernel> kernels) {
  add_source_signatures(record, kernels);
  if (record.metadata.empty()) return;
  about(record.file + ": its metadata", [&] {
    reading_metadata([&] { read_metadata_kernels(MetadataJson::parse(record.metadata), kernels); });
  });
}

}  // namespace devbin

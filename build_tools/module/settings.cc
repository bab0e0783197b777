#include "build_tools/module/settings.h"

#include <algorithm>

#include "build_tools/formats/names.h"
#include "build_tools/module/module_spec.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/tokens.h"

namespace devbin {
namespace {

using enum SettingRow::Kind;
using enum SettingRow::Merge;

const char* unused_for_ptx(const Target& target, const Settings& /*settings*/) {
  return target.format == "ptx" ? "the driver compiles PTX" : nullptr;
}

const char* unused_without_linker(const Target& target, const Settings& settings) {
  if (target.format == "ptx") return "no linker runs for PTX";
  const bool lacks_nvlink = target.format == "cubin" && !settings.has("RELOCATABLE");
  return lacks_nvlink ? "nvlink runs only for relocatable device code" : nullptr;
}

bool has_extension(const fs::path& source, std::string_view extension) {
  return lower_case(source.extension().native()) == extension;
}

const char* unused_without_templates(const Target& /*target*/, const Settings& settings) {
  const bool has_cxx = std::ranges::any_of(settings.sources(), is_cxx_source);
  return has_cxx ? nullptr : "no source is CUDA, HIP or C++";
}

// Manifests list flags in this order, so reordering rows would make prebuilt images stale.
// clang-format off
constexpr SettingRow kSettingRows[] = {
    {.keyword = "SOURCES", .flag = "--source", .value_name = "FILE",
     .help = "A source; use this form after --for or --variant",
     .kind = kPaths, .merge = kAppendNewFiles, .placeholder = "{sources}"},
    {.keyword = "INCLUDE_DIRECTORIES", .flag = "-I", .value_name = "DIR",
     .help = "Search this directory for headers", .kind = kPaths, .placeholder = "{includes}"},
    {.keyword = "DEFINITIONS", .flag = "-D", .value_name = "NAME[=VALUE]",
     .help = "Define a macro", .kind = kDefinitions, .placeholder = "{definitions}"},
    {.keyword = "COMPILE_OPTIONS", .flag = "--compile-option", .value_name = "ARG",
     .help = "An argument for the compiler of every source",
     .kind = kCompilerOptions, .placeholder = "{options}"},
    {.keyword = "CUDA_OPTIONS", .flag = "--cuda-option", .value_name = "ARG",
     .help = "An argument for nvcc, for .cu sources only",
     .kind = kCompilerOptions, .vendor = "nvidia", .extension = ".cu"},
    {.keyword = "HIP_OPTIONS", .flag = "--hip-option", .value_name = "ARG",
     .help = "An argument for clang, for .hip sources only",
     .kind = kCompilerOptions, .vendor = "amdgpu", .extension = ".hip"},
    {.keyword = "PTXAS_OPTIONS", .flag = "--ptxas-option", .value_name = "ARG",
     .help = "An argument for ptxas",
     .kind = kToolOptions, .vendor = "nvidia", .unused_because = unused_for_ptx},
    {.keyword = "LINK_OPTIONS", .flag = "--link-option", .value_name = "ARG",
     .help = "An argument for the linker",
     .kind = kToolOptions, .unused_because = unused_without_linker},
    {.keyword = "PRODUCER", .flag = "--producer", .value_name = "COMMAND",
     .help = "Run this command to write the image for {target} to {output}",
     .kind = kCommand, .merge = kReplace},
    {.keyword = "TRITON", .flag = "--triton", .value_name = "SIGNATURE",
     .help = "Build this Triton kernel of the Python source, such as 'add(*fp32:16, i32)'",
     .kind = kSignature, .merge = kReplace},
    {.keyword = "CODE_OBJECT_VERSION", .flag = "--code-object-version", .value_name = "N",
     .help = "The AMD code object version; by default 5, or 6 where the target needs it",
     .kind = kNumber, .merge = kReplace, .vendor = "amdgpu", .choices = "4 5 6"},
    {.keyword = "WAVE_SIZE", .flag = "--wave-size", .value_name = "N",
     .help = "The AMD wave size; by default 32 if the GPU supports it",
     .kind = kNumber, .merge = kReplace, .vendor = "amdgpu", .choices = "32 64"},
    {.keyword = "HOST_LANES", .flag = "--host-lanes", .value_name = "N",
     .help = "The wave size on the CPU; by default 32",
     .kind = kNumber, .merge = kReplace, .vendor = "host", .choices = "32 64"},
    {.keyword = "INSTANTIATE", .flag = "--instantiate", .value_name = "KERNEL",
     .help = "Build this instance of a kernel template, such as 'lib::gemm<float, 128>'",
     .kind = kCxxNames, .unused_because = unused_without_templates},
    {.keyword = "ATTRIBUTES", .flag = "--attribute", .value_name = "KEY=VALUE",
     .help = "Store this text with the image in a pack",
     .kind = kAttributes, .merge = kReplaceByKey, .affects_output = false},
    {.keyword = "SUPPORTS", .flag = "--supports", .value_name = "LIST",
     .help = "Build only the requested targets that are in this list",
     .kind = kSelectors, .affects_output = false},
    {.keyword = "EXCLUDES", .flag = "--excludes", .value_name = "LIST",
     .help = "Never select the module on these devices", .kind = kSelectors, .affects_output = false},
    {.keyword = "RELOCATABLE", .flag = "--relocatable",
     .help = "Let CUDA and HIP sources call functions in other files", .kind = kSwitch},
    {.keyword = "HIP_HEADERS", .flag = "--hip-headers",
     .help = "Build .cu sources for AMD with HIP's headers instead of devbin's",
     .kind = kSwitch, .vendor = "amdgpu", .extension = ".cu"},
    {.keyword = "CHECKED", .flag = "--checked",
     .help = "Build host images that check accesses and barriers, for tests",
     .kind = kSwitch, .vendor = "host"},
    {.keyword = "HSA_ONLY", .flag = "--hsa-only",
     .help = "Make AMD images smaller, by exporting only what HSA needs; HIP cannot use them",
     .kind = kSwitch, .vendor = "amdgpu"},
    {.keyword = "STRICT", .flag = "--strict",
     .help = "Fail if a requested target gets no image", .kind = kSwitch, .affects_output = false},
};
// clang-format on

const SettingRow& setting_row(std::string_view keyword) {
  const auto row = std::ranges::find(kSettingRows, keyword, &SettingRow::keyword);
  if (row == std::end(kSettingRows)) throw std::logic_error(concat("no setting ", keyword));
  return *row;
}

std::string_view key_of(std::string_view text) { return text.substr(0, text.find('=')); }

void check_setting_value(const SettingRow& row, const std::string& value) {
  if (row.kind == kDefinitions) {
    const std::string name = lower_case(value.substr(0, value.find_first_of("=(")));
    if (!is_spelled_with(name, "_") || std::isdigit(name[0]) != 0 ||
        value.find('\n') != value.npos) {
      fail(Fault::kUsage, "the definition '", value, "' is not NAME or NAME=VALUE, on one line");
    }
  } else if (row.kind == kAttributes) {
    if (key_of(value).empty() || key_of(value) == value)
      fail(Fault::kUsage, "'", value, "' is not KEY=VALUE");
    check_attribute_key(key_of(value));
  } else if (row.kind == kCxxNames) {
    // It becomes part of a generated source, so it must not be able to end its expression.
    const auto is_paired = [&](char open, char close) {
      return std::ranges::count(value, open) == std::ranges::count(value, close);
    };
    if (!is_spelled_with(lower_case(value), "_:<>,*&()- ") || !value.ends_with('>') ||
        !is_paired('<', '>') || !is_paired('(', ')')) {
      fail(Fault::kUsage, "'", value, "' is not an instance of a template; write one like ",
           "lib::gemm<float, 128>, in quotes if it has spaces");
    }
  } else if (row.kind == kSignature) {
    const std::string name = lower_case(value.substr(0, value.find('(')));
    if (!is_spelled_with(name, "_") || !value.ends_with(')')) {
      fail(Fault::kUsage, "'", value, "' is not a kernel with its types; write one like ",
           "'add(*fp32:16, i32)', in quotes");
    }
  } else if (!row.choices.empty() && std::ranges::count(split(row.choices, " "), value) == 0) {
    fail(Fault::kUsage, "'", value, "' is not one of ", row.choices);
  }
}

}  // namespace

std::span<const SettingRow> setting_rows() { return kSettingRows; }

std::string SettingRow::spell(std::string_view value) const {
  if (kind == kSwitch) return std::string(flag);
  return concat(flag, flag.starts_with("--") ? "=" : "", value);
}

void Settings::add(std::string_view keyword, const std::string& value) {
  const SettingRow& row = setting_row(keyword);
  std::string text = value;
  if (row.kind == kNumber) {
    const std::optional<uint32_t> number = parse_number(value);
    if (!number) fail(Fault::kUsage, "'", value, "' is not a whole number");
    values_.erase(row.keyword);
    if (*number == 0) return;  // The default.
    text = concat(*number);
  }
  check_setting_value(row, text);
  if (row.kind == kSwitch) values_.erase(row.keyword);
  if (row.kind != kSwitch || value == "ON") values_[row.keyword].push_back(text);
}

void Settings::merge(const Settings& later) {
  for (const auto& [keyword, added] : later.values_) {
    const SettingRow::Merge rule = setting_row(keyword).merge;
    Values& values = values_[keyword];
    if (rule == kReplace) values.clear();
    for (const std::string& value : added) {
      const auto is_same_file = [file = fs::path(value)](const fs::path& other) {
        return other.filename() == file.filename() && resolved_path(other) == resolved_path(file);
      };
      if (rule == kAppendNewFiles && std::ranges::any_of(values, is_same_file)) continue;
      std::erase_if(
          values, [&](auto& old) { return rule == kReplaceByKey && key_of(old) == key_of(value); });
      values.push_back(value);
    }
  }
}

void Settings::move_to(Settings& other, std::string_view keyword) {
  other.values_.insert(values_.extract(keyword));
}

const Settings::Values& Settings::operator[](std::string_view keyword) const {
  static const Values kNone;
  const auto found = values_.find(setting_row(keyword).keyword);
  return found == values_.end() ? kNone : found->second;
}

uint32_t Settings::number(std::string_view keyword, uint32_t fallback) const {
  return has(keyword) ? *parse_number((*this)[keyword].back()) : fallback;
}

std::vector<fs::path> Settings::paths(std::string_view keyword) const {
  const Values& values = (*this)[keyword];
  return {values.begin(), values.end()};
}

Settings::Values Settings::all_of(SettingRow::Kind kind) const {
  Values all;
  for (const SettingRow& row : kSettingRows) {
    if (row.kind == kind) append(all, (*this)[row.keyword]);
  }
  return all;
}

Settings::Values Settings::options_for(const fs::path& source) const {
  Values all;
  for (const SettingRow& row : kSettingRows) {
    if (row.kind != kCompilerOptions) continue;
    if (row.extension.empty() || has_extension(source, row.extension))
      append(all, (*this)[row.keyword]);
  }
  return all;
}

std::string unused_reason(const SettingRow& row, const Target& target, const Settings& settings) {
  if (!row.affects_output || row.kind == kPaths || row.kind == kCommand) return "";
  if (row.is_for_module() && row.vendor.empty()) return "";
  if (settings.has("PRODUCER")) {
    if (row.placeholder.empty()) return "a producer gets only compile options, through {options}";
    return has_name(settings["PRODUCER"], row.placeholder)
               ? ""
               : concat("its producer has no ", row.placeholder);
  }
  if (settings.has("TRITON") && row.kind != kDefinitions && row.kind != kSignature) {
    return "Triton takes its options, such as num_warps, as definitions";
  }
  if (!row.vendor.empty() && row.vendor != target.vendor) return concat("it is for ", row.vendor);
  const auto matches = [&](const fs::path& source) { return has_extension(source, row.extension); };
  if (!row.extension.empty() && std::ranges::none_of(settings["SOURCES"], matches)) {
    return concat("it has no ", row.extension, " source");
  }
  const char* reason = row.unused_because ? row.unused_because(target, settings) : nullptr;
  return reason ? reason : "";
}

}  // namespace devbin

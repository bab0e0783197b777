#include "build_tools/module/module_spec.h"

#include <algorithm>

#include "build_tools/module/compiler_options.h"
#include "support/text.h"

namespace devbin {
namespace {

/// In "/usr/bin/python3", "-I/opt/x" and "--script=/src/gen.py" the directory is one machine's.
std::string without_absolute_directory(const std::string& argument) {
  const size_t slash = argument.find('/');
  const bool is_absolute =
      slash != std::string::npos &&
      (slash == 0 || argument[slash - 1] == '=' || (slash == 2 && argument[0] == '-'));
  if (!is_absolute || argument.starts_with("-D")) return argument;
  return argument.substr(0, slash) + argument.substr(argument.rfind('/') + 1);
}

bool section_applies(const TargetMap& map, const Section& section, const Target& target,
                     const std::string& declared) {
  if (section.selectors.empty()) return section.variant == declared;
  std::string selectors;
  for (const std::string_view item : split(section.selectors, kSelectorSeparators)) {
    const size_t at = item.find('@');
    if (at == std::string_view::npos || item.substr(at + 1) == declared) {
      selectors += concat(item.substr(0, at), ' ');
    }
  }
  return selectors_cover(map, selectors, target);
}

}  // namespace

std::optional<PrebuiltMode> find_prebuilt_mode(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower == "auto") return PrebuiltMode::kAuto;
  if (lower == "prebuilt") return PrebuiltMode::kPrebuilt;
  if (lower == "source") return PrebuiltMode::kSource;
  return std::nullopt;
}

std::vector<std::string> ModuleSpec::variants() const {
  std::vector<std::string> names;
  for (const Section& section : sections) {
    if (section.selectors.empty()) names.push_back(section.variant);
  }
  return names.empty() ? std::vector<std::string>(1) : names;
}

bool ModuleSpec::has_triton_kernel() const {
  const auto has_kernel = [](const Settings& settings) { return settings.has("TRITON"); };
  return has_kernel(common) || std::ranges::any_of(sections, has_kernel, &Section::settings);
}

std::string ModuleSpec::declared_variant(const std::string& variant) const {
  if (!has_triton_kernel() || std::ranges::count(variants(), variant) != 0) return variant;
  const size_t plus = variant.rfind('+');
  return plus == std::string::npos ? "" : variant.substr(0, plus);
}

bool ModuleSpec::has_input() const {
  return common.has_input() ||
         std::ranges::any_of(sections, &Settings::has_input, &Section::settings);
}

std::vector<fs::path> ModuleSpec::all_sources() const {
  std::vector<fs::path> all = common.sources();
  for (const Section& section : sections)
    std::ranges::copy(section.settings["SOURCES"], std::back_inserter(all));
  return all;
}

std::string ImageJob::label() const {
  return concat(target.name, variant.empty() ? "" : "@", variant);
}

std::string ImageJob::title() const {
  return variant.empty() ? target.name : concat(target.name, " (", variant, ')');
}

Recipe ImageJob::recipe() const {
  Recipe recipe{settings.sources(), search_directories(settings)};
  for (const SettingRow& row : setting_rows()) {
    if (!row.affects_output || row.kind == SettingRow::Kind::kPaths) continue;
    const bool holds_paths = row.kind != SettingRow::Kind::kDefinitions;
    for (const std::string& value : settings[row.keyword]) {
      recipe.flags.push_back(row.spell(holds_paths ? without_absolute_directory(value) : value));
    }
  }
  return recipe;
}

ImageRecord ImageJob::record() const {
  ImageRecord record{
      .file = file(), .target = target.name, .variant = variant, .excludes = excludes};
  for (const std::string& text : settings["ATTRIBUTES"]) {
    record.attributes.emplace_back(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  return record;
}

ImageJob make_job(const TargetMap& map, const ModuleSpec& spec, const Target& target,
                  const std::string& variant) {
  ImageJob job{target, variant};
  job.settings.merge(spec.common);
  const std::string declared = spec.declared_variant(variant);
  for (const Section& section : spec.sections) {
    if (section_applies(map, section, target, declared)) {
      job.settings.merge(section.settings);
    }
  }
  job.settings.merge(spec.last);
  for (const SettingRow& row : setting_rows()) {
    if (!unused_reason(row, target, job.settings).empty())
      job.settings.move_to(job.unused, row.keyword);
  }
  std::vector<std::string> excludes;
  for (const DeviceModel& device : expand_devices(map, join(spec.common["EXCLUDES"], " "))) {
    if (may_run_on(map, map.rule(target), device)) excludes.push_back(device.text());
  }
  job.excludes = join(excludes, " ");
  return job;
}

bool selectors_cover(const TargetMap& map, std::string_view selectors, const Target& target) {
  return std::ranges::any_of(expand_selectors(map, selectors),
                             [&](const Request& scope) { return map.covers(scope, target); });
}

}  // namespace devbin

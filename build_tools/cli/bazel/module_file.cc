#include "build_tools/cli/bazel/module_file.h"

#include <nlohmann/json.hpp>

#include "build_tools/formats/names.h"
#include "support/error.h"

namespace devbin {
namespace {

using ModuleJson = nlohmann::json;
using Strings = std::vector<std::string>;

/// `variant` is that of the section's own `images`.
void read_module_part(const ModuleJson& part, const std::string& variant, Settings& settings,
                      PrebuiltOptions& prebuilt) {
  for (const SettingRow& row : setting_rows()) {
    const std::string name = attribute_name(row);
    for (const std::string& value : part.at("settings").value(name, Strings()))
      about(name, [&] { settings.add(row.keyword, value); });
  }
  for (const std::string& file : part.at("images").get<Strings>())
    prebuilt.named_files.emplace_back(file, variant);
}

void add_include_directories(const ModuleJson& directories, Settings& settings) {
  for (const fs::path directory : directories.get<Strings>()) {
    // The tool brings devbin's own headers, which must not be taken for the project's.
    if (!fs::exists(directory / "devbin/kernel.h")) settings.add("INCLUDE_DIRECTORIES", directory);
  }
}

void check_has_images(const ModuleSpec& spec) {
  const PrebuiltOptions& prebuilt = spec.prebuilt;
  if (spec.has_input()) return;
  if (prebuilt.directory.empty() && prebuilt.named_files.empty())
    fail(Fault::kUsage, "the module is empty; give it srcs, producer, prebuilt_dir or images");
  if (!prebuilt.directory.empty() && prebuilt.mode == PrebuiltMode::kSource) {
    fail(Fault::kUsage, "the mode is source, and the module has no srcs; give them, or give it ",
         "mode = \"prebuilt\"");
  }
}

}  // namespace

std::string attribute_name(const SettingRow& row) {
  return row.keyword == "SOURCES" ? "srcs" : lower_case(row.keyword);
}

BazelModule read_module_file(const fs::path& file) {
  const ModuleJson root = ModuleJson::parse(read_file(file));
  BazelModule module{.name = root.at("name"),
                     .selectors = root.at("targets"),
                     .host_options = root.at("host_options")};
  check_module_name(module.name);
  ModuleSpec& spec = module.spec;
  read_module_part(root, "", spec.common, spec.prebuilt);
  add_include_directories(root.at("linked_includes"), spec.common);
  add_include_directories(root.at("repository_roots"), spec.last);
  for (const ModuleJson& part : root.at("sections")) {
    Section& section = spec.sections.emplace_back(Section{part.at("targets"), part.at("variant")});
    read_module_part(part, section.variant, section.settings, spec.prebuilt);
  }
  for (const ModuleJson& action : root.at("actions"))
    module.actions.push_back(
        {action.at("selector"), action.at("variant"), action.at("job_file").get<std::string>()});

  const std::string mode = root.at("mode");
  const std::optional<PrebuiltMode> known_mode = find_prebuilt_mode(mode);
  if (!known_mode) fail(Fault::kUsage, "unknown mode '", mode, "'; it is auto, prebuilt or source");
  spec.prebuilt.mode = *known_mode;
  spec.prebuilt.directory = root.at("prebuilt_dir").get<std::string>();
  spec.prebuilt.missing_hint =
      !spec.has_input() ? "add the images, or take their targets out; the module has no srcs to "
                          "build them from"
      : spec.prebuilt.directory.empty()
          ? "add a prebuilt_dir, or set the mode to auto"
          : concat("update them with `bazel run ", root.at("update_target").get<std::string>(),
                   "`; a header that exists but is reported missing belongs in hdrs");
  check_has_images(spec);
  return module;
}

}  // namespace devbin

#include "build_tools/module/module_spec.h"

#include <set>

#include "build_tools/formats/names.h"
#include "support/error.h"
#include "support/text.h"

namespace devbin {
namespace {

void check_settings(const BuildSettings& settings) {
  for (const std::string& text : settings.definitions) {
    const std::string name = lower_case(text.substr(0, text.find_first_of("=(")));
    if (!is_spelled_with(name, "_") || std::isdigit(name[0]) != 0 || text.find('\n') != text.npos) {
      fail(Fault::kUsage, "the definition '", text, "' is not NAME or NAME=VALUE, on one line");
    }
  }
  if (const uint32_t version = settings.code_object_version;
      version != 0 && (version < 4 || version > 6)) {
    fail(Fault::kUsage, "there is no code object version ", version, "; use 4, 5 or 6");
  }
  if (const uint32_t lanes = settings.wave_size; lanes != 0 && lanes != 32 && lanes != 64) {
    fail(Fault::kUsage, "there is no wave size ", lanes, "; use 32 or 64");
  }
  for (const auto& [key, value] : settings.attributes) check_attribute_key(key);
}

}  // namespace

std::vector<std::string> spell_settings(const BuildSettings& settings) {
  std::vector<std::string> texts;
  const auto add_words = [&](std::string_view flag, const std::vector<std::string>& words) {
    for (const std::string& word : words) texts.push_back(concat(flag, word));
  };
  const auto add_number = [&](std::string_view flag, uint32_t number) {
    if (number != 0) texts.push_back(concat(flag, number));
  };
  add_words("-D", settings.definitions);
  add_words("--compile-option=", settings.compile_options);
  add_words("--cuda-option=", settings.cuda_options);
  add_words("--hip-option=", settings.hip_options);
  add_words("--ptxas-option=", settings.ptxas_options);
  add_words("--link-option=", settings.link_options);
  add_words("--producer=", settings.producer);
  add_number("--code-object-version=", settings.code_object_version);
  add_number("--wave-size=", settings.wave_size);
  return texts;
}

void check_module(const ModuleSpec& spec) {
  check_settings(spec.common);
  for (const TargetSettings& section : spec.for_targets) check_settings(section.settings);
  std::set<std::string> seen;
  for (const VariantSettings& variant : spec.variants) {
    check_settings(variant.settings);
    check_variant_name(variant.name);
    if (!seen.insert(lower_case(variant.name)).second) {
      fail(Fault::kUsage, "two variants are named '", variant.name,
           "', so nothing could tell their images apart; rename one");
    }
  }
}

}  // namespace devbin

#include "build_tools/cli/cmake/keywords.h"

#include <algorithm>

#include "build_tools/cli/cmake/source_list.h"
#include "support/error.h"

namespace devbin {
namespace {

using Use = const KeywordUse&;

template <auto kField>
void append_setting(Use use) {
  auto& list = use.settings.*kField;
  list.insert(list.end(), use.values.begin(), use.values.end());
}

template <auto kField>
void set_number_setting(Use use) {
  const std::optional<uint32_t> number = parse_number(use.values[0]);
  if (!number) fail(Fault::kUsage, "'", use.values[0], "' is not a whole number");
  use.settings.*kField = *number;
}

std::string one_of(Use use, const std::vector<std::string>& choices) {
  if (!has_name(choices, use.values[0])) {
    fail(Fault::kUsage, "'", use.values[0], "' is none of ", join(choices, ", "));
  }
  return lower_case(use.values[0]);
}

// As target_compile_definitions() does, it takes off a leading -D.
void add_definitions(Use use) {
  for (const std::string& value : use.values) {
    if (value == "-D") continue;
    use.settings.definitions.push_back(value.substr(value.starts_with("-D") ? 2 : 0));
  }
}

void add_attributes(Use use) {
  for (const std::string& value : use.values) {
    const size_t equals = value.find('=');
    if (equals == 0 || equals == std::string::npos) {
      fail(Fault::kUsage, "'", value, "' is not KEY=VALUE");
    }
    use.settings.attributes.emplace_back(value.substr(0, equals), value.substr(equals + 1));
  }
}

void add_source_list(Use use) {
  if (use.values.size() > 2) fail(Fault::kUsage, "it takes one file, and the name of a list in it");
  const fs::path file = use.values[0];
  const std::string text = read_text_file(file);
  use.call.source_lists.push_back(file);
  about(file.string(), [&] {
    for (const auto& path : parse_source_list(text, use.values.size() > 1 ? use.values[1] : "")) {
      if (!fs::is_regular_file(file.parent_path() / path)) {
        fail(Fault::kBadInput, "'", path, "' is missing; paths start at the list's own directory");
      }
      use.settings.sources.push_back(file.parent_path() / path);
    }
  });
}

void add_named_images(Use use) {
  if (use.section == "FOR") {
    fail(Fault::kUsage, "an image says itself what it is for; move it before the first FOR");
  }
  const std::string variant = use.section.empty() ? "" : use.call.spec.variants.back().name;
  for (const std::string& file : use.values) use.call.named_images.push_back({file, variant});
}

void set_embed_method(Use use) {
  use.call.library.embed_method = one_of(use, {"assembly", "array"});
  use.call.library.embed_flags.push_back("--method=" + use.call.library.embed_method);
}

void set_side_file_hosts(Use use) {
  use.call.library.side_file_hosts = use.values;
  use.call.library.pack_flags.emplace_back("--side-files");
}

void set_side_file_directory(Use use) {
  use.call.library.side_file_directory = use.values[0];
  use.call.library.pack_flags.push_back("--side-file-dir=" + use.values[0]);
}

constexpr Keyword kCallKeywords[] = {
    {"COMPRESS", Keyword::kLibrary, Keyword::kOne,
     [](Use use) {
       use.call.library.pack_flags.push_back("--compress=" + one_of(use, {"none", "fast", "best"}));
     }},
    {"ALLOW_DIFFERENT_PARAMS", Keyword::kLibrary, Keyword::kNone,
     [](Use use) { use.call.library.pack_flags.emplace_back("--allow-different-params"); }},
    {"OVERRIDE_VARIABLE", Keyword::kLibrary, Keyword::kOne,
     [](Use use) {
       use.call.library.embed_flags.push_back("--override-variable=" + use.values[0]);
     }},
    {"REQUIRE", Keyword::kLibrary, Keyword::kNames,
     [](Use use) { use.call.library.required += join(use.values, " ") + ' '; }},
    {"EMBED_METHOD", Keyword::kLibrary, Keyword::kOne, set_embed_method},
    {"SIDE_FILES", Keyword::kLibrary, Keyword::kNames, set_side_file_hosts},
    {"SIDE_FILE_DIR", Keyword::kLibrary, Keyword::kOne, set_side_file_directory},
    {"SIDE_FILE_DESTINATION", Keyword::kLibrary, Keyword::kOne,
     [](Use use) { use.call.library.side_file_destination = use.values[0]; }},

    {"TARGETS", Keyword::kModule, Keyword::kNames,
     [](Use use) { use.call.targets += join(use.values, " ") + ' '; }},
    {"MODE", Keyword::kModule, Keyword::kOne, [](Use use) { use.call.mode = use.values[0]; }},
    {"PREBUILT_DIR", Keyword::kModule, Keyword::kOne,
     [](Use use) { use.call.prebuilt_directory = use.values[0]; }},
    {"SUPPORTS", Keyword::kModule, Keyword::kNames,
     [](Use use) { use.call.spec.supports.push_back(join(use.values, " ")); }},
    {"EXCLUDES", Keyword::kModule, Keyword::kNames,
     [](Use use) { use.call.spec.excludes.push_back(join(use.values, " ")); }},
    {"STRICT", Keyword::kModule, Keyword::kNone, [](Use use) { use.call.spec.strict = true; }},
    {"RELOCATABLE", Keyword::kModule, Keyword::kNone,
     [](Use use) { use.call.spec.relocatable = true; }},
    {"FOR", Keyword::kModule, Keyword::kNames,
     [](Use use) { use.call.spec.for_targets.push_back({join(use.values, " ")}); }},
    {"VARIANT", Keyword::kModule, Keyword::kOne,
     [](Use use) {
       use.call.spec.variants.push_back({use.values[0], use.call.spec.for_targets.size()});
     }},

    {"SOURCES", Keyword::kSection, Keyword::kSettings, append_setting<&BuildSettings::sources>},
    {"SOURCE_LIST", Keyword::kSection, Keyword::kNames, add_source_list},
    {"IMAGES", Keyword::kSection, Keyword::kNames, add_named_images},
    {"INCLUDE_DIRECTORIES", Keyword::kSection, Keyword::kSettings,
     append_setting<&BuildSettings::include_directories>},
    {"DEFINITIONS", Keyword::kSection, Keyword::kSettings, add_definitions},
    {"COMPILE_OPTIONS", Keyword::kSection, Keyword::kSettings,
     append_setting<&BuildSettings::compile_options>},
    {"CUDA_OPTIONS", Keyword::kSection, Keyword::kSettings,
     append_setting<&BuildSettings::cuda_options>},
    {"HIP_OPTIONS", Keyword::kSection, Keyword::kSettings,
     append_setting<&BuildSettings::hip_options>},
    {"PTXAS_OPTIONS", Keyword::kSection, Keyword::kSettings,
     append_setting<&BuildSettings::ptxas_options>},
    {"LINK_OPTIONS", Keyword::kSection, Keyword::kSettings,
     append_setting<&BuildSettings::link_options>},
    {"CODE_OBJECT_VERSION", Keyword::kSection, Keyword::kOne,
     set_number_setting<&BuildSettings::code_object_version>},
    {"WAVE_SIZE", Keyword::kSection, Keyword::kOne, set_number_setting<&BuildSettings::wave_size>},
    {"PRODUCER", Keyword::kSection, Keyword::kCommand, append_setting<&BuildSettings::producer>},
    {"ATTRIBUTES", Keyword::kSection, Keyword::kSettings, add_attributes},
};

}  // namespace

std::span<const Keyword> call_keywords() { return kCallKeywords; }

}  // namespace devbin

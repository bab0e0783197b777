// The rules for names in a pack. Each is a word of a command; modules and variants name
// directories.
#pragma once

#include <string>
#include <string_view>

namespace devbin {

/// It lies beside the directories of a module's variants.
inline constexpr std::string_view kManifestName = "manifest.json";

/// One short, visible path component, which no shell takes for more than a name. A valid name of a
/// module or a variant comes back unchanged.
std::string harmless_file_name(std::string_view text);

/// The nearest valid name, for a module that is named after a file or a directory.
std::string harmless_module_name(std::string_view text);

/// These throw kUsage, with the rule.
void check_module_name(std::string_view name);
void check_variant_name(std::string_view name);
void check_attribute_key(std::string_view key);

}  // namespace devbin

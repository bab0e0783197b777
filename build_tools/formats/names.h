// The rules for names in a pack, which are also arguments and directory names, and the short form
// that messages use for thousands of names.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace devbin {

/// It is stored beside the directories of a module's variants.
inline constexpr std::string_view kManifestName = "manifest.json";

/// One short path component that is not hidden and has no shell metacharacters. A valid module or
/// variant name is returned unchanged.
std::string harmless_file_name(std::string_view text);

/// The nearest valid name, for a module that is named after a file or a directory.
std::string harmless_module_name(std::string_view text);

/// These throw kUsage, with the rule.
void check_module_name(std::string_view name);
void check_variant_name(std::string_view name);
void check_attribute_key(std::string_view key);

/// "1 kernel", "3 kernels"
std::string count_of(size_t count, std::string_view noun);

/// Truncates a long name, and ends it with "...".
std::string shorten_name(std::string_view name);

/// "'a', 'b', 'c' and 41 more". Each name is shortened.
std::string summarize_names(std::span<const std::string> names);

/// Reports the first few notes, and then "N more `rest`".
void report_first_notes(std::span<const std::string> notes, std::string_view rest);

}  // namespace devbin

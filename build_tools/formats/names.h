// The rule for a module's name: it is also the name of its folder, and a word of a command line.
#pragma once

#include <string>
#include <string_view>

namespace devbin {

/// One short, visible path component, which no shell takes for more than a name. A valid name of a
/// module or a variant comes back unchanged.
std::string harmless_file_name(std::string_view text);

/// The nearest valid name, for a module that is named after a file or a folder.
std::string harmless_module_name(std::string_view text);

/// Throws kUsage, with the rule.
void check_module_name(std::string_view name);

}  // namespace devbin

// SOURCE_LIST: a literal list of files in a .bzl file, which a project shares with its Bazel build.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace devbin {

/// The paths in the list `name`, or in the file's only list where `name` is empty. Each is
/// relative, and stays below the file's directory. Throws kBadInput with the line and the cause.
std::vector<std::string> parse_source_list(std::string_view text, std::string_view name = "");

}  // namespace devbin

// The hash that manifests and stamps contain. docs/prebuilt.md specifies it.
#pragma once

#include <string>
#include <string_view>

#include "support/files.h"

namespace devbin {

/// For text, CRLF line ends and a byte-order mark are ignored.
std::string content_hash(std::string_view bytes);
std::string file_hash(const fs::path& file);

}  // namespace devbin

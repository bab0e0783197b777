// The hash that manifests and stamps hold. docs/prebuilt.md specifies it.
#pragma once

#include <string>
#include <string_view>

#include "support/files.h"

namespace devbin {

/// For text, CRLF line ends and a byte-order mark do not count.
std::string content_hash(std::string_view bytes);
std::string file_hash(const fs::path& file);

}  // namespace devbin

// Reads the sections of a Windows DLL, executable or object, as Microsoft's "PE Format" specifies.
#pragma once

#include <string_view>
#include <vector>

namespace devbin {

struct HostSection {
  std::string_view name;
  std::string_view bytes;
  bool is_data = false;           ///< It is loaded, and is not code.
  bool may_be_truncated = false;  ///< The name may be only the start of the real one.
};

/// The first few KiB of a file are enough for these.
bool is_pe_file(std::string_view bytes);
bool is_coff_object(std::string_view bytes);

/// For a file that either of those accepts. Throws kBadInput.
std::vector<HostSection> read_coff_sections(std::string_view bytes);

}  // namespace devbin

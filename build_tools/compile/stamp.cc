// A stamp is private to one build of the tool, which its key names. It is stored as CBOR, because
// paths need not be UTF-8.
#include "build_tools/compile/stamp.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/files.h"

namespace devbin {

// NOLINTBEGIN(bugprone-*): the macros' own code.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RecordedFile, path, hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputSet, sources, headers, include_directories,
                                   outside_includes, shadowing_headers, environment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WatchedInputs, inputs, identities, changed_named_files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stamp, key, image_hash, toolchain, watched)
// NOLINTEND(bugprone-*)

std::vector<fs::path> Stamp::changed_files() const {
  std::vector<fs::path> changed;
  for (const auto& [file, identity] : watched.identities) {
    if (identity.empty() || file_identity(file).text != identity) changed.push_back(file);
  }
  if (!changed.empty()) return changed;
  std::ranges::set_difference(find_shadowing_headers(watched.inputs),
                              watched.inputs.shadowing_headers, std::back_inserter(changed));
  return changed;
}

Stamp read_stamp(const fs::path& file) {
  if (!fs::exists(file)) return {};
  try {
    return nlohmann::json::from_cbor(read_file(file)).get<Stamp>();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

void write_stamp(const fs::path& file, const Stamp& stamp) {
  std::string bytes;
  nlohmann::json::to_cbor(stamp, bytes);
  write_file(file, bytes);
}

}  // namespace devbin

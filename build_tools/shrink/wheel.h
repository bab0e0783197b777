// Makes a copy of a Python wheel in which some libraries are replaced.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"
#include "support/version.h"

namespace devbin {

struct RewrittenFile {
  fs::path file;  ///< Replaces the member.
  /// These go beside it, under their file names. Copies in one directory are added once.
  std::vector<fs::path> companions;
  /// By GPU family, such as "sm_9x". These go beside it too, but in that family's wheel.
  std::map<std::string, fs::path> side_files;
  Version glibc;  ///< The newest glibc that the companions need; empty if they need none.
};

/// The file and the directory are removed before the next member is read.
struct WheelMember {
  std::string name;
  fs::path file;     ///< An extracted copy, with the member's file name.
  fs::path scratch;  ///< An empty directory for the results.
  /// The argument for `pip install` that adds a family's side files: "torch[sm-9x]==2.11.0".
  std::function<std::string(std::string_view family)> package_of;
};

/// Called for each ELF executable and shared library. Returns nothing to keep it as it is.
using RewriteMember = std::function<std::optional<RewrittenFile>(const WheelMember&)>;

/// Writes the base wheel, and a wheel for each family of side files, into the staging `directory`.
/// Returns them, base first. The base wheel gains an extra for each family, and `all-gpus`.
/// Throws kBadInput for an invalid wheel, and kUnsupported if the results cannot go into it.
std::vector<fs::path> rewrite_wheel(const fs::path& input, const fs::path& directory,
                                    const RewriteMember& rewrite);

}  // namespace devbin

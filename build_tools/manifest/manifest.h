// manifest.json: what each image of a directory was built from. docs/prebuilt.md specifies it.
// In memory, paths to inputs are absolute; in the file they are relative to its directory.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/formats/image.h"
#include "build_tools/formats/names.h"
#include "build_tools/manifest/input_set.h"

namespace devbin {

/// What the user asks one image to be built from. It holds none of devbin's defaults and nothing
/// of the toolchain, so that an upgrade makes no image stale.
struct Recipe {
  std::vector<fs::path> sources;
  std::vector<fs::path> include_directories;
  std::vector<std::string>
      flags;  ///< All other options, one argument each: "-DN=4", "--wave-size=64".
};

/// Increase it when a fix changes the code that devbin generates, and describe the images that the
/// fault affected in miscompilation_warning().
inline constexpr uint32_t kGeneratorRevision = 1;

struct ImageRecord {
  std::string file;  ///< Below the directory: "tile64/nvptx64-nvidia-cuda--sm_90.cubin".
  std::string target;
  std::string variant;
  std::string hash;
  std::string toolchain;  ///< For information only: "clang 22.1.0, ptxas 13.0".
  std::string excludes;   ///< A device list, as in Rule.
  Attributes attributes;
  std::string metadata;  ///< JSON from its producer; see image_metadata.h.
  std::vector<std::string> flags;
  InputSet inputs;
  uint32_t generator = 0;  ///< The kGeneratorRevision that built it; 0 for the first release.
};

/// A target that the toolchain could not build.
struct Substitution {
  std::string target;
  std::vector<std::string> replaced_by;  ///< A generic's members; empty if it was skipped.
  std::string reason;
};

/// A vendor's container that holds copies of the directory's images.
struct ContainerRecord {
  std::string file;  ///< Below the directory.
  std::string hash;
};

struct Manifest {
  std::vector<ImageRecord> images;
  std::vector<ContainerRecord> containers;
  std::vector<Substitution> substitutions;
};

/// Nothing if the directory has none. Throws kBadInput for an invalid one, or a later format.
std::optional<Manifest> read_manifest(const fs::path& directory);
/// Sorts the entries, and leaves a file that would not change untouched.
void write_manifest(const fs::path& directory, const Manifest& manifest);

/// The text of the file, for a manifest that is in `directory`.
Manifest parse_manifest(std::string_view json, const fs::path& directory);
std::string format_manifest(Manifest manifest, const fs::path& directory);

}  // namespace devbin

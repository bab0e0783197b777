// What a user says about one module: its sources and settings, and where it may run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "build_tools/formats/image.h"
#include "support/process.h"

namespace devbin {

/// Paths are as typed: absolute, or relative to the working directory.
struct BuildSettings {
  std::vector<std::filesystem::path> sources;
  std::vector<std::filesystem::path> include_directories;
  std::vector<std::string> definitions;  ///< "NAME" or "NAME=VALUE".
  std::vector<std::string> compile_options;
  std::vector<std::string> cuda_options;  ///< For .cu sources only, after `compile_options`.
  std::vector<std::string> hip_options;   ///< For .hip sources, likewise.
  std::vector<std::string> ptxas_options;
  std::vector<std::string> link_options;
  uint32_t code_object_version = 0;  ///< 0: the target's default.
  uint32_t wave_size = 0;            ///< 0: the target's default.
  /// Where set, this command writes the image, and `sources` are only what it reads.
  CommandLine producer;
  Attributes attributes;  ///< For the image's entry in a pack. They do not change its bytes.

  bool operator==(const BuildSettings&) const = default;
};

/// Settings for some targets only, which add to the common ones.
struct TargetSettings {
  std::string selectors;
  BuildSettings settings;

  bool operator==(const TargetSettings&) const = default;
};

struct VariantSettings {
  std::string name;
  size_t sections_before = 0;  ///< How many of `for_targets` were written before it.
  BuildSettings settings;

  bool operator==(const VariantSettings&) const = default;
};

struct ModuleSpec {
  BuildSettings common;
  std::vector<TargetSettings> for_targets;
  /// With none, each target has one image, whose variant is "". Else it has one for each.
  std::vector<VariantSettings> variants;
  std::vector<std::string> supports;  ///< Lists of selectors; empty for any target.
  std::vector<std::string> excludes;  ///< Lists of devices.
  bool relocatable = false;           ///< CUDA and HIP sources may call each other's functions.
  bool strict = false;                ///< A requested target that ends with no image is an error.

  bool operator==(const ModuleSpec&) const = default;
};

/// Each definition, option and number, and the producer's words, spelled as on the command line.
/// Manifests hold these spellings: to change one makes every prebuilt image that has it stale.
std::vector<std::string> spell_settings(const BuildSettings& settings);

/// Throws kUsage for a setting or a variant that no target could take.
void check_module(const ModuleSpec& spec);

}  // namespace devbin

// The JSON in which build_tools/bazel/module.bzl describes one module. It is private to a release.
#pragma once

#include "build_tools/module/module_spec.h"

namespace devbin {

/// A job is assigned to one of these. Bazel needs its actions before any program has run, so the
/// rule declares one for each image that it expects.
struct ImageAction {
  std::string selector;  ///< Usually the name of a target.
  std::string variant;
  fs::path job_file;
};

struct BazelModule {
  std::string name;
  ModuleSpec spec;
  std::string selectors;
  std::vector<std::string> host_options;  ///< They aim the C compiler at the target machine.
  std::vector<ImageAction> actions;
};

/// Paths are relative to the working directory, which is Bazel's execution root.
BazelModule read_module_file(const fs::path& file);

/// The name of a setting's attribute: "srcs", "wave_size".
std::string attribute_name(const SettingRow& row);

}  // namespace devbin

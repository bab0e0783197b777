// Build plans as JSON: for build systems, which plan once and build each image in its own process,
// and for editors.
#pragma once

#include "build_tools/compile/compiler.h"

namespace devbin {

/// Only the jobs are written; the rest of a plan is for the log and the manifest.
std::string plan_to_json(const BuildPlan& plan);
BuildPlan plan_from_json(const TargetMap& map, std::string_view json);

/// The text of a compile_commands.json with an entry for each source of each compiled job.
std::string compile_commands_json(Toolchains& toolchains, const BuildPlan& plan);

}  // namespace devbin

// Settings that reach no step of a build.
#pragma once

#include <algorithm>
#include <span>

#include "build_tools/module/plan.h"

namespace devbin {

/// Moves `setting`, a member of the job's settings, to the job's idle ones.
void set_aside(ImageJob& job, auto& setting, const std::string& reason) {
  const std::vector<std::string> before = spell_settings(job.settings);
  setting = {};
  const std::vector<std::string> after = spell_settings(job.settings);
  for (const std::string& text : before) {
    if (std::ranges::count(after, text) == 0) job.idle.push_back({text, reason});
  }
}

/// One for each setting that is idle in some job and used by none. A common setting that serves
/// only some of the targets is no mistake.
std::vector<std::string> notes_on_idle_settings(std::span<const ImageJob> jobs);

}  // namespace devbin

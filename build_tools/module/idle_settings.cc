#include "build_tools/module/idle_settings.h"

#include <set>

#include "build_tools/compile/image_build.h"
#include "support/text.h"

namespace devbin {

std::vector<std::string> notes_on_idle_settings(std::span<const ImageJob> jobs) {
  std::set<std::string> accounted_for;
  for (const ImageJob& job : jobs) {
    for (const std::string& text : spell_settings(job.settings)) accounted_for.insert(text);
  }
  std::vector<std::string> notes;
  for (const ImageJob& job : jobs) {
    for (const IdleSetting& idle : job.idle) {
      if (!accounted_for.insert(idle.text).second) continue;
      notes.push_back(concat(idle.text, " has no effect on ", job_title(job), ": ", idle.reason));
    }
  }
  return notes;
}

}  // namespace devbin

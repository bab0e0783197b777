#include "build_tools/compile/idle_settings.h"

#include <set>

#include "build_tools/compile/image_build.h"
#include "targets/text.h"

namespace devbin {

std::vector<std::string> spell_settings(const BuildSettings& settings) {
  std::vector<std::string> texts;
  const auto add = [&](std::string_view flag, const std::vector<std::string>& words) {
    for (const std::string& word : words) texts.push_back(concat(flag, word));
  };
  add("-D", settings.definitions);
  add("--compile-option=", settings.compile_options);
  add("--cuda-option=", settings.cuda_options);
  add("--hip-option=", settings.hip_options);
  add("--ptxas-option=", settings.ptxas_options);
  add("--link-option=", settings.link_options);
  if (settings.code_object_version != 0) {
    texts.push_back(concat("--code-object-version=", settings.code_object_version));
  }
  if (settings.wave_size != 0) texts.push_back(concat("--wave-size=", settings.wave_size));
  return texts;
}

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

#include "build_tools/compile/job_record.h"

#include "targets/text.h"

namespace devbin {
namespace {

/// "/usr/bin/python3", "-I/opt/x" and "--script=/src/gen.py" name places on one machine.
std::string without_absolute_folder(const std::string& word) {
  const size_t slash = word.find('/');
  const bool is_absolute = slash != std::string::npos &&
                           (slash == 0 || word[slash - 1] == '=' || (slash == 2 && word[0] == '-'));
  if (!is_absolute || word.starts_with("-D")) return word;
  return word.substr(0, slash) + word.substr(word.rfind('/') + 1);
}

}  // namespace

// Manifests hold these spellings: to change one makes every prebuilt image that has it stale.
Recipe recipe_of(const ImageJob& job) {
  const BuildSettings& settings = job.settings;
  Recipe recipe{settings.sources, settings.include_folders};
  for (const std::string& definition : settings.definitions) {
    recipe.flags.push_back("-D" + definition);
  }
  const auto add_words = [&](std::string_view flag, const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      recipe.flags.push_back(concat(flag, '=', without_absolute_folder(word)));
    }
  };
  const auto add_number = [&](std::string_view flag, uint32_t number) {
    if (number != 0) recipe.flags.push_back(concat(flag, '=', number));
  };
  add_words("--compile-option", settings.compile_options);
  add_words("--cuda-option", settings.cuda_options);
  add_words("--hip-option", settings.hip_options);
  add_words("--ptxas-option", settings.ptxas_options);
  add_words("--link-option", settings.link_options);
  add_words("--producer", settings.producer);
  add_number("--code-object-version", settings.code_object_version);
  add_number("--wave-size", settings.wave_size);
  if (job.relocatable) recipe.flags.emplace_back("--relocatable");
  return recipe;
}

ImageRecord record_job(const ImageJob& job, const BuiltImage& built) {
  ImageRecord record = record_inputs(recipe_of(job), built.dependencies);
  record.file = job.file().replace_filename(built.path.filename());
  record.target = job.target.name;
  record.variant = job.variant;
  record.hash = built.hash;
  record.toolchain = built.toolchain;
  record.excludes = job.excludes;
  record.attributes = job.settings.attributes;
  return record;
}

Manifest manifest_of(const Plan& plan, std::span<const BuiltImage> built) {
  Manifest manifest;
  for (size_t i = 0; i < built.size(); ++i) {
    manifest.images.push_back(record_job(plan.jobs[i], built[i]));
  }
  manifest.substitutions = plan.substitutions;
  return manifest;
}

}  // namespace devbin

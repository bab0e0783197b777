#include "build_tools/compile/job_record.h"

#include <algorithm>

#include "build_tools/compile/user_options.h"

namespace devbin {
namespace {

/// "/usr/bin/python3", "-I/opt/x" and "--script=/src/gen.py" name places on one machine.
std::string without_absolute_directory(const std::string& word) {
  const size_t slash = word.find('/');
  const bool is_absolute = slash != std::string::npos &&
                           (slash == 0 || word[slash - 1] == '=' || (slash == 2 && word[0] == '-'));
  if (!is_absolute || word.starts_with("-D")) return word;
  return word.substr(0, slash) + word.substr(word.rfind('/') + 1);
}

}  // namespace

Recipe recipe_of(const ImageJob& job) {
  BuildSettings settings = job.settings;
  for (CommandLine* words :
       {&settings.compile_options, &settings.cuda_options, &settings.hip_options,
        &settings.ptxas_options, &settings.link_options, &settings.producer}) {
    std::ranges::transform(*words, words->begin(), without_absolute_directory);
  }
  Recipe recipe{settings.sources, search_directories(job.settings), spell_settings(settings)};
  if (job.relocatable) recipe.flags.emplace_back("--relocatable");
  return recipe;
}

ImageRecord record_job(const ImageJob& job, const BuiltImage& built) {
  ImageRecord record{
      .flags = recipe_of(job).flags, .inputs = built.inputs, .generator = kGeneratorRevision};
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

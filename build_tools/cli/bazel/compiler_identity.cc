#include "build_tools/cli/bazel/compiler_identity.h"

#include <algorithm>

#include "build_tools/compile/compiler.h"
#include "support/content_hash.h"

namespace devbin {

void CompilerIdentity::add_job(Toolchains& toolchains, const ImageJob& job) {
  const fs::path unused = toolchains.work_directory() / "images";
  for (const Stage& stage : steps_for({toolchains, job, Emit::kImage, unused}).stages) {
    for (const Step& step : stage.steps) reads_.add_declared(step);
  }
}

std::vector<std::string> CompilerIdentity::lines(std::map<fs::path, std::string>& hashes) const {
  std::vector<std::string> lines = reads_.tools;
  for (const fs::path& file : reads_.toolchain_files) {
    if (!fs::is_regular_file(file)) continue;  // The build reports a missing program.
    if (!hashes.contains(file)) hashes[file] = file_hash(file);
    lines.push_back(concat(file.filename().native(), ' ', hashes[file]));
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace devbin

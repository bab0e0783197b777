#include <nlohmann/json.hpp>

#include "build_tools/compile/build_images.h"
#include "build_tools/compile/compiler.h"

namespace devbin {

std::string compile_commands_json(Toolchains& toolchains, std::span<const ImageJob> jobs) {
  nlohmann::json entries = nlohmann::json::array();
  for (const ImageJob& job : jobs) {
    ImageBuild rehearsal(toolchains, job, "bin", toolchains.work_directory() / "images", nullptr);
    compiler_for(job).build(rehearsal);
    for (const Step& step : rehearsal.trace().steps) {
      if (step.source.empty()) continue;
      entries.push_back({{"directory", fs::current_path().native()},
                         {"file", fs::absolute(step.source).lexically_normal().native()},
                         {"arguments", step.editor_command},
                         {"output", job.file().native()}});
    }
  }
  return entries.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace devbin

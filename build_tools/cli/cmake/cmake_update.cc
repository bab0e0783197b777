// devbin cmake-update: builds a module's PREBUILT_DIR anew.
#include "build_tools/cli/cmake/cmake_step.h"
#include "build_tools/compile/build_directory.h"
#include "support/text.h"

namespace devbin {
namespace {

class CmakeUpdateCommand final : public CmakeStep {
 public:
  CmakeUpdateCommand() : CmakeStep(true) {}

 private:
  void run_step(const TargetMap& map, Toolchains& toolchains) override {
    call_.mode = "source";  // So that only IMAGES are supplied, which need no prebuilt twin.
    const Supply supply(map, call_, stage_);
    std::vector<Request> wanted = requests(map);
    std::erase_if(wanted,
                  [](const Request& request) { return is_always_compiled(request.target); });
    Plan plan = plan_module(map, call_.spec, wanted, toolchains);
    std::erase_if(plan.jobs,
                  [&](const ImageJob& job) { return !supply.offer(job).images.empty(); });
    for (const std::string& note : plan.notes) say(note);

    const fs::path& directory = call_.prebuilt_directory;
    build_directory(toolchains, plan, directory, {},
                    [&](ImageRecord& record) { trees_.make_portable(record); });
    say(concat("'", directory.string(), "' is up to date"));
  }
};

}  // namespace

const CommandInfo kCmakeUpdateCommand = {"cmake-update", make_command<CmakeUpdateCommand>};

}  // namespace devbin

// devbin cmake-update: builds a module's PREBUILT_DIR anew.
#include "build_tools/commands/cmake_step.h"
#include "build_tools/compile/build_folder.h"
#include "targets/text.h"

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

    const fs::path& folder = call_.prebuilt_folder;
    build_folder(toolchains, plan, folder, {},
                 [&](ImageRecord& record) { trees_.make_portable(record); });
    say(concat("'", folder.string(), "' is up to date"));
  }
};

const bool kCmakeUpdateRegistered = register_command<CmakeUpdateCommand>({"cmake-update"});

}  // namespace
}  // namespace devbin

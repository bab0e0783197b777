// devbin cmake-compile-commands: adds a module's sources to the project's compile_commands.json.
#include "build_tools/cli/cmake/cmake_step.h"
#include "build_tools/cli/cmake/compile_database.h"
#include "build_tools/compile/build_images.h"

namespace devbin {
namespace {

class CmakeCompileCommandsCommand final : public CmakeStep {
 public:
  CmakeCompileCommandsCommand() : CmakeStep(true) {}

  void declare(Flags& flags) override {
    CmakeStep::declare(flags);
    flags.option("--database", database_, "The file to add to", {.required = true});
  }

 private:
  void run_step(const TargetMap& map, Toolchains& toolchains) override {
    const ImageChooser chooser(map, call_, stage_, library_);
    std::vector<ImageJob> jobs;
    for (const ChosenImage& image : chooser.choose_all(requests(map), toolchains).images) {
      if (image.is_compiled()) jobs.push_back(image.job);
    }
    add_compile_commands(database_, compile_commands_json(toolchains, jobs),
                         directory_ / "compile_commands.receipt");
  }

  std::string database_;
};

}  // namespace

const CommandInfo kCmakeCompileCommandsCommand = {"cmake-compile-commands",
                                                  make_command<CmakeCompileCommandsCommand>};

}  // namespace devbin

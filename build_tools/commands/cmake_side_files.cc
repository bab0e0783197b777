// devbin cmake-side-files: copies a pack's side files to the binaries that hold the pack.
#include "build_tools/cmake/calls/depfile.h"
#include "build_tools/commands/command.h"
#include "runtime/pack/mapped_file.h"

namespace devbin {
namespace {

class CmakeSideFilesCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("files", files_, "The side files, in the working folder", {});
    flags.option("--to", folders_, "A folder to copy them to", {});
    flags.option("--rule-output", output_, "The rule's first output", {.required = true});
  }

  void run(const TargetMap&) override {
    std::vector<fs::path> written(files_.begin(), files_.end());
    for (const fs::path folder : folders_) {
      for (const std::string& file : files_) {
        write_file_if_changed(written.emplace_back(folder / file), MappedFile(file).bytes());
      }
    }
    // A rule's outputs cannot lie in a target's folder. As inputs, they are missed all the same.
    write_step_depfile(fs::current_path(), output_, written);
  }

 private:
  std::vector<std::string> files_;
  std::vector<std::string> folders_;
  std::string output_;
};

const bool kCmakeSideFilesRegistered =
    register_command<CmakeSideFilesCommand>({"cmake-side-files"});

}  // namespace
}  // namespace devbin

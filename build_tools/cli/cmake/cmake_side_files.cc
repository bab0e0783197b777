// devbin cmake-side-files: copies a pack's side files to the binaries that hold the pack.
#include "build_tools/cli/cmake/depfile.h"
#include "build_tools/cli/command.h"
#include "support/mapped_file.h"

namespace devbin {
namespace {

class CmakeSideFilesCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("files", files_, "The side files, in the working directory", {});
    flags.option("--to", directories_, "A directory to copy them to", {});
    flags.option("--rule-output", output_, "The rule's first output", {.required = true});
  }

  void run(const TargetMap&) override {
    std::vector<fs::path> written(files_.begin(), files_.end());
    for (const fs::path directory : directories_) {
      for (const std::string& file : files_) {
        write_file_if_changed(written.emplace_back(directory / file), MappedFile(file).bytes());
      }
    }
    // A rule's outputs cannot lie in a target's directory. As inputs, they are missed all the same.
    write_step_depfile(fs::current_path(), output_, written);
  }

 private:
  std::vector<std::string> files_;
  std::vector<std::string> directories_;
  std::string output_;
};

}  // namespace

const CommandInfo kCmakeSideFilesCommand = {"cmake-side-files",
                                            make_command<CmakeSideFilesCommand>};

}  // namespace devbin

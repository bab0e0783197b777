// devbin verify: whether the images of a directory are intact and match their sources.
#include <algorithm>
#include <set>

#include "build_tools/cli/command.h"
#include "build_tools/formats/scan.h"
#include "build_tools/manifest/freshness.h"
#include "build_tools/manifest/image_directory.h"
#include "build_tools/manifest/input_set.h"
#include "support/error.h"
#include "support/report.h"

namespace devbin {
namespace {

class VerifyCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("directory", directory_, "A directory of images",
                 {.value_name = "DIR", .required = true});
  }

  void run(const TargetMap& map) override {
    const ImageDirectory listing = list_image_directory(map, directory_);
    if (listing.images.empty()) {
      fail(Fault::kBadInput, "'", directory_, "' holds no images; `devbin build -o` writes them");
    }
    std::vector<std::string> damaged;
    for (const DirectoryImage& image : listing.images) {
      const std::string name = image.path.lexically_relative(directory_);
      try {
        read_directory_image(map, image);
      } catch (const Failure& failure) {
        damaged.emplace_back(failure.what());
        print_line("damaged  " + name);
        continue;
      }
      report_freshness(image, name);
    }
    if (unknown_ > 0) {
      report_note(concat("no manifest names the sources of ", unknown_,
                         " of the files: freshness is unknown"));
    }
    std::ranges::for_each(notes_, report_note);
    if (!damaged.empty()) fail(Fault::kBadInput, join(damaged, "\n"));
    if (!stale_.empty()) {
      fail(Fault::kFailed, "stale images in '", directory_, "':\n  ", join(stale_, "\n  "),
           "\nbuild them again, with the target <name>-update-prebuilt or with `devbin build`");
    }
  }

 private:
  void report_freshness(const DirectoryImage& image, const std::string& name) {
    const Freshness freshness = image.record ? check_freshness(*image.record) : Freshness{};
    if (!freshness.has_inputs) {
      ++unknown_;
      print_line("unknown  " + name);
      return;
    }
    for (const std::string& input : freshness.unchecked_names) {
      notes_.insert(input + " is outside the project's sources; only its build can check it");
    }
    if (const Environment& variables = image.record->inputs.environment; !variables.empty()) {
      notes_.insert("images were built with " + environment_text(variables) +
                    " in the environment");
    }
    if (const std::string warning = miscompilation_warning(*image.record); !warning.empty())
      report_warning(warning);
    if (!freshness.changes.empty())
      stale_.push_back(concat(name, ": ", join(freshness.changes, ", ")));
    print_line((freshness.changes.empty() ? "fresh    " : "stale    ") + name);
  }

  std::string directory_;
  std::vector<std::string> stale_;
  std::set<std::string> notes_;
  size_t unknown_ = 0;
};

}  // namespace

const CommandInfo kVerifyCommand = {"verify",
                                    make_command<VerifyCommand>,
                                    "Check that prebuilt images are intact and match their sources",
                                    {"devbin verify prebuilt"}};

}  // namespace devbin

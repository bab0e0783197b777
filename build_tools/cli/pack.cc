#include <algorithm>
#include <fstream>

#include "build_tools/cli/command.h"
#include "build_tools/formats/format.h"
#include "build_tools/pack/pack_inputs.h"
#include "build_tools/pack/pack_writer.h"
#include "support/error.h"
#include "support/files.h"

namespace devbin {
namespace {

// A pack is never plain text, so such an output is some other file, such as the argument file.
void check_output_is_not_text(const fs::path& output) {
  std::error_code ignored;
  if (!fs::is_regular_file(output, ignored)) return;
  std::string head(4096, '\0');
  head.resize(std::ifstream(output, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  const auto is_text = [](uint8_t c) { return c >= ' ' || (c >= '\t' && c <= '\r'); };
  if (head.empty() || head.starts_with(kLfsPointerMagic) || !std::ranges::all_of(head, is_text))
    return;
  fail(Fault::kUsage, "-o would overwrite '", output.string(),
       "', which is text and not a pack; choose another name, or remove that file");
}

class PackCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("inputs", inputs_, "Image files, containers, packs, host files or directories",
                 {"[MODULE[@VARIANT]=]PATH", true});
    flags.option("-o,--output", output_, "The pack to write", {"FILE", true});
    flags.flag("--tree", as_trees_,
               "Make a module for each relative path in the directories, less its target");
    flags.option("--compress", compression_, "Compression level; the default is fast",
                 {.value_name = "MODE", .choices = {"none", "fast", "best"}});
    flags.option("--format-version", format_version_,
                 "The pack format; the default is 2, and 1 is for runtimes of devbin 0.1",
                 {.value_name = "N", .choices = {"1", "2"}});
    flags.flag("--side-files", options_.side_files,
               "Put the images in one file for each GPU family, beside the pack");
    flags.option("--side-file-dir", options_.side_file_dir,
                 "Where side files are installed, relative to the file that holds the pack",
                 {"DIR"});
    flags.option("--excludes", exclusions_, "Never choose these images on those devices",
                 {"[MODULE[@VARIANT]=]DEVICES"});
    flags.option("--attribute", attributes_, "Store an attribute with these images",
                 {"[MODULE[@VARIANT]:]KEY=VALUE"});
    flags.flag("--allow-different-params", options_.allow_different_params,
               "Accept a kernel whose parameters differ among a module's images");
    flags.option("-j,--jobs", options_.jobs, "Number of threads; the default is one for each core",
                 {"N"});
  }

  void run(const TargetMap& map) override {
    if (compression_ == "none") options_.compression = Compression::kNone;
    if (compression_ == "best") options_.compression = Compression::kBest;
    if (format_version_ == "1") options_.format_version = 1;
    if (!options_.side_file_dir.empty() && !options_.side_files) {
      fail(Fault::kUsage, "--side-file-dir needs --side-files");
    }
    if (fs::path(options_.side_file_dir).is_absolute()) {
      fail(Fault::kUsage, "--side-file-dir '", options_.side_file_dir,
           "' must be relative, so that the installed files can be moved together");
    }

    const auto may_be_directory = [](const std::string& input) {
      std::error_code ignored;
      return fs::is_directory(input, ignored) || !fs::exists(input, ignored);
    };
    if (as_trees_ && std::ranges::none_of(inputs_, may_be_directory)) {
      fail(Fault::kUsage, "--tree needs a directory; pass the one that holds these files");
    }

    std::vector<DeviceImage> images =
        gather_pack_images(map, inputs_, output_, options_.jobs, as_trees_);
    for (const std::string& exclusion : exclusions_) apply_exclusion(map, exclusion, images);
    for (const std::string& attribute : attributes_) apply_attribute(attribute, images);
    check_output_is_not_source(output_, "-o");
    check_output_is_not_text(output_);
    write_pack(std::move(images), options_, output_);
  }

 private:
  std::vector<std::string> inputs_;
  std::string output_;
  std::string compression_;
  std::string format_version_;
  std::vector<std::string> exclusions_;
  std::vector<std::string> attributes_;
  bool as_trees_ = false;
  PackOptions options_;
};

}  // namespace

const CommandInfo kPackCommand = {
    "pack",
    make_command<PackCommand>,
    "Make a pack from images, containers or directories",
    {"devbin pack blas=images -o blas.dbpack",
     "devbin pack gemm@small=small.fatbin gemm@large=large.fatbin -o gemm.dbpack --compress best",
     "devbin pack --tree hsa -o kernels.dbpack",
     "devbin pack images -o blas.dbpack --side-files --excludes sm_103"}};

}  // namespace devbin

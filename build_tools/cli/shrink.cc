// devbin shrink: a smaller copy of a linked CUDA or HIP file, or of a wheel of such files.
#include "build_tools/shrink/shrink.h"

#include <algorithm>

#include "build_tools/cli/command.h"
#include "build_tools/cli/reports/shrink_summary.h"
#include "build_tools/formats/elf_file.h"
#include "build_tools/formats/zip_file.h"
#include "build_tools/shrink/shim_imports.h"
#include "build_tools/shrink/wheel.h"
#include "support/mapped_file.h"
#include "support/report.h"
#include "targets/selectors.h"

// The tool embeds the shim, so that it works wherever it is copied.
asm(".pushsection .rodata\n.balign 8\ndevbin_shim_start:\n.incbin \"" DEVBIN_SHIM_FILE
    "\"\ndevbin_shim_end:\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const char devbin_shim_start[], devbin_shim_end[];

namespace devbin {
namespace {

bool looks_like_file(const fs::path& path) {
  const std::string name = path.filename();
  return name.ends_with(".whl") || name.ends_with(".so") || name.find(".so.") != name.npos;
}

class ShrinkCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("input", input_, "A shared library, an executable or a wheel", {"INPUT", true});
    flags.option("-o,--output", output_, "The copy, or its directory; with --repack, a directory",
                 {"PATH", true});
    flags.option("--keep", keep_, "Keep only the images that these GPUs or families load",
                 {"DEVICES"});
    flags.flag("--repack", options_.repack,
               "Move the images into a pack, from which a shim loads them on first use");
    flags.flag("--side-files", options_.pack.side_files,
               "With --repack, write one file, or one wheel, for each GPU family");
    flags.option("--compress", compression_, "With --repack, the level; the default is fast",
                 {.value_name = "MODE", .choices = {"none", "fast", "best"}});
    flags.option("-j,--jobs", options_.pack.jobs,
                 "Number of threads; the default is one for each core", {"N"});
  }

  void run(const TargetMap& map) override {
    read_options(map);
    const MappedFile input(input_);
    const bool is_wheel = starts_with_zip(input.bytes());
    std::error_code ignored;
    const bool is_directory = output_.ends_with('/') || fs::is_directory(output_, ignored);
    if (options_.repack && !is_directory && looks_like_file(output_)) {
      fail(Fault::kUsage, "--repack writes several files, but '", output_,
           "' looks like one; pass a directory to -o");
    }
    const bool names_file =
        !options_.repack && !is_directory && (!is_wheel || output_.ends_with(".whl"));
    const fs::path directory = names_file ? fs::absolute(output_).parent_path() : fs::path(output_);
    const std::string name = fs::path(names_file ? output_ : input_).filename();
    check_output(directory, name);

    fs::create_directories(directory);
    const TemporaryDirectory staging(directory);
    const std::vector<fs::path> files =
        is_wheel ? shrink_wheel(map, staging.path())
                 : shrink_linked_file(map, input.bytes(), name, staging.path());
    check_devices_are_served();
    // The first file needs the others, so it appears last.
    for (size_t index = files.size(); index-- > 0;) {
      const bool is_named = index == 0 && names_file;
      fs::rename(files[index], directory / (is_named ? fs::path(name) : files[index].filename()));
    }
    print_line(join(summaries_, "\n"));
  }

 private:
  void read_options(const TargetMap& map) {
    if (keep_.empty() && !options_.repack) {
      fail(Fault::kUsage,
           "pass --keep DEVICES to drop other GPUs' images, or --repack to keep all");
    }
    if (!options_.repack && (options_.pack.side_files || !compression_.empty())) {
      fail(Fault::kUsage, compression_.empty() ? "--side-files" : "--compress", " needs --repack");
    }
    options_.keep = expand_devices(map, join(keep_, " "));
    if (!keep_.empty() && options_.keep.empty()) {
      fail(Fault::kUsage, "--keep is empty; name a GPU, such as sm_90 or gfx942");
    }
    if (compression_ == "none") options_.pack.compression = Compression::kNone;
    if (compression_ == "best") options_.pack.compression = Compression::kBest;
    options_.shim = {devbin_shim_start, devbin_shim_end};
  }

  void check_output(const fs::path& directory, const std::string& name) const {
    std::error_code ignored;
    if (fs::equivalent(directory / name, input_, ignored)) {
      fail(Fault::kUsage, "-o would replace the input '", input_, "'; choose another ",
           options_.repack ? "directory" : "name");
    }
    if (fs::exists(directory, ignored) && !fs::is_directory(directory, ignored)) {
      fail(Fault::kUsage, "'", directory.string(), "' is a file; pass a directory to -o");
    }
    check_output_is_not_source(directory / name, "-o");
  }

  std::optional<ShrunkFile> shrink(const TargetMap& map, std::string_view bytes,
                                   const std::string& shown_name, const fs::path& output) {
    const std::optional<ShrunkFile> shrunk = with_printable_errors([&] {
      return about(shown_name, [&] {
        return shrink_file(map, bytes, output.filename(), options_, output.parent_path());
      });
    });
    if (!shrunk) return shrunk;
    served_.insert(shrunk->served.begin(), shrunk->served.end());
    summaries_.push_back(shrink_summary(shown_name, *shrunk));
    is_repacked_ |= shrunk->shim.has_value();
    if (!shrunk->not_repacked_because.empty()) {
      refusal_ = concat(shown_name, " cannot be repacked: ", shrunk->not_repacked_because);
    }
    return shrunk;
  }

  std::vector<fs::path> shrink_linked_file(const TargetMap& map, std::string_view bytes,
                                           const std::string& name, const fs::path& staging) {
    if (!elf_machine(bytes)) {
      fail(Fault::kBadInput, input_, ": it is not a 64-bit ELF file or a wheel; pass a shared ",
           "library, an executable or a wheel for Linux");
    }
    const std::optional<ShrunkFile> shrunk = shrink(map, bytes, input_, staging / name);
    check_something_changed();
    fs::permissions(shrunk->file, fs::status(input_).permissions() & fs::perms::all);
    std::vector<fs::path> files = {shrunk->file};
    if (shrunk->shim) files.push_back(*shrunk->shim);
    for (const auto& [family, file] : shrunk->side_files) files.push_back(file);
    return files;
  }

  std::vector<fs::path> shrink_wheel(const TargetMap& map, const fs::path& staging) {
    const auto rewrite = [&](const WheelMember& member) -> std::optional<RewrittenFile> {
      options_.package_of = member.package_of;
      const MappedFile file(member.file);
      const std::optional<ShrunkFile> shrunk =
          shrink(map, file.bytes(), member.name, member.scratch / member.file.filename());
      if (!shrunk) return std::nullopt;
      RewrittenFile rewritten{.file = shrunk->file, .side_files = shrunk->side_files};
      if (shrunk->shim) {
        rewritten.companions = {*shrunk->shim};
        rewritten.glibc = minimum_glibc(options_.shim);
      }
      return rewritten;
    };
    const std::vector<fs::path> wheels = rewrite_wheel(input_, staging, rewrite);
    check_something_changed();
    for (const fs::path& wheel : wheels) {
      const uint64_t size = fs::file_size(wheel);
      summaries_.push_back(concat(
          printable(wheel.filename().string()), ": ",
          wheel == wheels.front() ? size_change(fs::file_size(input_), size) : rounded_size(size)));
    }
    return wheels;
  }

  void check_something_changed() const {
    if (summaries_.empty()) {
      fail(Fault::kBadInput, input_,
           ": it has no section of CUDA fatbins or HIP bundles, so there ",
           "is nothing to shrink; 'devbin inspect' shows what it has");
    }
    if (options_.repack && !is_repacked_) {
      fail(Fault::kFailed,
           refusal_.empty() ? concat(input_, ": no device code can be repacked; use --keep alone\n",
                                     join(summaries_, "\n"))
                            : printable(refusal_));
    }
  }

  void check_devices_are_served() const {
    std::vector<std::string> unserved;
    for (const DeviceModel& device : options_.keep) {
      if (!served_.contains(device.text())) unserved.push_back(device.text());
    }
    if (unserved.empty()) return;
    const std::string message =
        concat(input_, " has no image for ", join(unserved, ", "), " in the sections that can be ",
               "shrunk; 'devbin inspect --list' shows the targets that it has");
    if (served_.empty()) fail(Fault::kNoMatch, message);
    report_warning(message);
  }

  std::string input_;
  std::string output_;
  std::vector<std::string> keep_;
  std::string compression_;
  ShrinkOptions options_;

  std::vector<std::string> summaries_;
  std::set<std::string> served_;
  std::string refusal_;
  bool is_repacked_ = false;
};

}  // namespace

const CommandInfo kShrinkCommand = {
    "shrink",
    make_command<ShrinkCommand>,
    "Make a CUDA or HIP library, program or wheel smaller",
    {"devbin shrink libops.so -o small/libops.so --keep 'sm_80 sm_90'",
     "devbin shrink libops.so -o small --repack --compress best",
     "devbin shrink ops-1.0-py3-none-linux_x86_64.whl -o dist --repack --side-files"}};

}  // namespace devbin

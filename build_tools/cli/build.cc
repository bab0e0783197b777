#include <algorithm>

#include "build_tools/cli/build_flags.h"
#include "build_tools/cli/plan_json.h"
#include "build_tools/cli/run/devices.h"
#include "support/error.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

class BuildCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("sources", sources_, "C, CUDA, HIP, Triton, LLVM IR, PTX or AMD assembly",
                 {"SOURCE"});
    flags.option("--targets,--target", selectors_, "What to build for; by default, all common GPUs",
                 {"LIST"});
    flags.option("-o,--output", directory_, "The directory for the images and manifest.json",
                 {.value_name = "DIR", .required = true});
    flags.option("--emit", emit_,
                 "Write images, assembly, LLVM IR, or images and the vendors' containers",
                 {.value_name = "FORM", .choices = {"bin", "isa", "llvm", "fatbin"}});
    flags.option("--compile-commands", compile_commands_, "Write a compile_commands.json too",
                 {"FILE"});
    declare_module_flags(flags, spec_);
    declare_toolchain_flags(flags, toolchain_options_);
    declare_build_flags(flags, options_);
  }

  void run(const TargetMap& map) override {
    add_positional_sources(sources_, spec_);
    options_.emit = emit_ == "isa" ? Emit::kIsa : emit_ == "llvm" ? Emit::kLlvm : Emit::kImage;
    options_.with_containers = emit_ == "fatbin";
    reject_targets_among_sources(map);
    check_compile_commands_path();
    const std::vector<Request> requests =
        selectors_.empty() ? default_requests(map)
                           : expand_selectors(map, join(selectors_, " "), native_devices);
    if (requests.empty()) fail(Fault::kUsage, "--targets names no target");

    Toolchains toolchains(map, toolchain_options_);
    const BuildPlan plan = make_plan(map, spec_, requests, compiler_support(toolchains));
    std::ranges::for_each(plan.notes, report_note);
    if (!compile_commands_.empty() && !options_.dry_run) {
      write_file_if_changed(compile_commands_, compile_commands_json(toolchains, plan));
    }
    const BuildResult result = build_plan(toolchains, plan, directory_, options_);
    for (const fs::path& file : result.written) {
      print_line(file.string());
    }
  }

 private:
  void check_compile_commands_path() const {
    check_output_is_not_source(compile_commands_, "--compile-commands");
    if (!fs::is_regular_file(compile_commands_)) return;
    const std::string text = read_file(compile_commands_);
    const std::vector<std::string_view> words = split(without_byte_order_mark(text), " \t\r\n");
    if (words.empty() || words.front().starts_with('[')) return;
    fail(Fault::kUsage, "--compile-commands would overwrite '", compile_commands_,
         "', which is not a compilation database; give it the name of the file to write");
  }

  void reject_targets_among_sources(const TargetMap& map) const {
    for (const std::string& source : sources_) {
      if (selectors_.empty() || fs::exists(source) || !map.find_target(source)) continue;
      fail(Fault::kUsage, "'", source,
           "' is a target, not a source; give --targets one argument, as in ", "--targets ",
           selectors_.back(), ',', source);
    }
  }

  std::vector<std::string> sources_;
  std::vector<std::string> selectors_;
  std::string directory_;
  std::string emit_;
  std::string compile_commands_;
  ModuleSpec spec_;
  ToolchainOptions toolchain_options_;
  BuildOptions options_;
};

}  // namespace

const CommandInfo kBuildCommand = {
    "build",
    make_command<BuildCommand>,
    "Compile sources into an image for each target, and print those that changed",
    {"devbin build saxpy.c --targets 'gfx110X-all sm_90 compute_80' -o images",
     "devbin build gemm.c -o images --for sm_90a --source wgmma.cu --variant big -D TILE=128"}};

}  // namespace devbin

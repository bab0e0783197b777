#include "build_tools/cli/build_flags.h"

#include <memory>

#include "support/argument_file.h"
#include "support/error.h"

namespace devbin {
namespace {

std::pair<std::string, std::string> parse_attribute_flag(const std::string& text) {
  const size_t sign = text.find('=');
  if (sign == 0 || sign == text.npos)
    fail(Fault::kUsage, "--attribute '", text, "' is not KEY=VALUE");
  return {text.substr(0, sign), text.substr(sign + 1)};
}

}  // namespace

void declare_module_flags(Flags& flags, ModuleSpec& spec) {
  // Only the newest section is written to, so it does not matter that earlier ones move.
  const auto section = std::make_shared<BuildSettings*>(&spec.common);
  using Take = std::function<void(BuildSettings&, const std::string&)>;
  const auto setting = [&](const std::string& names, const Flags::Details& details,
                           const std::string& help, const Take& take) {
    flags.ordered_option(
        names, [section, take](const std::string& text) { take(**section, text); }, help, details);
  };
  const auto add_to = [](auto list) -> Take {
    return [list](BuildSettings& to, const std::string& text) { (to.*list).emplace_back(text); };
  };
  const auto set_number = [](uint32_t BuildSettings::* number) -> Take {
    return
        [number](BuildSettings& to, const std::string& text) { to.*number = *parse_number(text); };
  };

  flags.ordered_option("--for",
                       [section, &spec](const std::string& selectors) {
                         *section =
                             &spec.for_targets.emplace_back(TargetSettings{selectors}).settings;
                       },
                       "The settings that follow are for these targets only",
                       {.value_name = "SELECTORS", .opens_section = true});
  flags.ordered_option("--variant",
                       [section, &spec](const std::string& name) {
                         spec.variants.push_back({name, spec.for_targets.size()});
                         *section = &spec.variants.back().settings;
                       },
                       "Build one more image for each target, with the settings that follow",
                       {.value_name = "NAME", .opens_section = true});
  setting("--source", {"FILE"}, "A source, for use after --for or --variant",
          add_to(&BuildSettings::sources));
  setting("-I", {"DIR"}, "Look for headers here", add_to(&BuildSettings::include_directories));
  setting("-D", {"NAME[=VALUE]"}, "Define a macro", add_to(&BuildSettings::definitions));
  setting("--compile-option", {"WORD"}, "An argument for the compiler of every source",
          add_to(&BuildSettings::compile_options));
  setting("--cuda-option", {"WORD"}, "An argument for nvcc, for .cu sources only",
          add_to(&BuildSettings::cuda_options));
  setting("--hip-option", {"WORD"}, "An argument for clang, for .hip sources only",
          add_to(&BuildSettings::hip_options));
  setting("--ptxas-option", {"WORD"}, "An argument for ptxas",
          add_to(&BuildSettings::ptxas_options));
  setting("--link-option", {"WORD"}, "An argument for the linker",
          add_to(&BuildSettings::link_options));
  setting("--code-object-version", {.value_name = "N", .choices = {"4", "5", "6"}},
          "Of AMD images; by default 5, and 6 for a generic",
          set_number(&BuildSettings::code_object_version));
  setting("--wave-size", {.value_name = "N", .choices = {"32", "64"}},
          "Lanes in a wave of AMD images; by default 32 where the GPU offers it",
          set_number(&BuildSettings::wave_size));
  setting("--attribute", {"KEY=VALUE"}, "Stored with the image's entry in a pack",
          [](BuildSettings& to, const std::string& text) {
            to.attributes.push_back(parse_attribute_flag(text));
          });
  setting(
      "--producer", {"COMMAND"}, "Run this to write each image to {output}, for {target}",
      [](BuildSettings& to, const std::string& text) { append(to.producer, split_words(text)); });

  flags.option("--supports", spec.supports, "Build only for these of the requested targets",
               {"LIST"});
  flags.option("--excludes", spec.excludes, "Never choose the module on these devices", {"LIST"});
  flags.flag("--relocatable", spec.relocatable, "Let CUDA and HIP sources call across files");
  flags.flag("--strict", spec.strict, "Fail if a requested target ends with no image");
}

void declare_compiler_search_flags(Flags& flags, ToolchainOptions& options) {
  flags.option("--toolchain", options.kind,
               "Where LLVM comes from: auto, rocm, llvm-tools or llvm-project",
               {.value_name = "KIND", .variable = "DEVBIN_TOOLCHAIN"});
  flags.option("--rocm-root", options.rocm_root, "The ROCm installation", {"DIR"});
  flags.option("--llvm-tools-dir", options.llvm_tools, "The directory of clang and ld.lld",
               {"DIR"});
  flags.option("--cuda-root", options.cuda_root, "The CUDA toolkit", {"DIR"});
  flags.option("--cuda-root-for", options.cuda_roots_for, "Another toolkit, for these targets",
               {"SELECTORS=DIR"});
  flags.option("--tool", options.tools,
               "Use this clang, ld.lld, clang-offload-bundler, nvcc, ptxas, nvlink, fatbinary, cc "
               "or nvcc-host",
               {"NAME=PATH"});
  flags.option("--clang-resource-dir", options.resource_directory, "clang's resource directory",
               {"DIR"});
  flags.option("--device-libs-dir", options.device_libs, "ROCm's device libraries", {"DIR"});
  flags.option("--work-dir", options.work_directory,
               "Keep the state of builds here, and not in the user's cache", {"DIR"});
}

void declare_toolchain_flags(Flags& flags, ToolchainOptions& options) {
  declare_compiler_search_flags(flags, options);
  flags.option("--compiler-launcher", options.launcher, "Put this before each compile: ccache, say",
               {.value_name = "COMMAND", .variable = "DEVBIN_COMPILER_LAUNCHER"});
}

void declare_build_flags(Flags& flags, BuildOptions& options) {
  flags.option("-j,--jobs", options.parallel, "Run at most this many programs at a time", {"N"});
  flags.flag("--dry-run", options.dry_run, "Print the commands, and run none");
  flags.flag("-v,--verbose", options.verbose, "Show each command as it runs");
  flags.flag("--keep-intermediates", options.keep_intermediates,
             "Keep the files between the steps, in .intermediates beside the images");
}

}  // namespace devbin

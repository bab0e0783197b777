// The commands that the repository rules in build_tools/bazel/repositories.bzl run. Each prints
// JSON.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "build_tools/cli/bazel/compiler_identity.h"
#include "build_tools/cli/bazel/module_file.h"
#include "build_tools/cli/build_flags.h"
#include "build_tools/manifest/image_directory.h"
#include "build_tools/module/prebuilt_images.h"

namespace devbin {
namespace {

using RepositoryJson = nlohmann::ordered_json;

/// How module.bzl declares a setting's attribute, and reads its value.
std::string attribute_kind(const SettingRow& row) {
  using enum SettingRow::Kind;
  switch (row.kind) {
    case kPaths:
      return row.value_name == "FILE" ? "files" : "directories";
    case kCompilerOptions:
    case kToolOptions:
      return "options";
    case kCommand:
      return "command";
    case kNumber:
      return "number";
    case kSwitch:
      return "switch";
    default:
      return row.merge == SettingRow::Merge::kReplace ? "string" : "strings";
  }
}

std::vector<std::string> requested_names(const std::vector<Request>& requests) {
  std::vector<std::string> names;
  names.reserve(requests.size());
  for (const Request& request : requests) names.push_back(request.target.name);
  return names;
}

/// The rules make their attributes from the settings, and their actions from the selectors.
class BazelTablesCommand final : public Command {
 public:
  void declare(Flags& /*flags*/) override {}

  void run(const TargetMap& map) override {
    RepositoryJson tables = {{"separators", kSelectorSeparators},
                             {"default_targets", requested_names(default_requests(map))},
                             {"variables", compiler_search_variable_names()}};
    for (const std::string& name : compiler_variable_names()) tables["variables"].push_back(name);
    for (const SettingRow& row : setting_rows()) {
      tables["settings"][attribute_name(row)] = {{"kind", attribute_kind(row)},
                                                 {"is_for_module", row.is_for_module()},
                                                 {"help", row.help}};
    }
    for (const auto& vendor : map.vendors()) {
      for (const std::string& selector : vendor->selectors())
        tables["selectors"][lower_case(selector)] =
            requested_names(expand_selectors(map, selector));
      for (const Target& target : vendor->targets()) {
        if (is_always_compiled(target)) tables["never_prebuilt"].push_back(target.name);
      }
    }
    fmt::print("{}\n", tables.dump());
  }
};

/// The identity of this machine's compilers, and the files whose change may alter it.
class BazelCompilersCommand final : public Command {
 public:
  void declare(Flags& flags) override { declare_toolchain_flags(flags, options_); }

  void run(const TargetMap& map) override {
    const TemporaryDirectory work;
    options_.work_directory = work.path();
    Toolchains toolchains(map, options_);
    for (const ToolchainReport& report : toolchain_reports(toolchains)) add_report(report);
    for (const char* name : {"sample.c", "sample.cu", "sample.hip"}) {
      ModuleSpec spec;
      write_file(work.path() / name, "");
      spec.common.add("SOURCES", work.path() / name);
      for (const Request& request : expand_selectors(map, concat(kDefaultSelectors, " host")))
        add_if_buildable(toolchains, make_job(map, spec, request.target, ""));
    }
    std::map<fs::path, std::string> hashes;
    RepositoryJson answer = {{"identity", identity_.lines(hashes)},
                             {"files", RepositoryJson::array()}};
    for (const auto& [file, hash] : hashes) answer["files"].push_back(file.native());
    fmt::print("{}\n", answer.dump());
  }

 private:
  void add_report(const ToolchainReport& report) {
    if (report.path.empty()) return;
    identity_.add_version(concat(report.name, ' ', report.version));
    if (!fs::is_directory(report.path)) return identity_.add_file(report.path);
    // No step names a bitcode library until a source turns out to call it.
    for (const fs::path& file : sorted_entries(report.path)) {
      if (file.extension() == ".bc") identity_.add_file(file);
    }
  }

  void add_if_buildable(Toolchains& toolchains, const ImageJob& job) {
    if (!foreign_source(job).empty()) return;
    try {
      if (!compiler_support(toolchains).find_unsupported(job)) identity_.add_job(toolchains, job);
    } catch (const Failure& failure) {
      if (failure.fault() != Fault::kNoToolchain) throw;
    }
  }

  ToolchainOptions options_;
  CompilerIdentity identity_;
};

}  // namespace

const CommandInfo kBazelTablesCommand = {"bazel-tables", make_command<BazelTablesCommand>};
const CommandInfo kBazelCompilersCommand = {"bazel-compilers", make_command<BazelCompilersCommand>};

}  // namespace devbin

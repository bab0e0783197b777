#include "build_tools/cli/plan_json.h"

#include <nlohmann/json.hpp>

namespace devbin {
namespace {

using PlanJson = nlohmann::ordered_json;

std::string plan_json_text(const PlanJson& json) {
  return json.dump(2, ' ', false, PlanJson::error_handler_t::replace) + '\n';
}

}  // namespace

std::string plan_to_json(const BuildPlan& plan) {
  PlanJson jobs = PlanJson::array();
  for (const ImageJob& job : plan.jobs) {
    PlanJson settings = PlanJson::object();
    for (const SettingRow& row : setting_rows()) {
      if (job.settings.has(row.keyword))
        settings[std::string(row.keyword)] = job.settings[row.keyword];
    }
    jobs.push_back(
        {{"target", job.target.name},
         {"variant", job.variant},
         {"settings", settings},
         {"excludes", job.excludes},
         {"is_prebuilt", job.is_prebuilt},
         {"prebuilt_files", CommandLine(job.prebuilt_files.begin(), job.prebuilt_files.end())},
         {"has_twin", job.has_twin}});
  }
  return plan_json_text({{"jobs", jobs}});
}

BuildPlan plan_from_json(const TargetMap& map, std::string_view json) {
  BuildPlan plan;
  const PlanJson root = PlanJson::parse(json);
  for (const PlanJson& entry : root.at("jobs")) {
    const auto name = entry.at("target").get<std::string>();
    const std::optional<Target> target = map.find_target(name);
    if (!target)
      fail(Fault::kUsage, "the plan has the unknown target '", name, "'; configure again");
    const auto files = entry.at("prebuilt_files").get<CommandLine>();
    ImageJob& job = plan.jobs.emplace_back(ImageJob{.target = *target,
                                                    .variant = entry.at("variant"),
                                                    .excludes = entry.at("excludes"),
                                                    .is_prebuilt = entry.at("is_prebuilt"),
                                                    .prebuilt_files = {files.begin(), files.end()},
                                                    .has_twin = entry.at("has_twin")});
    for (const auto& [keyword, values] : entry.at("settings").items()) {
      for (const std::string& value : values.get<CommandLine>()) job.settings.add(keyword, value);
    }
  }
  return plan;
}

std::string compile_commands_json(Toolchains& toolchains, const BuildPlan& plan) {
  PlanJson entries = PlanJson::array();
  for (const ImageJob& job : plan.jobs) {
    if (job.is_prebuilt) continue;
    const ImageSteps steps =
        steps_for({toolchains, job, Emit::kImage, toolchains.work_directory() / "images"});
    for (const Stage& stage : steps.stages) {
      for (const Step& step : stage.steps) {
        if (step.source.empty()) continue;
        entries.push_back({{"arguments", step.editor_command},
                           {"directory", fs::current_path().native()},
                           {"file", fs::absolute(step.source).lexically_normal().native()},
                           {"output", job.file().native()}});
      }
    }
  }
  return plan_json_text(entries);
}

}  // namespace devbin

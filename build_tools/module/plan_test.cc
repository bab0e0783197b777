// The planner and prebuilt resolution, with a stand-in for the compilers.
#include "build_tools/module/plan.h"

#include <gmock/gmock.h>

#include "support/content_hash.h"
#include "support/paths.h"

namespace devbin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Planning : public testing::Test {
 protected:
  Planning() {
    write_file(source_, "int a;");
    spec_.common.add("SOURCES", source_);
  }

  /// Returns the labels of the jobs, with "=" before a prebuilt one.
  std::vector<std::string> plan(std::string_view selectors,
                                const std::vector<std::string>& unknown = {}) {
    const auto find_unsupported = [&](const ImageJob& job) {
      return has_name(unknown, job.target.name) ? std::optional(Unsupported{"too old"})
                                                : std::nullopt;
    };
    asked_compilers_ = false;
    plan_ = make_plan(map_, spec_, expand_selectors(map_, selectors),
                      {[&] { asked_compilers_ = true; }, find_unsupported});
    std::vector<std::string> labels;
    labels.reserve(plan_.jobs.size());
    for (const ImageJob& job : plan_.jobs)
      labels.push_back((job.is_prebuilt ? "=" : "") + job.label());
    return labels;
  }

  Settings& add_section(const Section& section) {
    return spec_.sections.emplace_back(section).settings;
  }

  void add_prebuilt_ptx() {
    const std::string ptx =
        ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k(){ret;}\n";
    ImageRecord record = make_job(map_, spec_, *map_.find_target("compute_80"), "").record();
    record.hash = content_hash(ptx);
    record.inputs.sources = {{source_, file_hash(source_)}};
    spec_.prebuilt = {PrebuiltMode::kAuto, root_.path() / "prebuilt"};
    write_file(spec_.prebuilt.directory / record.file, ptx);
    write_manifest(spec_.prebuilt.directory, {{record}});
  }

  const TargetMap map_;
  const TemporaryDirectory root_;
  const fs::path source_ = resolved_path(root_.path() / "k.c");
  ModuleSpec spec_;
  BuildPlan plan_;
  bool asked_compilers_ = false;
};

TEST_F(Planning, MergesSectionsInTheOrderWritten) {
  add_section({.variant = "big"}).add("WAVE_SIZE", "32");
  add_section({.selectors = "gfx1100"}).add("WAVE_SIZE", "64");
  add_section({.variant = "small"}).add("WAVE_SIZE", "32");
  EXPECT_THAT(plan("exact:gfx1100"), ElementsAre("gfx1100@big", "gfx1100@small"));
  EXPECT_THAT(plan_.jobs[0].recipe().flags, ElementsAre("--wave-size=64"));
  EXPECT_THAT(plan_.jobs[1].recipe().flags, ElementsAre("--wave-size=32"));
}

TEST_F(Planning, TakesZeroAsTheDefaultOfANumber) {
  spec_.common.add("WAVE_SIZE", "64");
  spec_.common.add("WAVE_SIZE", "0");
  EXPECT_FALSE(spec_.common.has("WAVE_SIZE"));
}

TEST_F(Planning, NotesASettingOnlyIfNoImageOfItsVendorUsesIt) {
  spec_.common.add("PTXAS_OPTIONS", "-v");
  plan("gfx90a compute_80");
  EXPECT_THAT(plan_.notes, ElementsAre(HasSubstr("--ptxas-option=-v has no effect on compute_80")));
  plan("gfx90a compute_80 sm_80");
  EXPECT_THAT(plan_.notes, testing::IsEmpty());
  EXPECT_TRUE(!plan_.jobs[0].has_twin && plan_.jobs[1].has_twin && plan_.jobs[2].has_twin);
}

TEST_F(Planning, ReplacesAnUnknownGenericButNotANamedTarget) {
  EXPECT_THAT(plan("gfx1100 gfx1101", {"gfx11-generic"}), ElementsAre("gfx1100", "gfx1101"));
  EXPECT_THAT(plan_.substitutions.at(0).replaced_by, ElementsAre("gfx1100", "gfx1101"));
  EXPECT_THAT([&] { plan("sm_90", {"sm_90"}); },
              ThrowsMessage<Failure>(HasSubstr("sm_90: too old")));
}

TEST_F(Planning, TakesAFreshImageWithoutAskingForACompiler) {
  add_prebuilt_ptx();
  EXPECT_THAT(plan("compute_80"), ElementsAre("=compute_80"));
  EXPECT_FALSE(asked_compilers_);
  EXPECT_THAT(plan("compute_80 sm_90"), ElementsAre("=compute_80", "sm_90"));
  spec_.prebuilt.mode = PrebuiltMode::kSource;
  EXPECT_THAT(plan("compute_80"), ElementsAre("compute_80"));
}

TEST_F(Planning, CompilesAStaleImageUnlessTheModeForbidsIt) {
  add_prebuilt_ptx();
  spec_.common.add("DEFINITIONS", "N=2");
  EXPECT_THAT(plan("compute_80"), ElementsAre("compute_80"));
  EXPECT_THAT(plan_.jobs[0].reason, HasSubstr("-DN=2 was added"));
  spec_.prebuilt.settings_are_complete = false;
  EXPECT_THAT(plan("compute_80"), ElementsAre("=compute_80"));
  write_file(source_, "int b;");
  spec_.prebuilt.mode = PrebuiltMode::kPrebuilt;
  EXPECT_THAT([&] { plan("compute_80"); }, ThrowsMessage<Failure>(HasSubstr("k.c changed")));
}

}  // namespace
}  // namespace devbin

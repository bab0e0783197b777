// Expectations come from testdata/: tables taken from the vendors' documents and compilers, which
// state for each target where it runs, and share nothing with the map or the code.
#include "targets/match.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "support/text.h"
#include "targets/amdgpu.h"
#include "targets/nvidia.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Record = std::map<std::string, std::string>;

std::vector<std::string> words(std::string_view text, std::string_view separators = " ,") {
  const auto views = split(text, separators);
  return {views.begin(), views.end()};
}

std::vector<Record> read_table(const std::string& name) {
  std::ifstream file(TEST_DATA_DIRECTORY "/" + name);
  std::string line;
  std::getline(file, line);
  const auto columns = words(line, "\t");
  std::vector<Record> records;
  while (std::getline(file, line)) {
    const auto cells = words(line, "\t");
    Record& record = records.emplace_back();
    for (size_t i = 0; i < columns.size(); ++i) record[columns[i]] = cells.at(i);
  }
  EXPECT_FALSE(records.empty()) << name;
  return records;
}

// For each target, the devices that run it.
std::map<std::string, std::set<std::string>> documented_devices() {
  std::map<std::string, std::set<std::string>> runs_on;
  for (Record& row : read_table("amdgpu-processors.tsv")) {
    const auto members = words(row["kind"] == "generic" ? row["members"] : row["name"]);
    runs_on[row["name"]] = {members.begin(), members.end()};
  }
  auto sms = read_table("nvidia-sm.tsv");
  for (Record& row : sms) {
    for (Record& device : sms) {
      const auto listed = [&](const std::string& list) {
        return list.starts_with(">=") ? std::stoi(device["sm"]) >= std::stoi(list.substr(2))
                                      : has_name(words(list), device["sm"]);
      };
      const std::string name = "sm_" + device["sm"];
      if (listed(row["cubin_runs_on"])) runs_on[row["target"]].insert(name);
      if (listed(row["ptx_runs_on"])) runs_on["compute" + row["target"].substr(2)].insert(name);
    }
  }
  return runs_on;
}

class Match : public testing::Test {
 protected:
  std::vector<Candidate> images(std::string_view targets) const {
    std::vector<Candidate> candidates;
    for (const std::string& name : words(targets)) {
      candidates.push_back({name, map.rule(map.find_target(name).value())});
    }
    return candidates;
  }

  static std::vector<std::string> ranked(const std::vector<Candidate>& all,
                                         const DeviceModel& device) {
    std::vector<std::string> names;
    for (const size_t index : rank_candidates(all, device)) names.push_back(all[index].target);
    return names;
  }

  // As the runtime sees a device: with no help from the map.
  std::vector<std::string> order(std::string_view targets, std::string_view device,
                                 std::string_view driver = "") const {
    std::vector<Candidate> all = images(targets);
    const auto forward = ranked(all, parse_device_model(device, driver));
    std::ranges::reverse(all);
    EXPECT_EQ(ranked(all, parse_device_model(device, driver)), forward);
    return forward;
  }

  TargetMap map;
};

TEST_F(Match, EveryTargetRunsOnTheDocumentedDevicesAndNoOthers) {
  auto documented = documented_devices();
  size_t checked = 0;
  for (const auto& vendor : map.vendors()) {
    for (const Target& target : vendor->targets()) {
      std::set<std::string> supported;
      for (const KnownDevice& device : map.devices()) {
        if (mismatch_reason(map.rule(target), parse_device_model(device.name)).empty())
          supported.insert(device.name);
      }
      const bool in_tables = target.vendor == "amdgpu" || target.vendor == "nvidia";
      EXPECT_EQ(supported, in_tables ? documented[target.name] : std::set{target.name})
          << target.name;
      checked += in_tables ? 1 : 0;
    }
  }
  EXPECT_EQ(checked, documented.size());
}

TEST_F(Match, TheMapAgreesWithTheTablesOnEachRow) {
  for (Record& row : read_table("amdgpu-processors.tsv")) {
    const auto* processor =
        map.vendor<AmdgpuVendor>().find_mach(std::stoul(row["elf_mach"], nullptr, 16));
    ASSERT_NE(processor, nullptr) << row["name"];
    EXPECT_EQ(processor->name, row["name"]);
    EXPECT_EQ(processor->wave_sizes[0], std::stoul(row["default_wave"])) << row["name"];
    for (const char* feature : {"xnack", "sramecc"}) {
      EXPECT_EQ(has_name(processor->features, feature), row[feature] == "yes") << row["name"];
    }
  }
  for (Record& row : read_table("nvidia-sm.tsv")) {
    const NvidiaSm* sm = map.vendor<NvidiaVendor>().find(std::stoul(row["sm"]));
    ASSERT_NE(sm, nullptr) << row["target"];
    EXPECT_EQ(sm->minimum_ptx.at(row["suffix"] == "-" ? "" : row["suffix"]).text(),
              row["min_ptx_isa"]);
  }
}

TEST_F(Match, FamiliesHaveTheRocksMembersWhereItHasTheName) {
  for (Record& row : read_table("amdgpu-families.tsv")) {
    std::vector<std::string> members;
    for (const Request& request : expand_selectors(map, "exact:" + row["family"])) {
      members.push_back(request.target.name);
    }
    const auto expected =
        words(row[row["therock_members"] != "-" ? "therock_members" : "iree_members"]);
    if (row["family"] == "all") {
      EXPECT_THAT(members, testing::IsSupersetOf(expected));
    } else {
      EXPECT_THAT(members, testing::UnorderedElementsAreArray(expected)) << row["family"];
    }
  }
}

TEST_F(Match, TheMostSpecificGoesFirstInAnyOrder) {
  EXPECT_THAT(
      order("compute_75 sm_100 compute_103a sm_103 compute_100f sm_103a sm_100f compute_103 sm_90",
            "sm_103"),
      ElementsAre("sm_103a", "sm_100f", "sm_103", "sm_100", "compute_103a", "compute_103",
                  "compute_100f", "compute_75"));
  EXPECT_THAT(order("sm_80 sm_86 sm_87 compute_89", "sm_89"),
              ElementsAre("sm_86", "sm_80", "compute_89"));
  EXPECT_THAT(order("gfx9-4-generic gfx942:xnack+ gfx942 gfx9-4-generic:xnack- "
                    "gfx942:sramecc+:xnack- gfx942:xnack-",
                    "gfx942:sramecc+:xnack-"),
              ElementsAre("gfx942:sramecc+:xnack-", "gfx942:xnack-", "gfx942",
                          "gfx9-4-generic:xnack-", "gfx9-4-generic"));
}

TEST_F(Match, GenericCodeRunsOnMembersWithNoExactImage) {
  EXPECT_THAT(order("gfx1100 gfx11-generic", "gfx1152"), ElementsAre("gfx11-generic"));
  EXPECT_THAT(order("gfx1100 gfx11-generic", "gfx1100"), ElementsAre("gfx1100", "gfx11-generic"));
  EXPECT_THAT(order("gfx1100 gfx11-generic", "gfx1200"), IsEmpty());
}

TEST_F(Match, ADeviceThatStatesNoModeTakesOnlyNeutralCode) {
  EXPECT_THAT(order("gfx90a:xnack+ gfx90a:xnack- gfx90a", "gfx90a"), ElementsAre("gfx90a"));
}

TEST_F(Match, AnOldPackRunsOnLaterDevices) {
  EXPECT_THAT(order("sm_120 sm_120a compute_75", "sm_125"), ElementsAre("sm_120", "compute_75"));
  EXPECT_THAT(order("sm_120 compute_75", "sm_140"), ElementsAre("compute_75"));
  DeviceModel later = parse_device_model("gfx1199");
  EXPECT_THAT(ranked(images("gfx11-generic"), later), IsEmpty());
  later.generic = "gfx11-generic";
  EXPECT_THAT(ranked(images("gfx11-generic"), later), ElementsAre("gfx11-generic"));
}

TEST_F(Match, AGenericThatTheDriverReportsByMistakeIsNotUsed) {
  DeviceModel device = parse_device_model("gfx1250");
  device.generic = "gfx12-generic";
  EXPECT_THAT(ranked(images("gfx12-generic gfx12-5-generic gfx1250"), device),
              ElementsAre("gfx1250"));
  EXPECT_THAT(explain_no_match("m", images("gfx12-generic gfx12-5-generic"), device),
              AllOf(HasSubstr("add exact:gfx1250"), HasSubstr("predates gfx12-5-generic")));
  device.generic = "gfx12-5-generic";
  EXPECT_THAT(ranked(images("gfx12-generic gfx12-5-generic"), device),
              ElementsAre("gfx12-5-generic"));
}

TEST_F(Match, EachGenericHasItsOwnMinimumDriver) {
  // The hip backend reports HIP's version: 7.15 for ROCm 10.0, and 7.16 for ROCm 10.1.
  for (const char* driver : {"rocm-6.4", "rocm-7.15", "rocm-10.0"}) {
    EXPECT_THAT(order("gfx12-5-generic", "gfx1250", driver), IsEmpty()) << driver;
    EXPECT_THAT(order("gfx12-generic", "gfx1200", driver), ElementsAre("gfx12-generic")) << driver;
  }
  for (const char* driver : {"rocm-7.16", "rocm-10.1"}) {
    EXPECT_THAT(order("gfx12-5-generic", "gfx1250", driver), ElementsAre("gfx12-5-generic"));
  }
}

TEST_F(Match, OrinRunsDesktopCubinsFromCuda13_2) {
  const std::string_view all = "sm_80 sm_87 sm_86 sm_89 compute_80";
  EXPECT_THAT(order(all, "sm_87", "cuda-13.2"),
              ElementsAre("sm_87", "sm_86", "sm_80", "compute_80"));
  EXPECT_THAT(order(all, "sm_87", "cuda-13.1"), ElementsAre("sm_87", "compute_80"));
  EXPECT_THAT(explain_no_match("m", images("sm_80"), parse_device_model("sm_87", "cuda-12.6")),
              AllOf(HasSubstr("add sm_87"), HasSubstr("cuda-13.2 or newer, found cuda-12.6")));
}

TEST_F(Match, AnHsaIsaNameIsADevice) {
  for (const char* name :
       {"amdgcn-amd-amdhsa--gfx942:xnack-", "amdgcn-amd-amdhsa-unknown-gfx942:xnack-"}) {
    EXPECT_THAT(order("gfx942:xnack+ gfx942:xnack-", name), ElementsAre("gfx942:xnack-"));
    EXPECT_EQ(map.device(name).text(), "gfx942:xnack-");
  }
  EXPECT_ANY_THROW(parse_device_model("amdgcn-amd-amdhsa--gfx11-generic"));
}

TEST_F(Match, MessagesNameNoSmThatDoesNotExist) {
  const DeviceModel device = parse_device_model("sm_60");
  const auto reason = [&](const char* target) {
    return mismatch_reason(images(target)[0].rule, device);
  };
  EXPECT_EQ(reason("sm_70"), "runs on sm_70 and later sm_7x, except sm_72");
  EXPECT_EQ(reason("sm_86"), "runs on sm_86, sm_89");
  EXPECT_EQ(reason("sm_90"), "runs on sm_90 and later sm_9x");
  EXPECT_EQ(reason("sm_100f"), "runs on sm_100 and later sm_10x, except sm_101");
}

TEST_F(Match, AscendNamesMatchExactly) {
  EXPECT_THAT(order("Ascend910B Ascend910B4 Ascend910B4-1", "ascend910b4"),
              ElementsAre("Ascend910B4"));
}

TEST_F(Match, ExclusionsHoldForADeviceOrForOneOfItsModes) {
  std::vector<Candidate> all = images("sm_100 gfx90a");
  for (Candidate& image : all) image.rule.excludes = "sm_103 gfx90a:xnack+";
  EXPECT_THAT(ranked(all, parse_device_model("sm_100")), ElementsAre("sm_100"));
  EXPECT_THAT(ranked(all, parse_device_model("gfx90a:xnack-")), ElementsAre("gfx90a"));
  EXPECT_THAT(ranked(all, parse_device_model("gfx90a:xnack+")), IsEmpty());
  EXPECT_THAT(explain_no_match("m", all, parse_device_model("sm_103")),
              HasSubstr("sm_103; the module excludes that device"));
}

TEST_F(Match, NoMatchNamesTheDeviceEachReasonAndTheHint) {
  EXPECT_EQ(explain_no_match("blit", images("gfx942:xnack+ gfx12-generic sm_80 compute_90"),
                             parse_device_model("gfx942:xnack-")),
            "module 'blit' has no image for gfx942:xnack-; add gfx942 to its targets\n"
            "  gfx942:xnack+  needs xnack on\n"
            "  gfx12-generic  runs on gfx1200, gfx1201\n"
            "  sm_80          runs on sm_80 and later sm_8x, except sm_87, sm_88\n"
            "  compute_90     runs on sm_90 and later");
}

TEST_F(Match, AnOldRocmTakesExactCodeOrIsToldWhichToAdd) {
  EXPECT_THAT(order("gfx11-generic gfx1100", "gfx1100", "rocm-6.1"), ElementsAre("gfx1100"));
  EXPECT_THAT(
      explain_no_match("m", images("gfx11-generic"), parse_device_model("gfx1100", "rocm-6.1")),
      AllOf(HasSubstr("add exact:gfx1100"), HasSubstr("rocm-6.4 or newer, found rocm-6.1"),
            HasSubstr("v6"), HasSubstr("v5")));
}

}  // namespace
}  // namespace devbin

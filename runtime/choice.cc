#include "runtime/choice.h"

#include "runtime/backend.h"
#include "runtime/log.h"
#include "support/error.h"

namespace devbin {
namespace {

std::string explain_choice(const ModuleName& name, std::span<const Candidate> candidates,
                           size_t chosen, const DeviceModel& device,
                           std::span<const std::string> rejections) {
  std::string text = concat("module '", name.text(), "' takes ", candidates[chosen].target, " for ",
                            device.text());
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (index == chosen) continue;
    std::string reason = mismatch_reason(candidates[index].rule, device) + rejections[index];
    if (reason.empty()) reason = "fits too, but is less specific";
    text += concat("\n  ", candidates[index].target, ": ", reason);
  }
  return device.note.empty() ? text : concat(text, "\n  note: ", device.note);
}

}  // namespace

void use_best_image(const OpenPack& pack, const ModuleName& name, const DeviceModel& device,
                    const std::function<void(const TocEntry&)>& use) {
  const std::vector<TocEntry> entries = pack.entries(name);
  std::vector<Candidate> candidates;
  candidates.reserve(entries.size());
  for (const TocEntry& entry : entries)
    candidates.push_back({std::string(entry.target), entry.rule});
  check_device_name(candidates, device);
  const std::string pack_note = pack.note().empty() ? "" : "\n  note: " + pack.note();

  Fault outcome = Fault::kNoMatch;
  std::vector<std::string> rejections(entries.size());
  for (const size_t index : rank_candidates(candidates, device)) {
    try {
      use(entries[index]);
    } catch (const ImageRejected& rejection) {
      outcome = Fault::kDriver;
      rejections[index] = rejection.what();
      continue;
    } catch (const Failure& failure) {
      if (failure.fault() == Fault::kDriver) {
        fail(Fault::kDriver, "cannot load the ", candidates[index].target, " image of module '",
             name.text(), "': ", failure.what(), pack_note);
      }
      if (failure.fault() != Fault::kNoMatch) throw;
      rejections[index] = failure.what();
      continue;
    }
    if (log_is_on())
      write_log(explain_choice(name, candidates, index, device, rejections) + pack_note);
    return;
  }
  const std::string message =
      explain_no_match(name.text(), candidates, device, rejections) + pack_note;
  write_log(message);
  fail(outcome, message);
}

}  // namespace devbin

#include "runtime/shim/unit_images.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "runtime/pack/payload.h"
#include "runtime/process_state.h"
#include "support/error.h"

namespace devbin::shim {
namespace {

std::string_view find_attribute(const TocEntry& entry, std::string_view key) {
  for (const auto& [name, value] : entry.attributes) {
    if (name == key) return value;
  }
  return {};
}

}  // namespace

void report_once(const std::string& subject, const std::string& message) {
  static constinit std::mutex mutex;
  static constinit std::vector<std::string>* reported = nullptr;  // It outlives exit handlers.
  {
    const ForkSafeLock lock(mutex);
    if (reported == nullptr) reported = new std::vector<std::string>;
    if (std::ranges::count(*reported, subject) != 0) return;
    reported->push_back(subject);
  }
  std::fputs(concat("devbin: ", message, '\n').c_str(), stderr);
}

std::string SideDirectory::of(const char* pack) {
  const ForkSafeLock lock(mutex_);
  if (!path_) path_ = directory_of_mapping(pack);
  return *path_;
}

// The wrapper has no size for the pack, so the end of the library bounds it.
UnitImages::UnitImages(const RepackedWrapper& wrapper, const LoadedFile& library,
                       SideDirectory& directory)
    : toc_({wrapper.pack, library.end - reinterpret_cast<Word>(wrapper.pack)}),
      library_(library),
      directory_(directory) {
  const auto [first, last] = toc_.find_module(toc_.entry(wrapper.first_entry).module);
  for (uint64_t index = first; index < last; ++index) choices_.push_back({toc_.entry(index)});
}

bool UnitImages::choose(Choice& choice) {
  if (choice.state != Choice::kUnread) return choice.state == Choice::kChosen;
  const TocEntry& entry = choice.entry;
  try {
    Payload payload = read_payload(
        toc_, entry.index, entry.side_file.empty() ? "" : directory_.of(toc_.bytes().data()));
    choice.image.bytes = payload.image;
    choice.image.storage = std::move(payload.storage);
    choice.state = Choice::kChosen;
  } catch (const Failure& failure) {
    // Any other failure may be temporary, and must not select a slower image.
    if (failure.fault() != Fault::kNoMatch && failure.fault() != Fault::kBadInput) throw;
    choice.state = failure.fault() == Fault::kNoMatch ? Choice::kMissing : Choice::kDamaged;
    choice.problem = failure.what();
  }
  return choice.state == Choice::kChosen;
}

void UnitImages::report(const Choice& choice, const DeviceModel& device) {
  const std::string_view package = find_attribute(choice.entry, kPackageAttribute);
  report_once(concat(library_.name, '\n', choice.entry.side_file),
              concat(library_.name.empty() ? "this program" : library_.name, " cannot load its ",
                     "code for ", device.name, ": ", choice.problem,
                     package.empty() ? "" : concat(": pip install '", package, "'")));
}

void UnitImages::choose_all() {
  for (Choice& choice : choices_) choose(choice);
}

void UnitImages::choose_for(const DeviceModel& device) {
  std::vector<Candidate> candidates;
  candidates.reserve(choices_.size());
  for (const Choice& choice : choices_) {
    candidates.push_back({std::string(choice.entry.target), choice.entry.rule});
  }
  const std::vector<size_t> ranked = rank_candidates(candidates, device);
  if (ranked.empty()) return choose_all();
  for (const size_t index : ranked) {
    if (choose(choices_[index])) return;
    // Leaving a file out can be deliberate, but damage is reported even if another image runs.
    if (choices_[index].state == Choice::kDamaged) report(choices_[index], device);
  }
  choices_[ranked.front()].is_needed = true;
  report(choices_[ranked.front()], device);
}

void UnitImages::assume_any_device() {
  choose_all();
  for (Choice& choice : choices_) {
    const DeviceModel device{
        .name = std::string(choice.entry.target.substr(0, choice.entry.target.find(':')))};
    choice.is_needed =
        choice.state != Choice::kChosen && std::ranges::none_of(choices_, [&](const Choice& other) {
          return other.state == Choice::kChosen && runs_on_processor(other.entry.rule, device);
        });
  }
}

std::vector<Image> UnitImages::take_chosen() {
  std::vector<Image> images;
  for (Choice& choice : choices_) {
    if (choice.state != Choice::kChosen && !choice.is_needed) continue;
    choice.image.entry = find_attribute(choice.entry, kEntryAttribute);
    images.push_back(std::exchange(choice.image, {}));
  }
  for (const std::string_view entry :
       split(find_attribute(choices_.at(0).entry, kDroppedAttribute), " ")) {
    images.push_back({.entry = entry});
  }
  return images;
}

}  // namespace devbin::shim

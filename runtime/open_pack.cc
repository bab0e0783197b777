#include "runtime/open_pack.h"

#include <atomic>
#include <filesystem>
#include <mutex>

#include "runtime/backend.h"
#include "runtime/boundary.h"
#include "runtime/process_state.h"
#include "support/error.h"

namespace devbin {
namespace {

std::string list_names(const std::vector<std::string>& names) {
  constexpr size_t kMaxListed = 12;
  if (names.size() <= kMaxListed) return join(names, ", ");
  return concat(join(std::span(names).first(kMaxListed), ", "), " and ", names.size() - kMaxListed,
                " more");
}

std::string explain_choice(const ModuleName& name, std::span<const Candidate> candidates,
                           size_t chosen, const DeviceModel& device,
                           std::span<const std::string> rejections) {
  std::string text =
      concat("module '", name.text(), "' uses ", candidates[chosen].target, " for ", device.text());
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (index == chosen) continue;
    std::string reason = mismatch_reason(candidates[index].rule, device) + rejections[index];
    if (reason.empty()) reason = "also matches, but is less specific";
    text += concat("\n  ", candidates[index].target, ": ", reason);
  }
  return device.note.empty() ? text : concat(text, "\n  note: ", device.note);
}

}  // namespace

OpenPack::OpenPack(std::string_view bytes, std::optional<std::string> side_directory)
    : toc_(bytes), side_directory_(std::move(side_directory)) {}

OpenPack::OpenPack(const std::string& path)
    : file_(std::make_unique<MappedFile>(path)),
      toc_(about(path, [&] { return Toc(file_->bytes()); })),
      side_directory_(std::filesystem::canonical(path).parent_path()) {}

OpenPack* OpenPack::if_open(devbin_pack& pack) {
  return static_cast<OpenPack*>(std::atomic_ref(pack.state).load(std::memory_order_acquire));
}

OpenPack& OpenPack::of(devbin_pack& pack) {
  if (OpenPack* open = if_open(pack)) return *open;
  static constinit std::mutex opening;
  const ForkSafeLock lock(opening);
  if (OpenPack* open = if_open(pack)) return *open;

  std::unique_ptr<OpenPack> open;
  const char* path =
      pack.override_variable ? trusted_environment_variable(pack.override_variable) : nullptr;
  if (path != nullptr && *path != 0) {
    open = about(pack.override_variable, [&] { return std::make_unique<OpenPack>(path); });
    open->note_ =
        concat(pack.override_variable, " overrides the pack '", pack.name, "' with ", path);
  } else {
    const std::string_view bytes(static_cast<const char*>(pack.bytes), pack.size);
    open = std::make_unique<OpenPack>(bytes, std::nullopt);
  }
  std::atomic_ref(pack.state).store(open.get(), std::memory_order_release);
  return *open.release();
}

ModuleName OpenPack::parse_name(const char* name) const {
  const std::string_view text = name != nullptr ? name : "";
  const size_t at = std::min(text.find('@'), text.size());
  ModuleName parsed{std::string(text.substr(0, at)),
                    std::string(text.substr(std::min(at + 1, text.size())))};
  if (!parsed.module.empty()) return parsed;
  if (toc_.entry_count() == 0) fail(Fault::kNotFound, "the pack is empty; add a module to it");
  parsed.module = toc_.entry(0).module;
  if (toc_.entry(toc_.entry_count() - 1).module != parsed.module) {
    fail(Fault::kUsage, "the pack has several modules; name one of ", list_names(module_names()));
  }
  return parsed;
}

std::vector<TocEntry> OpenPack::entries(const ModuleName& name) const {
  std::vector<TocEntry> found;
  for (auto [index, end] = toc_.find_variant(name.module, name.variant); index < end; ++index) {
    found.push_back(toc_.entry(index));
  }
  if (!found.empty()) return found;

  const auto [first, last] = toc_.find_module(name.module);
  std::vector<std::string> known;
  for (const ModuleName& other : modules()) {
    if (first == last || other.module == name.module) known.push_back(other.text());
  }
  if (first != last && name.variant.empty()) {
    fail(Fault::kNotFound, "module '", name.module, "' has variants; name one of ",
         list_names(known));
  }
  fail(Fault::kNotFound, "the pack has no module '", name.text(), "'",
       suggest_closest(name.text(), known), "; it has ", list_names(known),
       note_.empty() ? "" : concat(" (", note_, ")"));
}

std::vector<ModuleName> OpenPack::modules() const {
  std::vector<ModuleName> names;
  for (uint64_t index = 0; index < toc_.entry_count(); ++index) {
    const TocEntry entry = toc_.entry(index);
    ModuleName name{std::string(entry.module), std::string(entry.variant)};
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> OpenPack::module_names() const {
  std::vector<std::string> names;
  for (const ModuleName& name : modules()) names.push_back(name.text());
  return names;
}

Payload OpenPack::payload(const TocEntry& entry) const {
  if (side_directory_ || entry.side_file.empty()) {
    return read_payload(toc_, entry.index, side_directory_.value_or(""));
  }
  return read_payload(toc_, entry.index, directory_of_mapping(toc_.bytes().data()));
}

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

#include "runtime/open_pack.h"

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "runtime/fork_guard.h"
#include "support/error.h"

namespace devbin {
namespace {

// dladdr() would give the name as it was typed, which means nothing after a chdir().
std::string directory_of_mapping(const void* address) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"),
                                                   std::fclose);
  // kNoMatch would select another image, which a temporary shortage must not do.
  if (!maps && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
    fail(Fault::kSystem, "cannot open /proc/self/maps to find side files: ", std::strerror(errno));
  }
  const auto wanted = reinterpret_cast<uintptr_t>(address);
  std::string line(PATH_MAX + 128, '\0');
  while (maps && std::fgets(line.data(), static_cast<int>(line.size()), maps.get()) != nullptr) {
    char* rest = nullptr;
    const uintptr_t begin = std::strtoull(line.data(), &rest, 16);
    const uintptr_t end = std::strtoull(rest + 1, &rest, 16);
    const std::string_view fields = rest;
    const size_t path = fields.find('/');
    if (begin <= wanted && wanted < end && path != std::string_view::npos) {
      return std::string(fields.substr(path, fields.rfind('/') + 1 - path));
    }
  }
  fail(Fault::kNoMatch, "cannot tell which file holds this pack, so its side files cannot be ",
       "found; mount /proc, or give devbin_pack_open_memory a side directory");
}

std::string list_names(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 12;
  if (names.size() <= kMostListed) return join(names, ", ");
  return concat(join(std::span(names).first(kMostListed), ", "), " and ",
                names.size() - kMostListed, " more");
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
  const char* path = pack.override_variable ? secure_getenv(pack.override_variable) : nullptr;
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

}  // namespace devbin

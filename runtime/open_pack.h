// A pack in use: its TOC, the location of its side files, and its modules by name.
#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/pack/pack_handle.h"
#include "runtime/pack/payload.h"
#include "support/mapped_file.h"

namespace devbin {

struct ModuleName {
  std::string module;
  std::string variant;

  auto operator<=>(const ModuleName&) const = default;
  /// "gemm@tile64"
  std::string text() const { return variant.empty() ? module : module + "@" + variant; }
};

class OpenPack {
 public:
  /// `side_directory` defaults to the directory of the program or library that contains `bytes`.
  OpenPack(std::string_view bytes, std::optional<std::string> side_directory);
  explicit OpenPack(const std::string& path);

  /// The pack behind a handle. An embedded pack is opened, and its override read, on first use.
  static OpenPack& of(devbin_pack& pack);
  /// Returns null if the pack has not been used yet.
  static OpenPack* if_open(devbin_pack& pack);

  const Toc& toc() const { return toc_; }
  /// Describes the override that replaced an embedded pack; empty if there is none.
  const std::string& note() const { return note_; }

  /// Reads "name", "name@variant", "@variant" or null, as the C API takes them.
  ModuleName parse_name(const char* name) const;
  /// Never empty: throws kNotFound, listing the available names.
  std::vector<TocEntry> entries(const ModuleName& name) const;
  std::vector<ModuleName> modules() const;
  Payload payload(const TocEntry& entry) const;

  /// The handle of a pack that was opened by a call; an embedded pack has its own.
  devbin_pack handle{.state = this};

 private:
  std::vector<std::string> module_names() const;

  std::unique_ptr<MappedFile> file_;
  Toc toc_;
  std::optional<std::string> side_directory_;
  std::string note_;
};

/// Calls `use` on each matching image, best first, until one call returns. After ImageRejected, or
/// if the side file is missing, the next is tried; if none is left, the error lists every attempt.
/// Any other failure ends the search, so that a transient error never selects a slower image.
void use_best_image(const OpenPack& pack, const ModuleName& name, const DeviceModel& device,
                    const std::function<void(const TocEntry&)>& use);

}  // namespace devbin

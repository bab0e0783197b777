// Build settings. The table in settings.cc describes each one once: the command line, the CMake
// keywords, merging, the manifest's spelling and the notes about unused settings all derive from
// it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "support/files.h"
#include "targets/vendor.h"

namespace devbin {

class Settings;

struct SettingRow {
  enum class Kind {
    kPaths,
    kDefinitions,
    kCompilerOptions,  ///< For the compiler of a source.
    kToolOptions,      ///< For a later step.
    kCommand,
    kNumber,
    kAttributes,
    kCxxNames,
    kSignature,
    kSelectors,  ///< This kind and the next apply to the whole module, not to a section.
    kSwitch,
  };
  /// What a section's value does to the value before it.
  enum class Merge { kAppend, kAppendNewFiles, kReplace, kReplaceByKey };

  std::string_view keyword;  ///< In CMake. It is also the setting's name in the code.
  std::string_view flag;
  std::string_view value_name;
  std::string_view help;
  Kind kind;
  Merge merge = Merge::kAppend;
  /// A change makes a prebuilt image stale. Paths are compared by their files' content instead.
  bool affects_output = true;
  std::string_view vendor;       ///< If set, other vendors' images drop it without a note.
  std::string_view extension;    ///< If set, it applies only to sources with this extension.
  std::string_view placeholder;  ///< How a producer receives it; without one, it cannot.
  std::string_view choices;      ///< The allowed values, separated by spaces.
  /// Why no step uses it for this target; null if one does.
  const char* (*unused_because)(const Target&, const Settings&) = nullptr;

  bool is_for_module() const { return kind == Kind::kSelectors || kind == Kind::kSwitch; }
  /// As on the command line: "-DN=4", "--wave-size=64". Manifests store this spelling.
  std::string spell(std::string_view value) const;
};

std::span<const SettingRow> setting_rows();

/// The values of the settings, by keyword. Paths are absolute or relative to the working directory.
class Settings {
 public:
  using Values = std::vector<std::string>;

  /// Throws kUsage for a value that no target could accept.
  void add(std::string_view keyword, const std::string& value = "ON");
  /// Applies a later section.
  void merge(const Settings& later);
  /// Moves one setting to `other`.
  void move_to(Settings& other, std::string_view keyword);

  const Values& operator[](std::string_view keyword) const;
  bool has(std::string_view keyword) const { return !(*this)[keyword].empty(); }
  uint32_t number(std::string_view keyword, uint32_t fallback = 0) const;
  std::vector<fs::path> paths(std::string_view keyword) const;
  std::vector<fs::path> sources() const { return paths("SOURCES"); }
  bool has_input() const { return has("SOURCES") || has("PRODUCER"); }

  /// The values of all settings of a kind, in the table's order.
  Values all_of(SettingRow::Kind kind) const;
  /// The compiler options that apply to a source.
  Values options_for(const fs::path& source) const;

  bool operator==(const Settings&) const = default;

 private:
  std::map<std::string_view, Values> values_;
};

/// Why building `target` would not use the setting; empty if it would.
std::string unused_reason(const SettingRow& row, const Target& target, const Settings& settings);

}  // namespace devbin

// What a user says about one module, and the job that follows from it for one image.
#pragma once

#include "build_tools/manifest/manifest.h"
#include "build_tools/module/settings.h"
#include "targets/selectors.h"

namespace devbin {

/// Settings that add to the common ones: for the targets in `selectors`, or for one variant.
/// A selector such as "sm_90@big" is for that variant alone.
struct Section {
  std::string selectors;
  std::string variant;
  Settings settings;

  bool operator==(const Section&) const = default;
};

enum class PrebuiltMode { kAuto, kPrebuilt, kSource };

/// "auto", "prebuilt" or "source", in any letter case.
std::optional<PrebuiltMode> find_prebuilt_mode(std::string_view name);

struct PrebuiltOptions {
  PrebuiltMode mode = PrebuiltMode::kSource;
  fs::path directory;
  /// Files that are packed in every mode, each with its variant.
  std::vector<std::pair<fs::path, std::string>> named_files;
  /// A build system may plan before it knows every setting, and before it has generated any file.
  bool settings_are_complete = true;
  bool generated_files_exist = true;
  std::string missing_hint;  ///< What the user should do about missing or stale images.

  bool operator==(const PrebuiltOptions&) const = default;
};

struct ModuleSpec {
  Settings common;
  std::vector<Section> sections;  ///< In the order in which they were written.
  Settings last;                  ///< A build system's own, which follow those of the sections.
  PrebuiltOptions prebuilt;

  /// The declared variants, or one with an empty name.
  std::vector<std::string> variants() const;
  bool has_triton_kernel() const;
  /// Each configuration of a tuned kernel is a variant, named "CONFIG" or "DECLARED+CONFIG".
  /// Returns the declared variant that `variant` is, or comes from.
  std::string declared_variant(const std::string& variant) const;
  /// Whether any section has sources or a producer.
  bool has_input() const;
  std::vector<fs::path> all_sources() const;

  bool operator==(const ModuleSpec&) const = default;
};

/// Everything that decides one image.
struct ImageJob {
  Target target;
  std::string variant;
  Settings settings;     ///< The common settings and then its sections', without the unused ones.
  Settings unused;       ///< Those that no step of this image uses.
  std::string excludes;  ///< A device list, for the image's Rule.

  bool is_prebuilt = false;
  std::string reason;                    ///< Why it is prebuilt, or why it is compiled.
  std::vector<fs::path> prebuilt_files;  ///< The files for this target and variant, even if stale.
  /// Another job compiles the same sources for the same processor, so they may share steps.
  bool has_twin = false;

  /// Its path in a directory of images: the variant's subdirectory, if any, and image_file_name().
  fs::path file() const { return fs::path(variant) / image_file_name(target); }
  std::string label() const;  ///< "sm_90" or "sm_90@tile64"
  std::string title() const;  ///< "sm_90" or "sm_90 (tile64)"
  Recipe recipe() const;
  /// A manifest entry with the fields that do not depend on the build.
  ImageRecord record() const;
};

/// The variant need not be declared: a prebuilt image may have any.
ImageJob make_job(const TargetMap& map, const ModuleSpec& spec, const Target& target,
                  const std::string& variant);

/// Whether the map covers() `target` with any of the selectors.
bool selectors_cover(const TargetMap& map, std::string_view selectors, const Target& target);

/// What is built if the user names no targets. As with `all`, a vendor is left out if a
/// source is in another vendor's language.
std::vector<Request> default_requests(const TargetMap& map);

/// Intersects the requests with what the module supports and excludes. Needs no toolchain.
std::vector<Request> fit_to_module(const TargetMap& map, const ModuleSpec& spec,
                                   const std::vector<Request>& requests,
                                   std::vector<std::string>& notes);

/// A header among the sources is not compiled, as in CMake.
enum class SourceKind { kC, kCxx, kCuda, kHip, kLlvmIr, kPtx, kAssembly, kTriton, kHeader };

/// Throws kUsage for an unknown extension.
SourceKind source_kind(const fs::path& source);

/// The indices of the job's sources that are of one of these kinds.
std::vector<size_t> sources_of_kind(const ImageJob& job, std::initializer_list<SourceKind> kinds);

/// Whether it is CUDA, HIP or plain C++.
bool is_cxx_source(const fs::path& source);
std::vector<size_t> cxx_sources(const ImageJob& job);

/// "'k.cu' is CUDA C++", for the first source that is in another vendor's language; else empty.
std::string foreign_source(const ImageJob& job);

/// Throws kUsage if the job has a source that its vendor cannot compile, or has nothing to compile.
void check_sources(const ImageJob& job);

}  // namespace devbin

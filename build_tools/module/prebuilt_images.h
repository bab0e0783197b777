// The prebuilt images that a module may use, and whether each is still fresh.
#pragma once

#include "build_tools/manifest/image_directory.h"
#include "build_tools/module/module_spec.h"

namespace devbin {

/// ImageJob::reason for an image that was checked against its sources.
inline constexpr std::string_view kFreshReason = "fresh";

/// PrebuiltImages::take() copies images to this subdirectory.
inline constexpr std::string_view kTakenDirectory = ".taken/";

struct PrebuiltMatch {
  std::vector<size_t> entries;        ///< Several may differ in the driver that they need.
  std::vector<fs::path> inputs;       ///< The files that the decision depends on.
  std::vector<RecordedFile> sources;  ///< The image's sources and headers, where they are now.
  std::string warning;
};

class PrebuiltImages {
 public:
  struct Entry {
    DirectoryImage file;
    Target target;
    std::string variant;
    bool is_named = false;  ///< One of PrebuiltOptions::named_files.
    /// A file that a manifest lists is read only when a job wants it.
    std::optional<DeviceImage> image;
  };

  /// Reads and checks each file that no manifest lists, or of those only the files in `only`.
  /// `spec` must outlive it.
  PrebuiltImages(const TargetMap& map, const ModuleSpec& spec,
                 const std::vector<fs::path>* only = nullptr);

  const std::vector<Entry>& entries() const { return entries_; }
  /// The files and directories whose content decides which images exist.
  const std::vector<fs::path>& listing_inputs() const { return listing_inputs_; }

  /// The targets here that satisfy the request: its own, or those that a toolchain built in its
  /// place, with a note. Nothing if some are missing.
  std::optional<std::vector<Target>> targets_for(const Request& request,
                                                 std::vector<std::string>& notes) const;

  /// Decides whether the job is prebuilt, and sets its fields from `is_prebuilt` to
  /// `prebuilt_files`.
  PrebuiltMatch resolve(ImageJob& job);

  /// Copies the matched images below `directory`, and adds them to its manifest, for `devbin pack`.
  void take(const ImageJob& job, const PrebuiltMatch& match, const fs::path& directory,
            Manifest& manifest) const;

 private:
  /// The manifest entry for a matched image: the job's, with the image's exclusions and attributes.
  ImageRecord record(const ImageJob& job, const Entry& entry) const;
  void add_unlisted(const DirectoryImage& file, bool is_named);
  bool has(const Target& target) const;
  std::string check_fresh(const ImageRecord& record, const ImageJob& job,
                          PrebuiltMatch& match) const;

  const TargetMap& map_;
  const ModuleSpec& spec_;
  std::vector<Entry> entries_;
  std::vector<Substitution> substitutions_;
  std::vector<fs::path> listing_inputs_;
};

/// Images for the CPU come from the project's own C compiler, and never from a directory.
inline bool is_always_compiled(const Target& target) { return target.triple == "host"; }

}  // namespace devbin

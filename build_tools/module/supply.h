// The ready images that a module may take: those of its PREBUILT_DIR, and its IMAGES.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "build_tools/cli/cmake/call.h"
#include "build_tools/module/plan.h"

namespace devbin {

struct SuppliedImage {
  DirectoryImage file;
  Target target;
  std::string variant;
  bool is_named = false;  ///< From IMAGES: it is packed in every mode.
  /// Unset where a manifest lists the file: that is read only when it is wanted.
  std::optional<FoundImage> found;
};

/// What there is for one target and variant.
struct Offer {
  /// Several may differ in the driver that they need. None where all are missing, damaged or stale.
  std::vector<SuppliedImage> images;
  std::string verdict;           ///< Why they serve, or why there are none.
  std::vector<fs::path> inputs;  ///< The files that the verdict rests on.
  std::string warning;
};

class Supply {
 public:
  /// Reads and checks each file that no manifest lists. `call` must outlive it.
  Supply(const TargetMap& map, const Call& call, CallStage stage);

  const std::vector<SuppliedImage>& images() const { return images_; }
  /// The files and directories whose content decides which images there are.
  const std::vector<fs::path>& listing_inputs() const { return listing_inputs_; }

  /// The targets here that stand for the request: its own, or those that a toolchain built in its
  /// place, with a note. Nothing where some are lacking.
  std::optional<std::vector<Target>> targets_for(const Request& request,
                                                 std::vector<std::string>& notes) const;

  Offer offer(const ImageJob& job) const;

 private:
  void add_directory();
  void add_file(const DirectoryImage& file, bool is_named);
  bool has(const Target& target) const;
  std::string check_sources(const ImageRecord& record, const ImageJob& job, Offer& offer) const;

  const TargetMap& map_;
  const Call& call_;
  CallStage stage_;
  std::vector<SuppliedImage> images_;
  std::vector<Substitution> substitutions_;
  std::vector<fs::path> listing_inputs_;
};

/// Host images come from the project's own C compiler, and never from a directory.
bool is_always_compiled(const Target& target);

}  // namespace devbin

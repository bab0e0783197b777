// The images of one container, and which of them some devices could load.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "build_tools/formats/format.h"

namespace devbin {

/// The image in a member of a container, decompressed and without its padding.
SharedBytes read_member_image(const Member& member);

class UnitImages {
 public:
  /// `container` must outlive this, and the images that it returns. Throws kBadInput.
  UnitImages(const TargetMap& map, std::string_view container);

  const std::vector<Member>& members() const { return members_; }
  /// False for LTO IR, SPIR-V, and a target that devbin does not know.
  bool is_image(size_t index) const { return labels_[index].has_value(); }
  const std::string& target_name(size_t index) const { return candidates_[index].target; }
  /// The member as an image, with the symbols of its kernels and variables. It is read once.
  const DeviceImage& image(size_t index);

  /// The members that `device` could load: the best one for each driver release, and for each
  /// setting of the target features that `device` does not state. Images for the same processor as
  /// one of these count too, since no vendor documents how its driver chooses among them.
  std::vector<size_t> loaded_by(const DeviceModel& device);
  /// Why no driver loads one of the images that were read; empty if all can be loaded.
  std::string unloadable() const;

 private:
  void add_loaded_by(const DeviceModel& device, std::vector<size_t>& loaded);

  const TargetMap& map_;
  std::vector<Member> members_;
  std::vector<std::optional<ImageLabel>> labels_;
  std::vector<Candidate> candidates_;
  std::vector<std::optional<DeviceImage>> images_;
};

}  // namespace devbin

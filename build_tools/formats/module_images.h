// A file's images by module: which of them a device loads, and which of them go into a pack.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "build_tools/formats/scan.h"

namespace devbin {

/// The images of one variant of one module. The three vectors are parallel.
struct ModuleImages {
  std::string name;  ///< "gemm" or "gemm@tile64".
  std::vector<DeviceImage>
      images;  ///< Without their bytes. Of their kernels, at most the names are kept.
  std::vector<Candidate> candidates;
  std::vector<std::string> rejections;  ///< Why no driver would load the image; usually empty.
  bool is_optional = false;             ///< A device that has no image of it loses nothing.

  const ImageOrigin& origin() const { return images.front().origin; }
  /// The indices of the images that would load, best first.
  std::vector<size_t> loadable_on(const DeviceModel& device) const;
  /// Safe to print on a terminal.
  std::string explain_no_match(const DeviceModel& device) const;
};

/// Keeps apart the modules of different inputs: a later input's `gemm` becomes `gemm-2`.
class DistinctModules {
 public:
  /// Changes the module and the container of the next image of a scan, by its `origin.input`.
  void keep_apart(DeviceImage& image);

 private:
  std::map<std::pair<std::string, std::string>, std::string> names_;  // By input and module.
  std::map<std::pair<std::string, uint64_t>, uint64_t> containers_;   // By input and container.
  std::map<std::string, uint64_t> last_numbers_;
  std::set<std::string> taken_;
};

/// Empty if the map lacks the device.
KnownDevice known_device(const TargetMap& map, const DeviceModel& device);

/// Why the device's driver does not run it at all, whatever the image; empty if it does.
std::string why_driver_is_too_old(const TargetMap& map, const DeviceModel& device);

/// Adds the next image of a scan, examined or not. `keep_kernels` keeps its kernels' names.
void add_to_modules(std::vector<ModuleImages>& modules, DeviceImage image,
                    bool keep_kernels = false);

/// After a scan, makes empty modules optional: a device link may add one for its default target.
void mark_optional_modules(std::vector<ModuleImages>& modules);

/// The file's images that go into a pack. The relocatable code that separable compilation leaves
/// beside the linked images is dropped with a note, unless the link produced none of its kernels.
/// If the containers become `one_module`, those with only empty images are dropped too, as they
/// would be chosen in place of real code.
std::vector<DeviceImage> packable_images(const TargetMap& map, const std::filesystem::path& file,
                                         bool one_module);

/// Throws kBadInput if a pack cannot have so many.
void check_pack_image_count(size_t count);

/// False if the size alone shows that the image holds code.
bool may_be_empty(const DeviceImage& image);

}  // namespace devbin

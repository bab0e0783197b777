// A file's images by module, in the form that the runtime's choice of image takes.
#pragma once

#include <string>
#include <vector>

#include "build_tools/formats/scan.h"

namespace devbin {

/// The images of one variant of one module. The three vectors run in step.
struct ModuleImages {
  struct Details {
    Target target;
    Attributes attributes;
    bool needs_jit = false;
    std::vector<std::string> kernels;  ///< Only if add_to_modules() was asked for them.
  };

  std::string name;  ///< "gemm" or "gemm@tile64".
  uint64_t container = 0;
  std::vector<Candidate> candidates;
  std::vector<std::string>
      rejections;  ///< Why no driver would take the image; empty if it is sound.
  std::vector<Details> details;
  bool is_empty = true;      ///< None of its images has a kernel or a variable.
  bool is_optional = false;  ///< A device that has no image of it loses nothing.
  // As in FoundImage:
  bool for_linker = false;
  bool in_linked_file = false;
  bool has_module_name = false;

  /// The indices of the images that would load, best first.
  std::vector<size_t> loadable_on(const DeviceModel& device) const;
  /// Fit for a terminal.
  std::string explain_no_match(const DeviceModel& device) const;
};

/// Unset where the map does not say.
Driver first_driver_of(const TargetMap& map, const DeviceModel& device);

/// Why the device's driver does not run it at all, whatever the image; empty where it may.
std::string why_driver_is_too_old(const TargetMap& map, const DeviceModel& device);

/// Adds the next image of a scan. Unless `examine` is set, the image is taken at its container's
/// word, and not expanded. `keep_kernels` also stores its kernels' names.
void add_to_modules(std::vector<ModuleImages>& modules, const FoundImage& image, bool examine,
                    bool keep_kernels = false);

/// After a scan, makes empty modules optional: nvcc's link step adds one for its default SM.
void mark_optional_modules(std::vector<ModuleImages>& modules);

/// read_info(), except that a missing side file makes the image unloadable, and is no error.
ImageInfo read_info_if_present(const FoundImage& image);

}  // namespace devbin

// Chooses and decodes the images of one translation unit, and reports those that are not installed.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/pack/toc.h"
#include "runtime/shim/gpu_runtime.h"
#include "runtime/shim/repacked_library.h"

namespace devbin::shim {

/// Writes "devbin: MESSAGE" to stderr, unless a line about `subject` was written before.
void report_once(const std::string& subject, const std::string& message);

/// A library's directory, which is slow to find and which only side files need.
class SideDirectory {
 public:
  std::string of(const char* pack);

 private:
  std::mutex mutex_;
  std::optional<std::string> path_;
};

class UnitImages {
 public:
  UnitImages(const RepackedWrapper& wrapper, const LoadedFile& library, SideDirectory& directory);

  /// Chooses every image that is installed and intact.
  void choose_all();
  /// Chooses the best such image for `device`, or reports the file that the device needs. If no
  /// rule matches, it chooses all, so that the runtime decides.
  void choose_for(const DeviceModel& device);
  /// For when the GPUs are not known: any GPU that no chosen image runs on may be present.
  void assume_any_device();
  /// Returns the chosen and the needed images in the pack's order. Later choices decode none again.
  std::vector<Image> take_chosen();

 private:
  struct Choice {
    TocEntry entry;
    enum State : uint8_t { kUnread, kChosen, kMissing, kDamaged } state = kUnread;
    Image image;
    std::string problem;
    bool is_needed = false;  ///< It cannot be read, and no other image takes its place.
  };

  bool choose(Choice& choice);
  void report(const Choice& choice, const DeviceModel& device);

  Toc toc_;
  const LoadedFile& library_;
  SideDirectory& directory_;
  std::vector<Choice> choices_;
};

}  // namespace devbin::shim

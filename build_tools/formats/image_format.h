// What each kind of image gives the shared code. A new kind is a file, and a row in image.cc.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/formats/image.h"

namespace devbin {

/// What a file's name or a container says an image is for.
struct ImageLabel {
  Target target;
  /// Written by our own convention, so the content must be that very target. Any other label only
  /// promises code that runs on its processor.
  bool exact = false;
};

struct ImageSource {
  const TargetMap& map;
  std::string_view bytes;
  std::optional<ImageLabel> label;
  bool target_only = false;  ///< The reader may stop once it knows the target.
};

struct ImageFormat {
  /// The first few KiB of an image are enough.
  bool (*recognizes)(std::string_view bytes);
  ImageInfo (*read)(const ImageSource& source);
  bool needs_label = false;  ///< The content does not give the target.
  /// Far quicker than read(). Only for the formats that are found loose in a program's data.
  std::vector<std::string> (*kernel_names)(std::string_view bytes) = nullptr;
};

extern const ImageFormat kAscendFormat;
extern const ImageFormat kCubinFormat;
extern const ImageFormat kHostFormat;
extern const ImageFormat kHsacoFormat;
extern const ImageFormat kPtxFormat;

/// Of those above, less the host's: any other ELF file may be a host image, or may hold images.
const ImageFormat* find_device_format(std::string_view bytes);
bool is_host_image(std::string_view bytes);

ImageInfo read_image(const ImageSource& source);

/// Nothing where `text` is not the name of a target.
std::optional<ImageLabel> parse_label(const TargetMap& map, std::string_view text);
/// From `<triple>--<target>.cubin`, or from a name such as `gemm.sm_90.cubin`.
std::optional<ImageLabel> label_of_file_name(const TargetMap& map, std::string_view file_name);

/// For readers: the target of a name found in the content, and its rule.
ImageInfo start_image_info(const TargetMap& map, std::string_view target_name);

void check_image_size(uint64_t size);

}  // namespace devbin

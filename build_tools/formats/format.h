// The interface of an image format and of a container format. Vendors list theirs in VendorTools.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/formats/image.h"
#include "build_tools/formats/image_layout.h"

namespace devbin {

/// The target that a file's name or a container states for an image.
struct ImageLabel {
  Target target;
  /// The name follows devbin's convention, so the content must be for exactly that target. Any
  /// other label only promises code that runs on its processor.
  bool exact = false;
};

/// Nothing if `text` is not the name of a target.
std::optional<ImageLabel> parse_label(const TargetMap& map, std::string_view text);
/// From a name that image_file_name() returns, or one of the form `NAME.TARGET.EXTENSION`.
std::optional<ImageLabel> label_of_file_name(const TargetMap& map, std::string_view file_name);

struct ImageSource {
  const TargetMap& map;
  std::string_view bytes;
  std::optional<ImageLabel> label;
  bool target_only = false;  ///< The reader may stop once it knows the target.
};

/// Only the first four fields are required.
struct ImageFormat {
  std::string_view name;                       ///< As in Target::format.
  std::string_view description;                ///< For messages, with its article.
  bool (*recognizes)(std::string_view bytes);  ///< The first few KiB of an image are enough.
  /// Calls set_target(), and fills in the facts. Throws kBadInput.
  void (*read)(const ImageSource& source, DeviceImage& image);
  bool needs_label = false;  ///< The content does not show the target.
  /// Far faster than read(). Only for formats that programs embed outside any container.
  std::vector<std::string> (*kernel_names)(std::string_view bytes) = nullptr;
  /// For a format that ordinary programs and libraries have too: whether this file is an image.
  bool (*has_kernels)(std::string_view bytes) = nullptr;
  /// Removes padding that is not part of the image.
  std::string_view (*trim)(std::string_view bytes) = nullptr;
  /// Whether two images with different bytes are the same code.
  bool (*is_equivalent)(std::string_view first, std::string_view second) = nullptr;
  /// For a format with machine code, which packs then store as columns. read() accepted the bytes.
  ImageLayout (*layout)(std::string_view bytes, const Target& target) = nullptr;
  /// An attribute that the loader needs and the bytes do not show, and its values between spaces.
  std::string_view required_attribute;
  std::string_view attribute_values;
};

std::span<const ImageFormat* const> image_formats();
/// These return null if no format fits. The second finds the formats that have has_kernels().
const ImageFormat* find_device_format(std::string_view bytes);
const ImageFormat* find_host_format(std::string_view bytes);

/// Fills in the target, the rule and, unless `source.target_only` is set, the other facts.
void read_image(const ImageSource& source, DeviceImage& image);
/// For readers: sets the target that the content names, and that target's rule.
void set_target(const TargetMap& map, std::string_view target_name, DeviceImage& image);
void check_image_size(uint64_t size);

/// One entry of a container. It points into the container's bytes.
struct Member {
  std::string name;        ///< For messages: "entry 3", "gemm.o".
  std::string_view bytes;  ///< As stored. For a shared stream, only its share.
  /// The target that the container states. For a compressed member, it implies an image.
  std::string label;
  std::string other_code;  ///< Set if it is known not to be an image: "LTO IR".
  /// Set if the container says that it is for another vendor or runtime. Content that devbin
  /// does not recognize is then skipped under this name, and is not an error.
  std::string foreign_code;
  std::string_view header;  ///< Its record in the container, where that has more than a name.

  // Only for a compressed member:
  uint64_t decompressed_size = 0;
  std::function<SharedBytes()> decompress;
};

struct Container {
  uint64_t size = 0;
  std::vector<Member> members;
};

struct ContainerFormat {
  std::string_view description;  ///< For messages, with its article.
  std::string_view magic;
  /// `bytes` begins with the container, and may continue after it. Throws kBadInput.
  Container (*open)(std::string_view bytes);
  /// The sections of a host file that contain nothing but such containers, if there are any.
  std::string_view section;
  std::string_view relocatable_section;
  /// For a format that can store each member in a section whose name begins with `magic`. Returns
  /// nothing for a member that is host code.
  std::optional<Member> (*describe_section)(std::string_view name) = nullptr;
  /// A container of the same kind, with only those members of open() for which `kept` is true.
  std::string (*subset)(std::string_view bytes, const std::vector<bool>& kept) = nullptr;
};

/// The vendors' formats and LLVM's offload binary. Each contains the images of one module.
std::span<const ContainerFormat* const> container_formats();
const ContainerFormat* find_container_format(std::string_view bytes);
extern const ContainerFormat kOffloadBinaryFormat;
/// An `ar` archive, whose members are files of any kind.
extern const ContainerFormat kArchiveFormat;

/// Member::foreign_code for a target triple.
std::string foreign_code_for_triple(std::string_view triple);

/// This much of a compressed member is enough to identify it.
inline constexpr uint64_t kMemberHeadSize = 4096;
/// Rejects a large member that does not begin like a known format, before it is decompressed.
void reject_bomb(uint64_t decompressed_size, const std::function<std::string()>& read_head);

inline constexpr std::string_view kLfsPointerMagic = "version https://git-lfs";

/// The name of the intermediate code in `bytes` ("LLVM bitcode"); empty if there is none.
std::string_view intermediate_code_name(std::string_view bytes);

/// Throws kBadInput with what `bytes` are, if that is known, and the fix.
[[noreturn]] void fail_unrecognized(std::string_view bytes);

}  // namespace devbin

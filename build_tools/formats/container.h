// What each vendor's container gives the scan. A new kind is a file, and a row in container.cc.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/formats/bytes.h"

namespace devbin {

/// One thing in a container. It points into the container's bytes.
struct Member {
  std::string name;        ///< For messages: "entry 3", "gemm.o".
  std::string_view bytes;  ///< As stored. Of what is compressed together, just its share.
  /// The target that the container states. For a compressed member, a promise that it is an image.
  std::string label;
  std::string other_code;  ///< Set where it is known not to be an image: "LTO IR".
  /// Set where the container says that it is for another vendor or runtime. Content that devbin
  /// does not recognize is then skipped under this name, and is not an error.
  std::string foreign_code;

  // Only for a compressed member:
  uint64_t decompressed_size = 0;
  std::function<SharedBytes()> expand;
};

struct Container {
  uint64_t size = 0;
  std::vector<Member> members;
};

struct ContainerFormat {
  std::string_view name;  ///< With its article.
  std::string_view magic;
  /// `bytes` begins with the container, and may go on after it. Throws kBadInput.
  Container (*open)(std::string_view bytes);
};

// Each holds the images of one module.
extern const ContainerFormat kCompressedBundleFormat;
extern const ContainerFormat kFatbinFormat;
extern const ContainerFormat kOffloadBinaryFormat;
extern const ContainerFormat kOffloadBundleFormat;
std::span<const ContainerFormat* const> container_formats();
const ContainerFormat* find_container_format(std::string_view bytes);

/// An `ar` archive, whose members are files of any kind.
extern const ContainerFormat kArchiveFormat;

/// The target in an offload bundle's entry ID; empty where it names none.
std::string_view target_in_bundle_id(std::string_view id);

/// Member::foreign_code for a target triple, and for an offload bundle's entry ID.
std::string foreign_code_for_triple(std::string_view triple);
std::string foreign_code_for_bundle_id(std::string_view id);

/// So much of a compressed member is enough to tell what it is.
inline constexpr uint64_t kMemberHeadSize = 4096;
/// Rejects, before it is expanded, a large member that does not begin like anything that we read.
void reject_bomb(uint64_t decompressed_size, const std::function<std::string()>& read_head);

/// Rejects a huge expansion of next to nothing, whatever it begins like.
void reject_extreme_ratio(uint64_t stored_size, uint64_t decompressed_size);

SharedBytes share_bytes(std::string bytes);

}  // namespace devbin

// Finds the images in any file: an image, a pack, a vendor's container, or a host executable,
// library, object or archive that holds these.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "build_tools/formats/bytes.h"
#include "build_tools/formats/image.h"

namespace devbin {

struct FoundImage {
  std::string module;  ///< From a pack; else made from the file's name and the container's place.
  std::string variant;
  /// Tells apart the packs and containers of one file, as two packs may have a module of one name.
  uint64_t container = 0;
  /// What is known without expanding the image. read_info() has the last word on both.
  Target target;
  Rule rule;
  Attributes attributes;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  std::string side_file;
  /// Only in a pack, where equal images lie at one offset of the pack or of a side file.
  std::optional<uint64_t> stored_offset;
  bool for_linker = false;  ///< Relocatable device code, which the program's own link completes.
  bool in_linked_file = false;   ///< In an executable or shared library, so that link is over.
  bool has_module_name = false;  ///< Users load it by `module`: it is from a pack or a directory.
  /// Both expand the image only when called, stay usable after the scan, and may be called from any
  /// thread. They throw kBadInput, naming the file, or kNoMatch where a side file is missing.
  std::function<SharedBytes()> read_bytes;
  /// For an image from a pack, the rule is the pack's own, exclusions included.
  std::function<ImageInfo()> read_info;

  /// "gemm" or "gemm@tile64", as the command line spells it.
  std::string qualified_module() const {
    return variant.empty() ? module : concat(module, '@', variant);
  }
};

using VisitImage = std::function<void(FoundImage)>;

/// Calls `visit` for each image, in file order, but with a host file's loose images last. Those of
/// a module and variant are neighbours. Notes any code that is not an image. Throws kBadInput,
/// naming the file.
void scan_file(const TargetMap& map, const std::filesystem::path& file, const VisitImage& visit);

/// The same, for bytes that stand for `file`.
void scan_bytes(const TargetMap& map, const SharedBytes& bytes, const std::filesystem::path& file,
                const VisitImage& visit);

}  // namespace devbin

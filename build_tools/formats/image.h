// One device binary: its key, the facts about it, its bytes and its origin.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "build_tools/formats/bytes.h"
#include "runtime/pack/kernel_table.h"
#include "targets/target_map.h"

namespace devbin {

using Attributes = std::vector<std::pair<std::string, std::string>>;

struct KernelResources {
  uint32_t registers = 0;  ///< For each thread: on AMD, the vector registers.
  uint32_t shared_bytes = 0;
  uint32_t scratch_bytes = 0;
};

struct ImageKernel {
  KernelInfo info;
  std::optional<KernelResources> resources;  ///< Only a GPU's machine code has them.
  uint64_t text_size = 0;                    ///< The bytes of its definition, if the image is text.
};

struct ImageOrigin {
  std::string file;
  /// Distinguishes the packs and containers of one file, as two packs may share a module name.
  uint64_t container = 0;
  std::string side_file;
  /// Only in a pack, where equal payloads are stored once in the pack or in a side file.
  std::optional<PayloadChecksum> payload_checksum;
  bool for_linker = false;  ///< Relocatable device code, which the program's own link completes.
  bool in_linked_file = false;   ///< In an executable or shared library, so that link is over.
  bool has_module_name = false;  ///< Users load it by name: it is from a pack or a directory.
  /// Only in a scan of several files: the file, zip member or directory that its module is from.
  std::string input;
};

/// A scan fills in only what it knows without decompressing the image. examine() reads the rest.
struct DeviceImage {
  std::string module;  ///< From a pack, or else from the file's name and the container's position.
  std::string variant;
  Target target;
  Rule rule;  ///< Once examined, it has the minimum driver that these bytes need.
  Attributes attributes;

  // Set by examine():
  std::vector<ImageKernel> kernels;     ///< Sorted by name.
  std::vector<VariableInfo> variables;  ///< Only those with a C++ name.
  std::string unloadable;   ///< Why no driver would load it, with the fix; usually empty.
  std::string unsupported;  ///< Why devbin rejects it although a driver would load it.
  bool needs_jit = false;   ///< The driver compiles it as it loads it.
  bool is_empty = false;    ///< It has no kernels and no variables.

  uint64_t size = 0;
  uint64_t stored_size = 0;
  /// Reads on each call, so that few images are in memory at a time. Safe from any thread, and
  /// after the scan. Throws kBadInput, naming the file, or kNoMatch if a side file is missing.
  std::function<SharedBytes()> read_bytes;
  std::function<void(DeviceImage&)> read_facts;  ///< For examine(), which clears it.
  ImageOrigin origin;

  /// Why it cannot go into a pack; empty if it can.
  const std::string& rejection() const { return unloadable.empty() ? unsupported : unloadable; }
};

/// "gemm" or "gemm@tile64", as the command line spells it.
inline std::string qualified_module(const DeviceImage& image) {
  return image.variant.empty() ? image.module : image.module + '@' + image.variant;
}

/// Returns `image` with the facts from its bytes, which may also correct its target. Throws as
/// read_bytes() does.
DeviceImage examine(DeviceImage image);
/// The same, except that a missing side file only makes the image unloadable.
DeviceImage examine_if_present(DeviceImage image);

/// A file with such a name must be an image, so that a damaged one is an error and not skipped.
bool is_named_as_image(const std::filesystem::path& file);

/// Reads a bare image. `file_name`, which may be empty, adds what the content cannot show. Throws
/// kBadInput, without the path, if the name contradicts the content or the image cannot be packed.
DeviceImage read_loadable_image(const TargetMap& map, std::string_view bytes,
                                std::string_view file_name);

}  // namespace devbin

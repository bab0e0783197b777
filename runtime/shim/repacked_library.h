// What `devbin shrink --repack` writes into a library, and the shim reads. The shim ships beside
// each library that it serves, so neither needs to read what another release wrote.
#pragma once

#include <cstdint>
#include <string_view>

namespace devbin {

/// The library imports "cudaLaunchKernel" as this prefix and that name, if the shim exports such a
/// symbol. Shims of two releases may meet in one process, so raise the number with any change to
/// this file or to the shim's exports.
#define DEVBIN_SHIM_PREFIX "devbin_shim1_"

/// Replaces the wrapper that a translation unit passes to __cudaRegisterFatBinary or
/// __hipRegisterFatBinary. A unit that keeps the vendor's magic number was left in the library.
struct RepackedWrapper {
  static constexpr uint16_t kMagic = 0xdb1e;
  enum Flag : uint8_t {
    /// Other libraries can name its kernels or variables, and their calls do not reach the shim.
    kRegisterAtLoad = 1,
  };

  uint16_t magic;
  uint8_t vendor_version;  ///< Of the vendor's wrapper: 2 after a CUDA device link, otherwise 1.
  uint8_t flags;
  uint32_t first_entry;  ///< The unit is the module of this entry in the table of contents.
  const char* pack;      ///< In the same library, and aligned to 64. Side files are beside it.
  void* vendor_data;     ///< The last field of the vendor's wrapper, unchanged.
};

/// An attribute of every image: what the vendor's container said about it. For a fatbin, the
/// entry's complete header in hexadecimal, without compression and with a payload size of 0. For an
/// offload bundle, the entry's ID.
inline constexpr std::string_view kEntryAttribute = "shim.entry";
/// An attribute of every image: the same for the unit's images that --keep dropped, between spaces.
inline constexpr std::string_view kDroppedAttribute = "shim.dropped";
/// An attribute of an image whose side file is in another package: the argument for `pip install`.
inline constexpr std::string_view kPackageAttribute = "shim.package";

}  // namespace devbin

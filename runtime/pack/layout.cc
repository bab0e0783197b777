#include "runtime/pack/layout.h"

#include <xxhash.h>

#include <cstddef>

// The same hash with the CPU's widest vectors, three times as fast. Only some builds of xxHash
// have it, and hashing is most of what devbin adds to the load of an uncompressed image.
extern "C" [[gnu::weak]] XXH128_hash_t XXH3_128bits_withSeed_dispatch(const void* input,
                                                                      size_t size,
                                                                      XXH64_hash_t seed);

namespace devbin {

uint64_t header_checksum(const PackHeader& header) {
  return XXH3_64bits(&header, offsetof(PackHeader, checksum));
}

uint32_t entry_checksum(uint64_t index, const PackEntry& entry, const EntryStrings& strings) {
  uint64_t hash = XXH3_64bits_withSeed(&entry, offsetof(PackEntry, checksum), index);
  for (const std::string_view text : strings) {
    hash = XXH3_64bits_withSeed(text.data(), text.size(), hash);
  }
  return static_cast<uint32_t>(hash);
}

uint32_t stream_checksum(std::string_view stored) {
  return static_cast<uint32_t>(XXH3_64bits(stored.data(), stored.size()));
}

PayloadChecksum payload_checksum(std::string_view image, std::string_view kernel_table) {
  const uint64_t seed = XXH3_64bits(kernel_table.data(), kernel_table.size());
  const auto hash_of = XXH3_128bits_withSeed_dispatch != nullptr ? XXH3_128bits_withSeed_dispatch
                                                                 : XXH3_128bits_withSeed;
  const XXH128_hash_t hash = hash_of(image.data(), image.size(), seed);
  return {hash.low64, hash.high64};
}

}  // namespace devbin

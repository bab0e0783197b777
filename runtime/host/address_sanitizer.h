// What the checks need from the process: AddressSanitizer's runtime, which must be loaded before
// any other library, and the place of an image's shared memory.
#pragma once

#include <span>
#include <string>

namespace devbin {

bool has_address_sanitizer();

/// Such as "at offset 32 of a buffer of 32 bytes"; empty if the bytes may be accessed.
std::string describe_bad_access(const char* address, size_t size);

/// " at k.cu:12", for an address that a call returns to; empty if that is not known.
std::string at_source_line(const void* code);

struct SharedMemory {
  std::span<char> all;  ///< The image's thread-local storage.
  char* dynamic;        ///< DEVBIN_HOST_SHARED_BYTES of those.
};

/// For the calling thread, and the image that has this dynamic shared memory.
SharedMemory find_shared_memory(void* dynamic);

}  // namespace devbin

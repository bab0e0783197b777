// A file that is mapped into memory, read-only; and a hint about the pages of a buffer.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace devbin {

class MappedFile {
 public:
  /// Throws kBadInput, with the path and the cause.
  explicit MappedFile(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// Maps the pages of a large buffer that is about to be filled, in one call and not one by one.
void prefault_pages(char* buffer, size_t size);

}  // namespace devbin

// A file that is mapped into memory, read-only.
#pragma once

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

}  // namespace devbin

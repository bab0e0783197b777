// Reads and writes zip files, such as Python wheels. What a zip file says is not trusted.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace devbin {

bool starts_with_zip(std::string_view bytes);

/// Throws kBadInput if a zip file of `stored_size` bytes would decompress to implausibly many.
void reject_zip_bomb(uint64_t stored_size, uint64_t decompressed_size);

struct ZipMember {
  std::string name;  ///< Relative, with no `..`. A directory's name ends with a slash.
  uint64_t size = 0;
  std::string_view stored;  ///< Its compressed bytes, in the zip file.
  uint32_t mode = 0;        ///< As in st_mode; 0 if the zip file does not record it.

  // For ZipReader and ZipWriter:
  uint32_t crc = 0;
  bool is_deflated = false;
  bool has_utf8_name = false;

  bool is_directory() const { return name.ends_with('/'); }
};

/// Safe from any thread. Throws kBadInput; the caller adds the name of the file or the member.
class ZipReader {
 public:
  /// Rejects bombs, and members that overlap, repeat, are encrypted or have unsafe names. `bytes`
  /// must outlive the reader. If they are a MappedFile's, say so, and their pages are released.
  explicit ZipReader(std::string_view bytes, bool is_mapped = false);

  /// In the order of the zip file's directory.
  const std::vector<ZipMember>& members() const { return members_; }

  /// Passes the content to `take` in pieces. The size and the CRC are checked after the last one.
  void stream(const ZipMember& member, const std::function<void(std::string_view)>& take) const;
  /// For small members; rejects one over 256 MiB.
  std::string read(const ZipMember& member) const;
  /// At most the first `size` bytes.
  std::string read_head(const ZipMember& member, uint64_t size) const;
  /// Writes the content to `path`, which appears only if the member is intact.
  void extract(const ZipMember& member, const fs::path& path) const;

 private:
  void stream_head(const ZipMember& member, uint64_t size,
                   const std::function<void(std::string_view)>& take) const;

  std::string_view mapped_;
  std::vector<ZipMember> members_;
};

/// The same calls give the same bytes: every member is dated 1980-01-01. Throws kSystem.
class ZipWriter {
 public:
  static constexpr uint32_t kFileMode = 0100644;

  explicit ZipWriter(const fs::path& path);

  /// Copies the compressed bytes, and does not check them.
  void copy(const ZipMember& member);
  void add(const std::string& name, std::string_view bytes, uint32_t mode = kFileMode);
  void add_file(const std::string& name, const fs::path& file, uint32_t mode = kFileMode);
  /// The file appears under its name.
  void commit();

 private:
  void begin_member(const ZipMember& member, bool is_raw);
  void write(std::string_view bytes);
  void check(int status) const;

  fs::path path_;
  OutputFile output_;
  std::unique_ptr<void, int (*)(void*)> zip_;
  uint64_t member_count_ = 0;
};

}  // namespace devbin

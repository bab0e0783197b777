// The files of one pack while they are written: none appears under its name before all are
// complete.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "build_tools/pack/pack_writer.h"
#include "runtime/pack/layout.h"
#include "support/files.h"

namespace devbin {

class PackFiles {
 public:
  /// Leaves room for the table of contents.
  PackFiles(const fs::path& pack, uint64_t toc_size, uint32_t format_version);

  /// Appends one payload to a side file, or to the pack if that name is empty. Returns its offset.
  uint64_t append(const std::string& side_file, bool aligned,
                  std::initializer_list<std::string_view> parts);

  uint64_t size(const std::string& side_file) { return file_named(side_file).size; }
  const fs::path& directory() const { return directory_; }
  const fs::path& temporary_path(const std::string& side_file) const;
  bool has_side_file(const std::string& name) const { return side_files_.contains(name); }

  void write_toc(std::string_view toc);
  void commit();

 private:
  struct File {
    explicit File(const fs::path& path) : output(path) {}
    void write(std::string_view bytes);

    OutputFile output;
    uint64_t size = 0;
  };

  File& file_named(const std::string& side_file);

  fs::path directory_;
  uint32_t format_version_;
  File pack_;
  std::map<std::string, File> side_files_;
};

/// Lays out the header, the entries and the string pool.
class TocWriter {
 public:
  /// Entries are added in their order in the pack.
  void add(const DeviceImage& image, std::string_view side_file);

  /// Known before any payload is, so that payloads can be written as they are made.
  uint64_t size() const;

  /// `payloads` has one record for each entry.
  std::string bytes(std::span<const PayloadRecord> payloads, const PackOptions& options,
                    uint64_t pack_size) const;

 private:
  struct Entry {
    PackEntry fields;
    EntryStrings strings;  ///< Into the keys of offsets_.
  };

  std::vector<Entry> entries_;
  std::string pool_;
  std::unordered_map<std::string, uint32_t> offsets_;
};

}  // namespace devbin

// Where the bytes of the images are: the report of `devbin inspect --by`.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "build_tools/formats/image.h"

namespace devbin {

struct SizeRow {
  std::string name;      ///< In parentheses for bytes that belong to no kernel or section.
  std::string cxx_name;  ///< Only for a kernel whose symbol is mangled.
  uint64_t images = 0;
  uint64_t size = 0;
  uint64_t stored_size = 0;
};

class SizeReport {
 public:
  enum class Key { kKernel, kSection, kModule };

  explicit SizeReport(Key key) : key_(key) {}

  /// The image's parts share `stored_size` in proportion, so the rows add up to the totals.
  void add(const DeviceImage& image, uint64_t stored_size);
  /// Largest first, by stored size.
  std::vector<SizeRow> rows() const;

 private:
  Key key_;
  std::map<std::string, SizeRow> rows_;
};

}  // namespace devbin

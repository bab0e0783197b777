// The rows of a map file, with the location of each field. This is the only code that knows TOML.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "support/version.h"

namespace devbin {

class MapRow {
 public:
  /// std::monostate represents a value of a type that no field accepts.
  using Value = std::variant<std::monostate, bool, uint32_t, std::string, std::vector<uint32_t>,
                             std::vector<std::string>>;
  struct Field {
    Value value;
    std::string location;  ///< "file:line"
  };

  std::string vendor;
  std::string name;
  std::string location;
  std::map<std::string, Field> fields;

  /// Each leaves `value` unchanged if the field is absent, and throws if it has the wrong type.
  void read(const std::string& key, bool& value);
  void read(const std::string& key, uint32_t& value);
  void read(const std::string& key, std::string& value);
  void read(const std::string& key, Version& value);
  void read(const std::string& key, std::vector<uint32_t>& value);
  void read(const std::string& key, std::vector<std::string>& value);
  /// Appends the selector names in the field to `groups`.
  void read_groups(const std::string& key, std::vector<std::string>& groups);

  /// Throws for a field that no read() asked for.
  void reject_unread_fields() const;
  /// Throws, at the line of the field `key` if there is one.
  [[noreturn]] void reject(const std::string& key, std::string_view cause) const;

 private:
  template <typename Kind>
  void read_as(const std::string& key, Kind& value, std::string_view expected);

  std::vector<std::string> read_keys_;
};

/// In the order of the file.
std::vector<MapRow> parse_map_file(std::string_view toml, std::string_view file_name);

}  // namespace devbin

#include "targets/map_file.h"

#include <toml++/toml.h>

#include <algorithm>

#include "support/error.h"

namespace devbin {
namespace {

constexpr int64_t kMapFormatVersion = 1;

std::string location_of(const toml::source_region& source, std::string_view file_name) {
  return concat(file_name, ':', source.begin.line);
}

template <typename Item>
MapRow::Value list_of(const toml::array& array) {
  std::vector<Item> items;
  for (const toml::node& node : array) {
    const std::optional<Item> item = node.value<Item>();
    if (!item) return {};
    items.push_back(*item);
  }
  return items;
}

MapRow::Value value_of(const toml::node& node) {
  if (node.is_boolean()) return *node.value<bool>();
  if (node.is_string()) return *node.value<std::string>();
  if (node.is_integer() && node.value<uint32_t>()) return *node.value<uint32_t>();
  if (const toml::array* array = node.as_array()) {
    return array->is_homogeneous<int64_t>() ? list_of<uint32_t>(*array)
                                            : list_of<std::string>(*array);
  }
  return {};
}

const toml::table& as_rows(const toml::key& key, const toml::node& node, std::string_view file) {
  if (!node.is_table()) {
    fail(Fault::kBadInput, location_of(key.source(), file), ": '", key.str(),
         "' is outside a row; put it under a heading such as [amdgpu.gfx1199]");
  }
  return *node.as_table();
}

toml::table parse_toml(std::string_view toml, std::string_view file_name) {
  try {
    return toml::parse(toml);
  } catch (const toml::parse_error& error) {
    fail(Fault::kBadInput, location_of(error.source(), file_name), ": ", error.description(),
         "; a map is TOML, saved as UTF-8");
  }
}

}  // namespace

template <typename Kind>
void MapRow::read_as(const std::string& key, Kind& value, std::string_view expected) {
  read_keys_.push_back(key);
  const auto field = fields.find(key);
  if (field == fields.end()) return;
  const Kind* typed = std::get_if<Kind>(&field->second.value);
  if (typed == nullptr) reject(key, concat("'", key, "' must be ", expected));
  value = *typed;
}

void MapRow::read(const std::string& key, bool& value) { read_as(key, value, "true or false"); }

void MapRow::read(const std::string& key, uint32_t& value) { read_as(key, value, "a number"); }

void MapRow::read(const std::string& key, std::string& value) {
  read_as(key, value, "a quoted string");
}

void MapRow::read(const std::string& key, Version& value) {
  constexpr std::string_view kExpected = "a version in quotes, such as \"12.8\"";
  std::string text = value.text();
  read_as(key, text, kExpected);
  const std::optional<Version> version = parse_version(text);
  if (!version) reject(key, concat("'", key, "' must be ", kExpected));
  value = *version;
}

void MapRow::read(const std::string& key, std::vector<uint32_t>& value) {
  read_as(key, value, "a list of numbers");
}

void MapRow::read(const std::string& key, std::vector<std::string>& value) {
  read_as(key, value, "a list of strings, such as [\"a\", \"b\"]");
}

void MapRow::read_groups(const std::string& key, std::vector<std::string>& groups) {
  const std::vector<std::string> reserved = {"host", "native"};
  std::vector<std::string> added;
  read(key, added);
  for (const std::string& group : added) {
    if (!is_spelled_with(lower_case(group), "+-_")) {
      reject(key, concat("'", group, "' cannot be a selector; use letters, digits, +, - and _"));
    }
    if (has_name(reserved, group)) {
      reject(key, concat("'", group, "' is a reserved selector; choose another name"));
    }
    if (!has_name(groups, group)) groups.push_back(group);
  }
}

void MapRow::reject_unread_fields() const {
  for (const auto& [key, field] : fields) {
    if (std::ranges::find(read_keys_, key) != read_keys_.end()) continue;
    reject(key, concat("unknown field '", key, "'", suggest_closest(key, read_keys_),
                       "; the fields are ", join(read_keys_, ", ")));
  }
}

void MapRow::reject(const std::string& key, std::string_view cause) const {
  const auto field = fields.find(key);
  fail(Fault::kBadInput, field != fields.end() ? field->second.location : location, ": ", name,
       ": ", cause);
}

std::vector<MapRow> parse_map_file(std::string_view toml, std::string_view file_name) {
  toml::table root = parse_toml(toml, file_name);
  if (const toml::node* version = root.get("format_version")) {
    if (version->value<int64_t>() != kMapFormatVersion) {
      fail(Fault::kBadInput, location_of(version->source(), file_name),
           ": this devbin reads maps of format_version ", kMapFormatVersion,
           " only; update devbin");
    }
    root.erase("format_version");
  }
  // toml++ sorts keys, but families expand in the order in which rows were written.
  std::multimap<uint32_t, MapRow> by_line;
  for (const auto& [vendor, rows] : root) {
    for (const auto& [name, fields] : as_rows(vendor, rows, file_name)) {
      MapRow row;
      row.vendor = vendor.str();
      row.name = name.str();
      row.location = location_of(name.source(), file_name);
      for (const auto& [key, value] : as_rows(name, fields, file_name)) {
        row.fields[std::string(key.str())] = {value_of(value),
                                              location_of(key.source(), file_name)};
      }
      by_line.emplace(name.source().begin.line, std::move(row));
    }
  }
  std::vector<MapRow> rows;
  for (auto& [line, row] : by_line) rows.push_back(std::move(row));
  return rows;
}

}  // namespace devbin

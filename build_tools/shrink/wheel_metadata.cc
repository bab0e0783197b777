#include "build_tools/shrink/wheel_metadata.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "support/error.h"

namespace devbin {
namespace {

std::string raise_manylinux_platform(std::string_view platform, Version glibc) {
  constexpr std::pair<std::string_view, std::string_view> kLegacyNames[] = {
      {"manylinux1_", "manylinux_2_5_"},
      {"manylinux2010_", "manylinux_2_12_"},
      {"manylinux2014_", "manylinux_2_17_"}};
  std::string modern(platform);
  for (const auto& [legacy, name] : kLegacyNames) {
    if (platform.starts_with(legacy)) modern.replace(0, legacy.size(), name);
  }
  const std::vector<std::string_view> parts = split(modern, "_");
  if (parts.size() < 4 || parts[0] != "manylinux" ||
      parse_version(concat(parts[1], '.', parts[2])) >= glibc) {
    return std::string(platform);
  }
  return concat("manylinux_", glibc.major, '_', glibc.minor, '_', parts[3].data());
}

std::optional<std::string> wheel_header_value(std::string_view line, std::string_view key) {
  if (lower_case(line.substr(0, key.size() + 1)) != lower_case(key) + ':') return std::nullopt;
  line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1).substr(key.size() + 1);
  return std::string(line.substr(std::min(line.find_first_not_of(" \t"), line.size())));
}

// With the alphabet for URLs, and no padding.
std::string wheel_base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string text;
  unsigned bits = 0;
  unsigned count = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<uint8_t>(byte);
    for (count += 8; count >= 6; count -= 6) text += kDigits[bits >> (count - 6) & 63];
  }
  if (count > 0) text += kDigits[bits << (6 - count) & 63];
  return text;
}

std::string csv_field(std::string_view text) {
  if (text.find_first_of(",\"\r\n") == text.npos) return std::string(text);
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

}  // namespace

std::string WheelFileName::text() const { return concat(name, '-', version, '-', tags, ".whl"); }

WheelFileName parse_wheel_file_name(std::string_view file_name) {
  constexpr std::string_view kExtension = ".whl";
  const std::vector<std::string_view> parts = split(file_name, "-");
  if (!file_name.ends_with(kExtension) || (parts.size() != 5 && parts.size() != 6)) {
    fail(Fault::kBadInput, "a wheel must be named NAME-VERSION-PYTHON-ABI-PLATFORM.whl; restore ",
         "its original name");
  }
  return {std::string(parts[0]), std::string(parts[1]),
          std::string(parts[2].data(), file_name.end() - kExtension.size())};
}

std::string normalize_python_name(std::string_view name, std::string_view separator) {
  std::vector<std::string> words;
  for (const std::string_view word : split(name, "-_.")) words.push_back(lower_case(word));
  return join(words, separator);
}

std::string raise_manylinux_tags(std::string_view tags, Version glibc) {
  if (glibc == Version{}) return std::string(tags);
  const size_t start = tags.rfind('-') + 1;
  std::vector<std::string> platforms;
  for (const std::string_view platform : split(tags.substr(start), ".")) {
    if (platform.starts_with("musllinux")) {
      fail(Fault::kUnsupported, "it is for ", platform, ", but the added libraries need glibc ",
           glibc.text(), "; use --keep without --repack, or a devbin that was built with musl");
    }
    const std::string raised = raise_manylinux_platform(platform, glibc);
    if (!has_name(platforms, raised)) platforms.push_back(raised);
  }
  return concat(tags.substr(0, start), join(platforms, "."));
}

WheelHeaders::WheelHeaders(std::string_view text) {
  while (!text.empty() && !text.starts_with('\n') && !text.starts_with("\r\n")) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (lines_.empty() && line.ends_with("\r\n")) line_end_ = "\r\n";
    lines_.push_back(concat(line, line.ends_with('\n') ? "" : line_end_));
    text.remove_prefix(line.size());
  }
  description_ = text;
}

std::vector<std::string> WheelHeaders::values(std::string_view key) const {
  std::vector<std::string> found;
  for (const std::string& line : lines_) {
    if (auto value = wheel_header_value(line, key)) found.push_back(std::move(*value));
  }
  return found;
}

std::string WheelHeaders::value(std::string_view key) const {
  const std::vector<std::string> found = values(key);
  if (found.empty() || found[0].empty()) {
    fail(Fault::kBadInput, "its metadata has no '", key, "'; build the wheel again");
  }
  return found[0];
}

void WheelHeaders::add(std::string_view key, std::string_view value) {
  if (!has_name(values(key), value)) lines_.push_back(concat(key, ": ", value, line_end_));
}

void WheelHeaders::set(std::string_view key, std::span<const std::string> values) {
  const auto has_key = [&](const std::string& line) {
    return wheel_header_value(line, key).has_value();
  };
  auto position = std::ranges::find_if(lines_, has_key) - lines_.begin();
  std::erase_if(lines_, has_key);
  for (const std::string& value : values) {
    lines_.insert(lines_.begin() + position++, concat(key, ": ", value, line_end_));
  }
}

std::string WheelHeaders::text() const { return join(lines_, "") + description_; }

std::string wheel_record_line(std::string_view name, std::string_view sha256, uint64_t size) {
  if (sha256.empty()) return concat(csv_field(name), ",,\n");
  return concat(csv_field(name), ",sha256=", wheel_base64(sha256), ',', size, '\n');
}

}  // namespace devbin

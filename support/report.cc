#include "support/report.h"

#include <algorithm>
#include <cstdio>

namespace devbin {
namespace {

void write_line(std::FILE* stream, std::string_view prefix, std::string_view message) {
  const std::string line = concat(prefix, escape_control_characters(message), '\n');
  std::fwrite(line.data(), 1, line.size(), stream);
}

}  // namespace

void report_note(std::string_view message) { write_line(stderr, "devbin: note: ", message); }

void report_warning(std::string_view message) { write_line(stderr, "devbin: warning: ", message); }

void report_error(std::string_view message) { write_line(stderr, "devbin: error: ", message); }

void print_line(std::string_view line) { write_line(stdout, "", line); }

std::string escape_control_characters(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\n\t"), text.size());
    escaped += concat(printable(text.substr(0, end)), text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return escaped;
}

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const auto byte = [text](size_t i) { return i < text.size() ? uint8_t(text[i]) : uint8_t{0}; };
  // Terminals also obey U+0080 to U+009F.
  const auto starts_c1 = [&](size_t i) { return byte(i) == 0xc2 && (byte(i + 1) & 0xe0) == 0x80; };
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    if (byte(i) < 0x20 || byte(i) == 0x7f || starts_c1(i) || (i > 0 && starts_c1(i - 1))) {
      shown += concat("\\x", kDigits[byte(i) / 16], kDigits[byte(i) % 16]);
    } else {
      shown += text[i];
    }
  }
  return shown;
}

}  // namespace devbin

#include "build_tools/formats/printable.h"

namespace devbin {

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

#include "build_tools/formats/other_formats.h"

#include <utility>

#include "support/error.h"

namespace devbin {

std::string_view intermediate_code_name(std::string_view bytes) {
  if (bytes.starts_with("BC\xc0\xde") || bytes.starts_with("\xde\xc0\x17\x0b")) {
    return "LLVM bitcode";
  }
  return bytes.starts_with("\x03\x02\x23\x07") ? "SPIR-V" : "";
}

void fail_unrecognized(std::string_view bytes) {
  constexpr std::pair<std::string_view, std::string_view> kMistakes[] = {
      {kLfsPointerMagic, "it is a Git LFS pointer, not the file; run 'git lfs pull'"},
      {"\xff\xfe", "it is UTF-16 text; PTX must be saved as ASCII"},
      {"\xfe\xff", "it is UTF-16 text; PTX must be saved as ASCII"},
      {"!<thin>\n", "it is a thin archive, which only names its members; give those files instead"},
      {"KPAK", "it is a ROCm kpack archive; take its code objects out with ROCm's tools"},
      {"\177ELF", "it is truncated, or not 64-bit little-endian ELF; fetch or build it again"},
  };
  if (bytes.empty()) fail(Fault::kBadInput, "it is empty; fetch or build it again");
  for (const auto& [start, message] : kMistakes) {
    if (bytes.starts_with(start)) fail(Fault::kBadInput, message);
  }
  if (const std::string_view name = intermediate_code_name(bytes); !name.empty()) {
    fail(Fault::kBadInput, "it is ", name, ", which no driver loads; compile it first");
  }
  fail(Fault::kBadInput,
       "it is not a device image (a cubin, PTX, an AMD code object, an Ascend object or a host "
       "image); check the path, or build it again");
}

}  // namespace devbin

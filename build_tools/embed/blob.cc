#include "build_tools/embed/blob.h"

#include <fmt/core.h>
#include <algorithm>

#include "build_tools/formats/bytes.h"
#include "runtime/pack/layout.h"
#include "support/mapped_file.h"
#include "support/text.h"

namespace devbin {
namespace {

/// Code reaches ordinary data by 32-bit offsets, so all of a program's must be within 2 GiB. On
/// x86-64, linkers put large sections out of the way; several medium-sized blobs add up, too.
constexpr uint64_t kLargeBlobSize = uint64_t{256} << 20;
constexpr uint64_t kMaxOrdinaryBlobSize = (uint64_t{2} << 30) - (uint64_t{128} << 20);

/// An object without these notes would make the stack executable, and turn off the entire program's
/// branch protection.
constexpr std::string_view kAssemblyNotes = R"(
  .section .note.GNU-stack,"",%progbits
#if defined(__CET__)
#include <cet.h>
#elif defined(__ARM_FEATURE_BTI_DEFAULT) || defined(__ARM_FEATURE_PAC_DEFAULT)
  .section .note.gnu.property,"a",%note
  .balign 8
  .long 4, 16, 5
  .asciz "GNU"
  .long 0xc0000000, 4, 7, 0
#endif
)";

/// Releases each piece after `visit`, so that memory does not grow with the file.
template <typename Visit>
void for_each_file_piece(const fs::path& path, Visit visit) {
  constexpr size_t kPieceSize = 4 << 20;
  const MappedFile file(path);
  for (size_t offset = 0; offset < file.bytes().size(); offset += kPieceSize) {
    const std::string_view piece = file.bytes().substr(offset, kPieceSize);
    visit(piece);
    release_pages(piece);
  }
}

uint64_t blob_content_hash(const Blob& blob) {
  PayloadChecksum hash{};
  for (const BlobPart& part : blob.parts) {
    for_each_file_piece(part.file, [&hash](std::string_view piece) {
      hash = payload_checksum(piece, record_bytes(hash));  // Our fastest hash.
    });
  }
  return hash.low;
}

std::string blob_section_directive(const Blob& blob) {
  std::string ordinary =
      fmt::format("  .section {},\"a\",%progbits\n",
                  blob.section.empty() ? ".rodata." + blob.symbol : blob.section);
  if (blob.size <= kLargeBlobSize) return ordinary;
  constexpr std::string_view kRejection =
      "#error \"2 GiB of embedded data do not link on this machine: use devbin pack "
      "--side-files\"\n";
  return fmt::format(
      "#if defined(__x86_64__)\n  .section {}.{},\"al\",%progbits\n#else\n{}#endif\n",
      kLargeSectionPrefix, blob.symbol, blob.size > kMaxOrdinaryBlobSize ? kRejection : ordinary);
}

}  // namespace

Blob lay_out_blob(std::string symbol, std::string section, std::span<const fs::path> files) {
  Blob blob{std::move(symbol), std::move(section)};
  for (const fs::path& file : files) {
    const uint64_t size = MappedFile(file).bytes().size();
    const uint64_t offset = pack_aligned(blob.size);
    blob.parts.push_back({file, offset, size});
    blob.size = offset + size + 1;
  }
  return blob;
}

std::string blob_assembly(const Blob& blob, bool relative_paths) {
  std::string text = concat(kGeneratedBanner, '\n', blob_section_directive(blob));
  text += fmt::format(R"(  .globl {0}
  .hidden {0}
  .type {0},%object
  .size {0},{1}
  .balign {2}
{0}:
/* Compiler caches see this text, and not the files that it names. */
.Lcontent_{3:016x}:
)",
                      blob.symbol, blob.size, kPackAlignment, blob_content_hash(blob));
  for (const BlobPart& part : blob.parts) {
    if (part.size > 0) {
      const fs::path file = relative_paths ? part.file : fs::absolute(part.file);
      text += fmt::format("  .incbin {},0,{}\n", string_literal(file.string()), part.size);
    }
    text += fmt::format("  .byte 0\n  .balign {}\n", kPackAlignment);
  }
  return concat(text, kAssemblyNotes);
}

void write_blob_array(const Blob& blob, OutputFile& source) {
  if (!blob.section.empty()) {
    source.write(fmt::format("#if defined(__ELF__)\n__attribute__((section({})))\n#endif\n",
                             string_literal(blob.section)));
  }
  source.write(fmt::format(R"(#if defined(__GNUC__)
__attribute__((aligned({0})))
#elif defined(__cplusplus)
alignas({0})
#else
_Alignas({0})
#endif
static const unsigned char {1}[] = {{
)",
                           kPackAlignment, blob.symbol));
  constexpr uint64_t kBytesInLine = 32;
  uint64_t written = 0;
  const auto write_bytes = [&](std::string_view bytes) {
    std::string text;
    for (const unsigned char byte : bytes) {
      text.append(std::to_string(byte)).append(++written % kBytesInLine == 0 ? ",\n" : ",");
    }
    source.write(text);
  };
  for (const BlobPart& part : blob.parts) {
    for_each_file_piece(part.file, write_bytes);
    write_bytes(std::string(pack_aligned(written + 1) - written, '\0'));
  }
  source.write("};\n");
}

namespace {

bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

}  // namespace

bool is_c_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') &&
         std::ranges::all_of(text, is_identifier_character);
}

std::string string_literal(std::string_view text) {
  // Three octal digits end an escape, whatever follows. Escaping '?' rules out trigraphs.
  std::string literal = "\"";
  for (const char c : text) {
    if (is_identifier_character(c) || std::string_view(" +-./").find(c) != std::string_view::npos) {
      literal += c;
    } else {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return literal + '"';
}

}  // namespace devbin

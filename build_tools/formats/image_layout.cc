#include "build_tools/formats/image_layout.h"

#include <algorithm>

namespace devbin {
namespace {

uint32_t standard_record_size(const ElfSection& section) {
  switch (section.header.sh_type) {
    case SHT_SYMTAB:
    case SHT_DYNSYM:
      return sizeof(Elf64_Sym);
    case SHT_RELA:
      return sizeof(Elf64_Rela);
    case SHT_REL:
      return sizeof(Elf64_Rel);
    default:
      return 0;
  }
}

}  // namespace

ImageLayout elf_layout(const ElfFile& elf, InstructionSet instructions,
                       uint32_t (*record_size)(const ElfSection&)) {
  ImageLayout layout{.instructions = instructions};
  layout.tables.push_back(
      {{elf.header().e_shoff, elf.sections().size() * sizeof(Elf64_Shdr)}, sizeof(Elf64_Shdr)});
  uint64_t code_start = UINT64_MAX;
  uint64_t code_end = 0;
  for (const ElfSection& section : elf.sections()) {
    const Elf64_Shdr& header = section.header;
    if (header.sh_size == 0) continue;
    if (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_EXECINSTR) != 0) {
      code_start = std::min(code_start, header.sh_offset);
      code_end = std::max(code_end, header.sh_offset + header.sh_size);
    }
    uint32_t size = standard_record_size(section);
    if (size == 0 && record_size != nullptr) size = record_size(section);
    if (size != 0) layout.tables.push_back({{header.sh_offset, header.sh_size}, size});
  }
  if (code_start < code_end) layout.code = {code_start, code_end - code_start};
  return layout;
}

}  // namespace devbin

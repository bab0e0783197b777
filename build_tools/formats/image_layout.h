// Where an image keeps its machine code and its tables, for the column codec. A layout is only a
// guess: a wrong one makes a pack larger, and never changes an image.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "build_tools/formats/elf_file.h"

namespace devbin {

struct Instruction {
  /// Equal for instructions whose other bytes have the same meanings. The low 8 bits are a
  /// modifier, which the encoder ignores if there are too many opcodes.
  uint32_t opcode = 0;
  uint32_t size = 0;  ///< 4, 8, 12 or 16.
};

struct InstructionSet {
  /// Decodes the first of 16 bytes, which are padded with zeros at the end of the code.
  Instruction (*decode)(std::span<const uint32_t, 4> words) = nullptr;
  /// Masks of an instruction's bytes. The bytes of one mask have similar values, and are compressed
  /// together. The bytes in no mask come last.
  std::span<const uint16_t> byte_classes;
};

struct ImageRange {
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct ImageTable {
  ImageRange range;
  uint32_t record_size = 0;
};

struct ImageLayout {
  ImageRange code;
  InstructionSet instructions;
  std::vector<ImageTable> tables;
};

/// The executable sections, the section headers, and the standard symbol and relocation tables.
/// `record_size` may add a vendor's own tables; it returns 0 for any other section.
ImageLayout elf_layout(const ElfFile& elf, InstructionSet instructions,
                       uint32_t (*record_size)(const ElfSection&) = nullptr);

}  // namespace devbin

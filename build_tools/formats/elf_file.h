// Reads 64-bit little-endian ELF in place. Device images and host files share it.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace devbin {

/// e_machine, if `bytes` begins with the header of a file that ElfFile reads.
std::optional<uint16_t> elf_machine(std::string_view bytes);

struct ElfSection {
  std::string_view name;
  Elf64_Shdr header;
};

struct ElfSymbol {
  std::string_view name;
  Elf64_Sym entry;

  unsigned type() const { return ELF64_ST_TYPE(entry.st_info); }
  bool defined() const { return entry.st_shndx != SHN_UNDEF; }
};

struct ElfNote {
  std::string_view owner;
  uint32_t type = 0;
  std::string_view data;
};

/// Every function checks what it reads, and throws kBadInput for a truncated or damaged file.
class ElfFile {
 public:
  /// `bytes` may continue after the file.
  explicit ElfFile(std::string_view bytes);

  const Elf64_Ehdr& header() const { return header_; }
  /// Where the last table, section or segment ends.
  uint64_t size() const { return size_; }

  const std::vector<ElfSection>& sections() const { return sections_; }
  const ElfSection* find_section(std::string_view name) const;
  const ElfSection* find_section(uint32_t type) const;
  /// False for a section that only reserves memory.
  static bool has_contents(const ElfSection& section);
  std::string_view contents(const ElfSection& section) const;
  std::string_view contents(const ElfSymbol& symbol) const;

  /// The symbols of SHT_SYMTAB or SHT_DYNSYM, by index; empty if there is no such table.
  std::vector<ElfSymbol> symbols(uint32_t table_type) const;
  std::vector<ElfNote> notes(const ElfSection& section) const;

 private:
  std::string_view cover(uint64_t offset, uint64_t size, std::string_view what);
  void read_sections();
  const ElfSection& section_at(uint64_t index) const;

  std::string_view bytes_;
  Elf64_Ehdr header_;
  uint64_t size_ = sizeof(Elf64_Ehdr);
  std::vector<ElfSection> sections_;
};

}  // namespace devbin

// An executable or a shared library as the dynamic linker sees it: addresses, pointers and imports.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "build_tools/formats/elf_file.h"

namespace devbin {

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - start; }
  bool contains(uint64_t address) const { return start <= address && address < end; }
  bool overlaps(AddressRange other) const { return start < other.end && other.start < end; }
};

inline AddressRange addresses_of(const Elf64_Shdr& section) {
  return {section.sh_addr, section.sh_addr + section.sh_size};
}

/// A word in the file's data that holds an address of the file.
struct DataPointer {
  uint64_t address = 0;
  uint64_t target = 0;
  /// The file offset of its Elf64_Rela. Without one, the word itself holds the target.
  std::optional<uint64_t> relocation;
};

/// Every function checks what it reads, and throws kBadInput.
class LinkedFile {
 public:
  /// Also throws for an object file, and for a machine other than x86-64 and AArch64.
  explicit LinkedFile(std::string_view bytes);

  std::string_view bytes() const { return bytes_; }
  const ElfFile& elf() const { return elf_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  const std::vector<ElfSymbol>& dynamic_symbols() const { return dynamic_symbols_; }
  /// Without the DT_NULL entries that end it.
  std::vector<Elf64_Dyn> dynamic_entries() const;
  bool is_position_independent() const { return elf_.header().e_type == ET_DYN; }
  uint32_t relative_relocation_type() const;

  /// The file's bytes from `address` to the end of its segment; empty if none is loaded there.
  std::string_view loaded_at(uint64_t address) const;
  uint64_t offset_of(std::string_view part) const { return part.data() - bytes_.data(); }

  /// The pointers for whose target `wanted` is true. A file at a fixed address has no relocations
  /// for them, so every aligned word with such a value counts, except in `skipped` sections.
  std::vector<DataPointer> pointers(const std::function<bool(uint64_t)>& wanted,
                                    const std::vector<const ElfSection*>& skipped = {}) const;
  /// The addresses of the GOT entries for an imported function.
  std::vector<uint64_t> import_slots(std::string_view name) const;

 private:
  void for_each_relocation(const std::function<void(const Elf64_Rela&, uint64_t)>& visit) const;
  void for_each_packed_relocation(const std::function<void(uint64_t)>& visit) const;

  std::string_view bytes_;
  ElfFile elf_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<ElfSymbol> dynamic_symbols_;
};

}  // namespace devbin

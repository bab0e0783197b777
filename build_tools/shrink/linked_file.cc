#include "build_tools/shrink/linked_file.h"

#include <algorithm>

#include "build_tools/formats/bytes.h"

namespace devbin {
namespace {

constexpr uint32_t kPackedRelocationsType = 19;  // SHT_RELR, which older <elf.h> lacks.
constexpr uint64_t kAddressLimit = uint64_t{1} << 47;

bool fits_address_space(uint64_t address, uint64_t size) {
  return address < kAddressLimit && size < kAddressLimit;
}

void check_loaded_segment(const Elf64_Phdr& segment, uint64_t previous_end) {
  constexpr uint64_t kMaxAlignment = 1 << 30;
  if (!fits_address_space(segment.p_vaddr, segment.p_memsz) || segment.p_filesz > segment.p_memsz ||
      segment.p_vaddr < previous_end || segment.p_align > kMaxAlignment ||
      (segment.p_align != 0 && !std::has_single_bit(segment.p_align))) {
    fail_damaged("its segments overlap, or are out of range");
  }
}

}  // namespace

LinkedFile::LinkedFile(std::string_view bytes) : bytes_(bytes), elf_(bytes) {
  const Elf64_Ehdr& header = elf_.header();
  if (header.e_type != ET_DYN && header.e_type != ET_EXEC) {
    fail(Fault::kBadInput, "it is not linked; pass the executable or the shared library");
  }
  if (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64) {
    fail(Fault::kBadInput, "it is not for x86-64 or AArch64, the machines that devbin rewrites");
  }
  uint64_t end = 0;
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const Elf64_Phdr& segment = segments_.emplace_back(
        load_at<Elf64_Phdr>(bytes, header.e_phoff + i * sizeof(Elf64_Phdr), "a program header"));
    if (segment.p_type != PT_LOAD) continue;
    check_loaded_segment(segment, end);
    end = segment.p_vaddr + segment.p_memsz;
  }
  // Edits are found through the sections and take effect through the segments.
  for (const ElfSection& section : elf_.sections()) {
    const std::string_view contents = elf_.contents(section);
    if ((section.header.sh_flags & SHF_ALLOC) == 0 || contents.empty()) continue;
    const std::string_view loaded = loaded_at(section.header.sh_addr);
    if (loaded.data() != contents.data() || loaded.size() < contents.size()) {
      fail_damaged("its section ", section.name, " is not where its segments say");
    }
  }
  dynamic_symbols_ = elf_.symbols(SHT_DYNSYM);
}

std::vector<Elf64_Dyn> LinkedFile::dynamic_entries() const {
  std::vector<Elf64_Dyn> entries;
  const ElfSection* section = elf_.find_section(SHT_DYNAMIC);
  if (section == nullptr) return entries;
  const std::string_view table = elf_.contents(*section);
  for (size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Dyn)) {
    const auto entry = load_at<Elf64_Dyn>(table, offset, "the dynamic section");
    if (entry.d_tag == DT_NULL) break;
    entries.push_back(entry);
  }
  return entries;
}

uint32_t LinkedFile::relative_relocation_type() const {
  return elf_.header().e_machine == EM_X86_64 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE;
}

std::string_view LinkedFile::loaded_at(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      return bytes_.substr(segment.p_offset, segment.p_filesz).substr(address - segment.p_vaddr);
    }
  }
  return {};
}

void LinkedFile::for_each_relocation(
    const std::function<void(const Elf64_Rela&, uint64_t)>& visit) const {
  for (const ElfSection& section : elf_.sections()) {
    if (section.header.sh_type != SHT_RELA || (section.header.sh_flags & SHF_ALLOC) == 0) continue;
    const std::string_view table = elf_.contents(section);
    for (size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Rela)) {
      visit(load_at<Elf64_Rela>(table, offset, "a relocation"), section.header.sh_offset + offset);
    }
  }
}

// An even entry is an address. An odd one is a bitmap of the 63 words that follow the last.
void LinkedFile::for_each_packed_relocation(const std::function<void(uint64_t)>& visit) const {
  const ElfSection* section = elf_.find_section(kPackedRelocationsType);
  if (section == nullptr) return;
  const std::string_view table = elf_.contents(*section);
  uint64_t next = 0;
  for (size_t offset = 0; offset < table.size(); offset += 8) {
    const auto entry = load_at<uint64_t>(table, offset, "a relocation");
    if (entry % 2 == 0) {
      visit(entry);
      next = entry + 8;
      continue;
    }
    for (int bit = 1; bit < 64; ++bit, next += 8) {
      if (((entry >> bit) & 1) != 0) visit(next);
    }
  }
}

std::vector<DataPointer> LinkedFile::pointers(const std::function<bool(uint64_t)>& wanted,
                                              const std::vector<const ElfSection*>& skipped) const {
  std::vector<DataPointer> found;
  for_each_relocation([&](const Elf64_Rela& relocation, uint64_t offset) {
    uint64_t target = relocation.r_addend;
    if (ELF64_R_TYPE(relocation.r_info) != relative_relocation_type()) {
      const uint64_t index = ELF64_R_SYM(relocation.r_info);
      if (index >= dynamic_symbols_.size()) return;
      const ElfSymbol& symbol = dynamic_symbols_[index];
      if (!symbol.defined() || symbol.type() == STT_TLS) return;
      target += symbol.entry.st_value;
    }
    if (wanted(target)) found.push_back({relocation.r_offset, target, offset});
  });
  const auto add_word = [&](uint64_t address, std::string_view bytes) {
    const auto target = load_at<uint64_t>(bytes, 0, "a pointer");
    if (wanted(target)) found.push_back({address, target});
  };
  for_each_packed_relocation([&](uint64_t address) { add_word(address, loaded_at(address)); });
  if (is_position_independent()) return found;

  for (const ElfSection& section : elf_.sections()) {
    const Elf64_Shdr& header = section.header;
    if (header.sh_type != SHT_PROGBITS || std::ranges::count(skipped, &section) != 0 ||
        (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC) {
      continue;
    }
    const std::string_view data = elf_.contents(section);
    for (size_t offset = -header.sh_addr % 8; offset + 8 <= data.size(); offset += 8) {
      add_word(header.sh_addr + offset, data.substr(offset));
    }
  }
  return found;
}

std::vector<uint64_t> LinkedFile::import_slots(std::string_view name) const {
  std::vector<uint64_t> slots;
  for_each_relocation([&](const Elf64_Rela& relocation, uint64_t) {
    const uint64_t index = ELF64_R_SYM(relocation.r_info);
    if (index != 0 && index < dynamic_symbols_.size() && !dynamic_symbols_[index].defined() &&
        dynamic_symbols_[index].name == name) {
      slots.push_back(relocation.r_offset);
    }
  });
  return slots;
}

}  // namespace devbin

#include "build_tools/formats/elf_file.h"

#include <algorithm>
#include <cstddef>

#include "build_tools/formats/bytes.h"

namespace devbin {
namespace {

// Names may share suffixes. Without a limit, a small file could contain terabytes of names.
class ElfNames {
 public:
  explicit ElfNames(std::string_view table) : table_(table), allowance_(64 * table.size()) {}

  std::string_view at(uint32_t offset) {
    constexpr uint64_t kOrdinaryLength = 256;
    const size_t end = table_.find('\0', offset);
    if (end == std::string_view::npos) fail_damaged("a name is outside its string table");
    allowance_ += kOrdinaryLength;
    if (end - offset > allowance_) fail_damaged("its names overlap too much");
    allowance_ -= end - offset;
    return table_.substr(offset, end - offset);
  }

 private:
  std::string_view table_;
  uint64_t allowance_;
};

// An unlinked cubin puts its variables in processor-specific section types, which act like
// SHT_NOBITS.
bool has_file_contents(const Elf64_Shdr& section) {
  const bool own_variables = section.sh_type >= SHT_LOPROC && (section.sh_flags & SHF_WRITE) != 0;
  return section.sh_size != 0 && section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS &&
         !own_variables;
}

}  // namespace

std::optional<uint16_t> elf_machine(std::string_view bytes) {
  constexpr size_t kOffset = offsetof(Elf64_Ehdr, e_machine);
  if (!bytes.starts_with(ELFMAG "\2\1") || bytes.size() < kOffset + 2) return std::nullopt;
  return load_at<uint16_t>(bytes, kOffset, "the ELF header");
}

ElfFile::ElfFile(std::string_view bytes)
    : bytes_(bytes), header_(load_at<Elf64_Ehdr>(bytes, 0, "the ELF header")) {
  if (header_.e_shoff != 0) read_sections();
  if (header_.e_phnum == 0) return;
  const std::string_view table =
      cover(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "the program header table");
  for (size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Phdr)) {
    const auto segment = load_at<Elf64_Phdr>(table, offset, "a program header");
    if (segment.p_filesz != 0) cover(segment.p_offset, segment.p_filesz, "a segment");
  }
}

std::string_view ElfFile::cover(uint64_t offset, uint64_t size, std::string_view what) {
  const std::string_view range = slice(bytes_, offset, size, what);
  size_ = std::max(size_, offset + size);
  return range;
}

void ElfFile::read_sections() {
  // Numbers too large for the ELF header are kept in the first section header.
  const auto first = load_at<Elf64_Shdr>(bytes_, header_.e_shoff, "the section table");
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : uint32_t(first.sh_size);
  const uint32_t names_index =
      header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;

  const std::string_view table = cover(header_.e_shoff, count * sizeof first, "the section table");
  sections_.reserve(count);
  uint64_t total = 0;
  for (size_t offset = 0; offset < table.size(); offset += sizeof first) {
    const auto section = load_at<Elf64_Shdr>(table, offset, "a section header");
    if (has_file_contents(section)) {
      total += cover(section.sh_offset, section.sh_size, "a section").size();
    }
    sections_.push_back({.header = section});
  }
  // A cubin may cover some bytes with two sections, but not more.
  if (total > 2 * size_) fail_damaged("its sections overlap");

  if (names_index == SHN_UNDEF) return;
  ElfNames names(contents(section_at(names_index)));
  for (ElfSection& section : sections_) section.name = names.at(section.header.sh_name);
}

const ElfSection& ElfFile::section_at(uint64_t index) const {
  if (index >= sections_.size())
    fail_damaged("it refers to section ", index, ", which does not exist");
  return sections_[index];
}

const ElfSection* ElfFile::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found != sections_.end() ? &*found : nullptr;
}

const ElfSection* ElfFile::find_section(uint32_t type) const {
  const auto found = std::ranges::find_if(
      sections_, [type](const ElfSection& section) { return section.header.sh_type == type; });
  return found != sections_.end() ? &*found : nullptr;
}

bool ElfFile::has_contents(const ElfSection& section) { return has_file_contents(section.header); }

std::string_view ElfFile::contents(const ElfSection& section) const {
  if (section.header.sh_type == SHT_NOBITS || section.header.sh_size == 0) return {};
  return slice(bytes_, section.header.sh_offset, section.header.sh_size, "a section");
}

std::string_view ElfFile::contents(const ElfSymbol& symbol) const {
  const ElfSection& section = section_at(symbol.entry.st_shndx);
  return slice(contents(section), symbol.entry.st_value - section.header.sh_addr,
               symbol.entry.st_size, "a symbol");
}

std::vector<ElfSymbol> ElfFile::symbols(uint32_t table_type) const {
  std::vector<ElfSymbol> symbols;
  const ElfSection* section = find_section(table_type);
  if (section == nullptr) return symbols;
  const std::string_view table = contents(*section);
  ElfNames names(contents(section_at(section->header.sh_link)));
  for (size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Sym)) {
    const auto entry = load_at<Elf64_Sym>(table, offset, "a symbol");
    symbols.push_back({names.at(entry.st_name), entry});
  }
  return symbols;
}

std::vector<ElfNote> ElfFile::notes(const ElfSection& section) const {
  constexpr uint64_t kAlignment = 4;
  std::vector<ElfNote> notes;
  const std::string_view table = contents(section);
  for (uint64_t offset = 0; offset < table.size();) {
    const auto note = load_at<Elf64_Nhdr>(table, offset, "a note");
    offset += sizeof note;
    const std::string_view owner = slice(table, offset, note.n_namesz, "a note");
    offset += padded_to(note.n_namesz, kAlignment);
    notes.push_back({owner.substr(0, owner.find('\0')), note.n_type,
                     slice(table, offset, note.n_descsz, "a note")});
    offset += padded_to(note.n_descsz, kAlignment);
  }
  return notes;
}

}  // namespace devbin

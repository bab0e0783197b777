#include "build_tools/shrink/elf_editor.h"

#include <algorithm>
#include <cstddef>

#include "build_tools/formats/bytes.h"

namespace devbin {
namespace {

constexpr uint64_t kAddedAlignment = 64;
// Linux starts no program whose program headers take more than one page, which is 73 of them.
constexpr size_t kMaxSegments = 64;
// One for read-only additions, and one for the dynamic section.
constexpr size_t kMaxAddedSegments = 2;

template <typename Value>
std::string bytes_of_value(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Value>
std::string bytes_of_table(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

AddressRange addresses_of_segment(const Elf64_Phdr& segment) {
  return {segment.p_vaddr, segment.p_vaddr + segment.p_filesz};
}

void skip_segment_bytes(Elf64_Phdr& segment, uint64_t count) {
  segment.p_offset += count;
  segment.p_vaddr += count;
  segment.p_paddr += count;
  segment.p_filesz -= count;
  segment.p_memsz -= count;
}

bool is_loaded_from_file(const Elf64_Shdr& section) {
  return (section.sh_flags & SHF_ALLOC) != 0 && section.sh_type != SHT_NOBITS &&
         section.sh_size != 0;
}

// Whether only program headers and the dynamic section refer to it.
bool is_movable_table(const ElfSection& section) {
  constexpr uint32_t kTypes[] = {SHT_NOTE,   SHT_HASH,       SHT_GNU_HASH,    SHT_DYNSYM,
                                 SHT_STRTAB, SHT_GNU_versym, SHT_GNU_verneed, SHT_GNU_verdef};
  return section.name == ".interp" || std::ranges::count(kTypes, section.header.sh_type) != 0;
}

bool points_at_movable_table(const Elf64_Dyn& entry) {
  constexpr int64_t kTags[] = {DT_HASH,   DT_GNU_HASH, DT_SYMTAB, DT_STRTAB,
                               DT_VERSYM, DT_VERNEED,  DT_VERDEF};
  return std::ranges::count(kTags, entry.d_tag) != 0;
}

const ElfSection& required_section(const LinkedFile& file, uint32_t type) {
  const ElfSection* section = file.elf().find_section(type);
  if (section == nullptr || !is_loaded_from_file(section->header)) {
    fail_damaged("it has no section for a table that the dynamic linker needs");
  }
  return *section;
}

const ElfSection& dynamic_string_section(const LinkedFile& file) {
  // LinkedFile has read the symbols, so the link is valid.
  const ElfSection& strings =
      file.elf().sections()[required_section(file, SHT_DYNSYM).header.sh_link];
  if (!is_loaded_from_file(strings.header)) fail_damaged("its symbols' names are not loaded");
  return strings;
}

}  // namespace

ElfEditor::ElfEditor(const LinkedFile& file)
    : file_(file), segments_(file.segments()), dynamic_(file.dynamic_entries()) {
  const Elf64_Ehdr& header = file.elf().header();
  if (header.e_shnum == 0 || header.e_shnum >= SHN_LORESERVE - kMaxSegments ||
      header.e_shstrndx == SHN_UNDEF || header.e_shstrndx >= header.e_shnum) {
    fail(Fault::kBadInput, "it has no section names, or too many sections; link it again");
  }
  if (file.bytes().find_first_not_of('\0', file.elf().size()) != std::string_view::npos) {
    fail(Fault::kBadInput, "it has data after its ELF content, which a program may find by its ",
         "offset; shrink the file before that data is appended");
  }
  for (const ElfSection& section : file.elf().sections()) sections_.push_back(section.header);
  section_names_ = file.elf().contents(file.elf().sections()[header.e_shstrndx]);

  // The section table is written anew, so it is dropped if it comes last.
  input_end_ = header.e_phoff + segments_.size() * sizeof(Elf64_Phdr);
  uint64_t memory_end = 0;
  for (const ElfSection& section : file.elf().sections()) {
    const uint64_t size = file.elf().contents(section).size();
    if (size != 0) input_end_ = std::max(input_end_, section.header.sh_offset + size);
  }
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_filesz != 0)
      input_end_ = std::max(input_end_, segment.p_offset + segment.p_filesz);
    page_size_ = std::max(page_size_, segment.p_align);
    memory_end = segment.p_vaddr + segment.p_memsz;
  }
  // A segment's address and offset are equal modulo the page size. Cuts remove whole pages.
  first_new_address_ = next_address_ = padded_to(memory_end, page_size_) + input_end_ % page_size_;
}

size_t ElfEditor::index_of(const ElfSection& section) const {
  return &section - file_.elf().sections().data();
}

void ElfEditor::patch(uint64_t offset, std::string bytes) { patches_[offset] = std::move(bytes); }

void ElfEditor::overwrite(uint64_t address, std::string bytes) {
  if (bytes.empty()) return;
  const std::string_view old = slice(file_.loaded_at(address), 0, bytes.size(), "a changed value");
  patch(file_.offset_of(old), std::move(bytes));
}

void ElfEditor::set_pointer(const DataPointer& pointer, uint64_t target) {
  overwrite(pointer.address, bytes_of_value(target));
  if (!pointer.relocation) return;
  patch(*pointer.relocation,
        bytes_of_value(Elf64_Rela{pointer.address, file_.relative_relocation_type(),
                                  static_cast<int64_t>(target)}));
}

void ElfEditor::move_symbols(AddressRange from, AddressRange to) {
  moved_symbols_[from.end] = {from, to};
}

void ElfEditor::release(const ElfSection& section, AddressRange range) {
  if (range.size() == 0) return;
  const uint64_t offset = file_.offset_of(file_.loaded_at(range.start));
  zeroed_[offset] = offset + range.size();
  holes_.push_back({index_of(section), range});
}

std::string_view ElfEditor::keep(std::string bytes) {
  return kept_bytes_.emplace_back(std::move(bytes));
}

uint64_t ElfEditor::add_bytes(std::string_view bytes) {
  const uint64_t address = padded_to(next_address_, kAddedAlignment);
  additions_.push_back({address, bytes});
  next_address_ = address + bytes.size();
  return address;
}

uint64_t ElfEditor::add_section(std::string_view name, std::string_view bytes) {
  const uint64_t address = add_bytes(bytes);
  sections_.push_back({.sh_name = static_cast<uint32_t>(section_names_.size()),
                       .sh_type = SHT_PROGBITS,
                       .sh_flags = SHF_ALLOC,
                       .sh_addr = address,
                       .sh_offset = input_end_ + address - first_new_address_,
                       .sh_size = bytes.size(),
                       .sh_addralign = kAddedAlignment});
  section_names_ += concat(name, '\0');
  return address;
}

void ElfEditor::move_section(size_t index, std::string bytes) {
  Elf64_Shdr& section = sections_[index];
  section.sh_size = bytes.size();
  section.sh_addr = add_bytes(keep(std::move(bytes)));
  section.sh_offset = input_end_ + section.sh_addr - first_new_address_;
}

uint32_t ElfEditor::add_dynamic_string(std::string_view text) {
  if (dynamic_strings_.empty()) {
    dynamic_strings_ = file_.elf().contents(dynamic_string_section(file_));
  }
  const auto offset = static_cast<uint32_t>(dynamic_strings_.size());
  dynamic_strings_ += concat(text, '\0');
  return offset;
}

void ElfEditor::rename_import(size_t symbol_index, std::string_view name) {
  patch(required_section(file_, SHT_DYNSYM).header.sh_offset + symbol_index * sizeof(Elf64_Sym),
        bytes_of_value(add_dynamic_string(name)));
  if (const ElfSection* versions = file_.elf().find_section(SHT_GNU_versym)) {
    overwrite(versions->header.sh_addr + symbol_index * sizeof(Elf64_Versym),
              bytes_of_value(Elf64_Versym{VER_NDX_GLOBAL}));
  }
}

void ElfEditor::need_sibling_library(std::string_view name) {
  constexpr std::string_view kOrigin = "$ORIGIN";
  dynamic_.insert(dynamic_.begin(), {DT_NEEDED, {add_dynamic_string(name)}});
  auto path = std::ranges::find(dynamic_, DT_RUNPATH, &Elf64_Dyn::d_tag);
  if (path == dynamic_.end()) path = std::ranges::find(dynamic_, DT_RPATH, &Elf64_Dyn::d_tag);
  if (path == dynamic_.end()) {
    // A DT_RUNPATH would stop the search in the DT_RPATH of the program that loads this file.
    dynamic_.push_back({DT_RPATH, {add_dynamic_string(kOrigin)}});
    return;
  }
  if (path->d_un.d_val >= dynamic_strings_.size()) fail_damaged("its run path is out of range");
  const std::string old = dynamic_strings_.c_str() + path->d_un.d_val;
  if (std::ranges::count(split(old, ":"), kOrigin) != 0) return;
  path->d_un.d_val = add_dynamic_string(concat(old, old.empty() ? "" : ":", kOrigin));
}

void ElfEditor::move_dynamic_strings() {
  if (dynamic_strings_.empty()) return;
  const ElfSection& old = dynamic_string_section(file_);
  const size_t index = index_of(old);
  move_section(index, std::move(dynamic_strings_));
  release(old, addresses_of(old.header));
  for (Elf64_Dyn& entry : dynamic_) {
    if (entry.d_tag == DT_STRTAB) entry.d_un.d_ptr = sections_[index].sh_addr;
    if (entry.d_tag == DT_STRSZ) entry.d_un.d_val = sections_[index].sh_size;
  }
}

// Ends the segment before the hole, and begins another after it.
bool ElfEditor::cut_hole(const Hole& hole, uint64_t size) {
  const auto overlaps = [&](const Elf64_Phdr& segment) {
    return addresses_of_segment(segment).overlaps(hole.range);
  };
  if (std::ranges::count_if(segments_, overlaps) != 1) return false;
  const auto first = std::ranges::find_if(segments_, overlaps);
  if (first->p_type != PT_LOAD || first->p_vaddr == hole.range.start) return false;

  // GNU strip expects a segment to begin with a section.
  uint64_t start = first->p_vaddr + first->p_filesz;
  for (const Elf64_Shdr& section : sections_) {
    if (is_loaded_from_file(section) && addresses_of(section).end > hole.range.end) {
      start = std::min(start, std::max(section.sh_addr, hole.range.end));
    }
  }
  Elf64_Phdr second = *first;
  skip_segment_bytes(second, start - first->p_vaddr);
  first->p_filesz = first->p_memsz = hole.range.start - first->p_vaddr;
  cuts_.push_back({first->p_offset + first->p_filesz, size});
  if (second.p_memsz != 0) segments_.insert(first + 1, second);
  return true;
}

void ElfEditor::cut_holes() {
  // The largest holes get the program headers that there are.
  std::ranges::stable_sort(holes_, std::greater(), [](auto& hole) { return hole.range.size(); });
  std::vector<Hole> cut;
  for (const Hole& hole : holes_) {
    const uint64_t size = hole.range.size() / page_size_ * page_size_;
    const bool ends_section = addresses_of(sections_[hole.section]).end == hole.range.end;
    const bool has_room = segments_.size() + kMaxAddedSegments < kMaxSegments;
    if ((size != 0 && has_room && cut_hole(hole, size)) || ends_section) cut.push_back(hole);
  }
  std::ranges::sort(cuts_, {}, &Cut::offset);

  // What follows a hole becomes another section of the same name.
  std::ranges::sort(cut, std::greater(), [](auto& hole) { return hole.range.start; });
  for (const Hole& hole : cut) {
    Elf64_Shdr rest = sections_[hole.section];
    if (!addresses_of(rest).overlaps(hole.range)) continue;  // The section has moved.
    sections_[hole.section].sh_size = hole.range.start - rest.sh_addr;
    const uint64_t skipped = hole.range.end - rest.sh_addr;
    rest.sh_addr += skipped;
    rest.sh_offset += skipped;
    rest.sh_size -= skipped;
    rest.sh_addralign = std::min(rest.sh_addralign, rest.sh_addr & -rest.sh_addr);
    if (rest.sh_size != 0) sections_.push_back(rest);
  }
}

// The sections in the `room` bytes after the program headers, with those that share their segments.
AddressRange ElfEditor::tables_in_the_way(uint64_t room) const {
  const uint64_t start =
      file_.elf().header().e_phoff + file_.segments().size() * sizeof(Elf64_Phdr);
  const auto holds_headers = [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && segment.p_offset < start &&
           start + room <= segment.p_offset + segment.p_filesz;
  };
  const auto loaded = std::ranges::find_if(segments_, holds_headers);
  if (loaded == segments_.end()) {
    fail(Fault::kBadInput, "its program headers have no room to grow; shrink the file as the ",
         "linker wrote it");
  }
  const uint64_t address = loaded->p_vaddr + start - loaded->p_offset;
  AddressRange tables{address, address + room};
  bool is_free = true;
  for (uint64_t end = 0; end != tables.end;) {
    end = tables.end;
    for (size_t i = 0; i < file_.elf().sections().size(); ++i) {
      const ElfSection& section = file_.elf().sections()[i];
      if (!is_loaded_from_file(sections_[i]) || !addresses_of(sections_[i]).overlaps(tables))
        continue;
      if (!is_movable_table(section) || sections_[i].sh_addr < address) {
        fail(Fault::kBadInput, "its section ", section.name, " leaves the program headers no ",
             "room to grow; link it with the linker's default script");
      }
      is_free = false;
      tables.end = std::max(tables.end, addresses_of(sections_[i]).end);
    }
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_NOTE && addresses_of_segment(segment).overlaps(tables)) {
        tables.end = std::max(tables.end, addresses_of_segment(segment).end);
      }
    }
  }
  return is_free ? AddressRange{} : tables;
}

void ElfEditor::move_tables(AddressRange tables) {
  const uint64_t offset =
      file_.offset_of(slice(file_.loaded_at(tables.start), 0, tables.size(), "its first sections"));
  const uint64_t padding = tables.start % kAddedAlignment;
  std::string bytes(padding, '\0');
  copy_input(offset, offset + tables.size(), [&](std::string_view part) { bytes += part; });
  const uint64_t address = add_bytes(keep(std::move(bytes))) + padding;
  patches_.erase(patches_.lower_bound(offset), patches_.lower_bound(offset + tables.size()));
  zeroed_.erase(zeroed_.lower_bound(offset), zeroed_.lower_bound(offset + tables.size()));
  zeroed_[offset] = offset + tables.size();

  const auto move = [&](uint64_t& moved_address, uint64_t& moved_offset) {
    moved_address += address - tables.start;
    moved_offset = input_end_ + moved_address - first_new_address_;
  };
  for (Elf64_Shdr& section : sections_) {
    if (is_loaded_from_file(section) && tables.contains(section.sh_addr)) {
      move(section.sh_addr, section.sh_offset);
    }
  }
  for (Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD || !addresses_of_segment(segment).overlaps(tables)) continue;
    move(segment.p_vaddr, segment.p_offset);
    segment.p_paddr = segment.p_vaddr;
  }
  for (Elf64_Dyn& entry : dynamic_) {
    if (points_at_movable_table(entry) && tables.contains(entry.d_un.d_ptr)) {
      entry.d_un.d_ptr += address - tables.start;
    }
  }
}

void ElfEditor::make_room_for_program_headers(size_t count) {
  const size_t old_count = file_.segments().size();
  if (count == old_count && additions_.empty()) return;
  const AddressRange tables = tables_in_the_way((count + 1 - old_count) * sizeof(Elf64_Phdr));
  if (tables.size() != 0) move_tables(tables);
}

void ElfEditor::update_symbols() {
  for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
    const ElfSection* table = file_.elf().find_section(type);
    if (table == nullptr) continue;
    const std::string_view entries = file_.elf().contents(*table);
    for (size_t offset = 0; offset < entries.size(); offset += sizeof(Elf64_Sym)) {
      const auto symbol = load_at<Elf64_Sym>(entries, offset, "a symbol");
      const auto moved = moved_symbols_.upper_bound(symbol.st_value);
      if (moved == moved_symbols_.end() || symbol.st_shndx >= file_.elf().sections().size())
        continue;
      const auto [from, to] = moved->second;
      if (!from.contains(symbol.st_value) ||
          !addresses_of(file_.elf().sections()[symbol.st_shndx].header).contains(symbol.st_value)) {
        continue;
      }
      const uint64_t size =
          symbol.st_size >= from.size() ? to.size() : std::min(symbol.st_size, to.size());
      patch(table->header.sh_offset + offset + offsetof(Elf64_Sym, st_value),
            bytes_of_value(to.start) + bytes_of_value(size));
    }
  }
}

// Covers the additions from `start` on.
void ElfEditor::add_segment(uint64_t start, uint32_t flags) {
  const auto last_load =
      std::ranges::find(segments_.rbegin(), segments_.rend(), PT_LOAD, &Elf64_Phdr::p_type);
  const uint64_t size = next_address_ - start;
  segments_.insert(last_load.base(), {PT_LOAD, flags, input_end_ + start - first_new_address_,
                                      start, start, size, size, page_size_});
}

void ElfEditor::place_dynamic_section() {
  if (dynamic_.empty()) return;
  const size_t index = index_of(required_section(file_, SHT_DYNAMIC));
  std::string bytes = bytes_of_table(dynamic_) + bytes_of_value(Elf64_Dyn{});
  if (bytes.size() <= sections_[index].sh_size) {
    return patch(sections_[index].sh_offset, std::move(bytes));
  }
  // The dynamic linker writes to it, so it needs a page of its own.
  next_address_ = padded_to(next_address_, page_size_);
  move_section(index, std::move(bytes));
  const Elf64_Shdr& moved = sections_[index];
  add_segment(moved.sh_addr, PF_R | PF_W);
  for (Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_DYNAMIC) continue;
    segment.p_offset = moved.sh_offset;
    segment.p_vaddr = segment.p_paddr = moved.sh_addr;
    segment.p_filesz = segment.p_memsz = moved.sh_size;
  }
}

// patchelf makes segments for the same tables that move again here. GNU strip corrupts a segment
// that does not begin with a section.
void ElfEditor::trim_vacated_segments() {
  const auto first_section = [](const Elf64_Phdr& segment, const auto& sections) {
    uint64_t first = UINT64_MAX;
    for (const Elf64_Shdr& section : sections) {
      if ((section.sh_flags & SHF_ALLOC) != 0 &&
          section.sh_addr - segment.p_vaddr < segment.p_memsz) {
        first = std::min(first, section.sh_addr);
      }
    }
    return first;
  };
  std::vector<Elf64_Shdr> old_sections;
  for (const ElfSection& section : file_.elf().sections()) old_sections.push_back(section.header);
  for (Elf64_Phdr& segment : segments_) {
    const bool holds_headers = file_.elf().header().e_phoff - segment.p_offset < segment.p_filesz;
    const auto old = std::ranges::find_if(file_.segments(), [&](const Elf64_Phdr& one) {
      return one.p_type == PT_LOAD && segment.p_vaddr - one.p_vaddr < one.p_memsz;
    });
    if (segment.p_type != PT_LOAD || holds_headers || old == file_.segments().end()) continue;
    const uint64_t first = first_section(segment, sections_);
    if (first <= first_section(*old, old_sections)) continue;
    if (first == UINT64_MAX) {
      segment.p_memsz = 0;
      continue;
    }
    skip_segment_bytes(segment, std::min(first - segment.p_vaddr, segment.p_filesz));
  }
  std::erase_if(segments_, [](auto& one) { return one.p_type == PT_LOAD && one.p_memsz == 0; });
}

uint64_t ElfEditor::output_offset(uint64_t input_offset) const {
  uint64_t offset = input_offset;
  for (const Cut& cut : cuts_) {
    if (cut.offset < input_offset) offset -= std::min(cut.size, input_offset - cut.offset);
  }
  return offset;
}

// A patch takes precedence over a zeroed range.
void ElfEditor::copy_input(uint64_t start, uint64_t end,
                           const std::function<void(std::string_view)>& write) const {
  constexpr uint64_t kChunkSize = 1 << 20;
  for (; start < end; start += kChunkSize) {
    std::string chunk(file_.bytes().substr(start, std::min(kChunkSize, end - start)));
    const auto overlap = [&](uint64_t first, uint64_t last) {
      return AddressRange{std::clamp(first, start, start + chunk.size()),
                          std::clamp(last, start, start + chunk.size())};
    };
    for (const auto& [first, last] : zeroed_) {
      const AddressRange range = overlap(first, last);
      chunk.replace(range.start - start, range.size(), range.size(), '\0');
    }
    for (const auto& [first, bytes] : patches_) {
      const AddressRange range = overlap(first, first + bytes.size());
      if (range.size() == 0) continue;
      chunk.replace(range.start - start, range.size(), bytes, range.start - first, range.size());
    }
    write(chunk);
  }
}

void ElfEditor::write(OutputFile& output) {
  update_symbols();
  move_dynamic_strings();
  cut_holes();
  const bool moves_dynamic = dynamic_.size() > file_.dynamic_entries().size();
  make_room_for_program_headers(segments_.size() + (moves_dynamic ? 1 : 0));
  if (!additions_.empty()) {
    // A moved table may have padding before it, and GNU strip expects a section first.
    uint64_t start = next_address_;
    for (const Elf64_Shdr& section : sections_) {
      if (is_loaded_from_file(section) && section.sh_addr >= first_new_address_) {
        start = std::min(start, section.sh_addr);
      }
    }
    add_segment(start, PF_R);
  }
  place_dynamic_section();
  trim_vacated_segments();

  Elf64_Ehdr header = file_.elf().header();
  uint64_t end = input_end_ + next_address_ - first_new_address_;
  Elf64_Shdr& names = sections_[header.e_shstrndx];
  if (names.sh_size == section_names_.size()) {
    section_names_.clear();
  } else {
    names.sh_offset = end;
    names.sh_size = section_names_.size();
  }
  for (Elf64_Shdr& section : sections_) section.sh_offset = output_offset(section.sh_offset);
  for (Elf64_Phdr& segment : segments_) {
    segment.p_offset = output_offset(segment.p_offset);
    if (segment.p_type != PT_PHDR) continue;
    segment.p_filesz = segment.p_memsz = segments_.size() * sizeof segment;
  }
  patch(header.e_phoff, bytes_of_table(segments_));
  end = output_offset(end);
  header.e_phoff = output_offset(header.e_phoff);
  header.e_phnum = static_cast<uint16_t>(segments_.size());
  header.e_shoff = padded_to(end + section_names_.size(), alignof(Elf64_Shdr));
  header.e_shnum = static_cast<uint16_t>(sections_.size());
  patch(0, bytes_of_value(header));

  uint64_t position = 0;
  cuts_.push_back({input_end_, 0});
  for (const Cut& cut : cuts_) {
    copy_input(position, cut.offset, [&](std::string_view part) { output.write(part); });
    position = cut.offset + cut.size;
  }
  for (const Addition& addition : additions_) {
    output.seek(output_offset(input_end_ + addition.address - first_new_address_));
    output.write(addition.bytes);
  }
  output.seek(end);
  output.write(section_names_);
  output.seek(header.e_shoff);
  output.write(bytes_of_table(sections_));
}

}  // namespace devbin

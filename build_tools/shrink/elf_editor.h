// Writes a changed copy of a linked file. Code and data keep their addresses.
//
// ELF libraries and patchelf can grow a file, but cannot cut a range out of a segment. A cut splits
// the segment in two, which needs one more program header. GNU strip corrupts a file whose program
// headers have moved, so the table grows in place, and the tables behind it, which only headers
// refer to, move to a new segment at the end.
#pragma once

#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "build_tools/shrink/linked_file.h"
#include "support/files.h"

namespace devbin {

class ElfEditor {
 public:
  explicit ElfEditor(const LinkedFile& file);

  /// Changes the bytes at an address. Changes must not overlap.
  void overwrite(uint64_t address, std::string bytes);
  void set_pointer(const DataPointer& pointer, uint64_t target);
  /// Symbols in `from` then name the start of `to`, and are at most as large. Symbols that cover
  /// all of `from` cover all of `to`.
  void move_symbols(AddressRange from, AddressRange to);
  /// The range, which is within the section, becomes zeros. Its whole pages are cut from the file.
  void release(const ElfSection& section, AddressRange range);
  /// Adds one read-only section, and returns its address. `bytes` must outlive the editor.
  uint64_t add_section(std::string_view name, std::string_view bytes);

  /// The symbol loses its version.
  void rename_import(size_t symbol_index, std::string_view name);
  /// Makes the file need a library that is in its own directory.
  void need_sibling_library(std::string_view name);

  /// Call it once. Throws kBadInput if the file's layout leaves no room for the changes.
  void write(OutputFile& output);

 private:
  struct Hole {
    size_t section;
    AddressRange range;
  };
  /// A range of the input that is left out of the output.
  struct Cut {
    uint64_t offset;
    uint64_t size;
  };
  /// Bytes in a new segment.
  struct Addition {
    uint64_t address;
    std::string_view bytes;
  };

  size_t index_of(const ElfSection& section) const;
  uint32_t add_dynamic_string(std::string_view text);
  void patch(uint64_t offset, std::string bytes);
  std::string_view keep(std::string bytes);
  uint64_t add_bytes(std::string_view bytes);
  void move_section(size_t index, std::string bytes);

  void move_dynamic_strings();
  void cut_holes();
  bool cut_hole(const Hole& hole, uint64_t size);
  void make_room_for_program_headers(size_t count);
  AddressRange tables_in_the_way(uint64_t room) const;
  void move_tables(AddressRange tables);
  void update_symbols();
  void add_segment(uint64_t start, uint32_t flags);
  void place_dynamic_section();
  void trim_vacated_segments();
  uint64_t output_offset(uint64_t input_offset) const;
  void copy_input(uint64_t start, uint64_t end,
                  const std::function<void(std::string_view)>& write) const;

  const LinkedFile& file_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Dyn> dynamic_;
  std::string section_names_;
  std::string dynamic_strings_;  ///< Empty until one is added.
  uint64_t page_size_ = 4096;

  // Until write() ends, offsets are those of the input, with the additions after `input_end_`.
  std::map<uint64_t, std::string> patches_;
  std::map<uint64_t, uint64_t> zeroed_;  ///< From the start of a range to its end.
  std::map<uint64_t, std::pair<AddressRange, AddressRange>> moved_symbols_;
  std::vector<Hole> holes_;
  std::vector<Cut> cuts_;
  std::vector<Addition> additions_;
  std::list<std::string> kept_bytes_;
  uint64_t input_end_ = 0;
  uint64_t first_new_address_ = 0;
  uint64_t next_address_ = 0;
};

}  // namespace devbin

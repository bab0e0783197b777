// The encodings are from Intel's Software Developer's Manual, volume 2, and from the Arm
// Architecture Reference Manual.
#include "build_tools/shrink/code_references.h"

#include <algorithm>

#include "build_tools/formats/bytes.h"

namespace devbin {
namespace {

// A compiler may put a prologue, or the setup of later calls, between an argument and its call.
constexpr size_t kMaxBytesToCall = 96;
constexpr size_t kPltEntrySize = 24;

uint32_t word_at(std::string_view code, size_t offset) {
  uint32_t word = 0;
  std::memcpy(&word, code.data() + offset, sizeof word);
  return word;
}

// The address that the 32-bit displacement at `offset` gives, if it ends its instruction.
uint64_t x86_relative(std::string_view code, uint64_t address, size_t offset) {
  return address + offset + 4 + static_cast<int32_t>(word_at(code, offset));
}

// For the last opcode byte of an instruction that reads memory or takes an address, the size of the
// immediate after its displacement.
std::optional<uint32_t> x86_immediate_size(char opcode) {
  // lea, mov, movzx, movsx, cmp, add, xor, push and the vector moves.
  constexpr std::string_view kNone =
      "\x8d\x8a\x8b\xb6\xb7\xbe\xbf\x63\x38\x39\x3a\x3b\x03\x33\xff\x10\x28\x6e\x6f\x7e";
  if (kNone.find(opcode) != std::string_view::npos) return 0;
  if (opcode == '\x80' || opcode == '\x83' || opcode == '\xf6') return 1;  // cmp, test
  if (opcode == '\x81' || opcode == '\xf7') return 4;
  return std::nullopt;
}

template <typename Visit>
void scan_x86(std::string_view code, uint64_t address, bool has_absolute, const Visit& visit) {
  for (size_t offset = 2; offset + 4 <= code.size(); ++offset) {
    if (has_absolute) visit(address + offset + 4, word_at(code, offset));
    if ((code[offset - 1] & 0xc7) != 0x05) continue;  // Not relative to the instruction pointer.
    if (const std::optional<uint32_t> size = x86_immediate_size(code[offset - 2])) {
      visit(address + offset + 4 + *size, x86_relative(code, address, offset) + *size);
    }
  }
}

// The GOT entry that a PLT entry jumps through, or 0.
uint64_t x86_plt_slot(const LinkedFile& file, uint64_t address) {
  const std::string_view entry = file.loaded_at(address).substr(0, kPltEntrySize);
  const size_t jump = entry.find("\xff\x25");
  if (jump == std::string_view::npos || jump + 6 > entry.size()) return 0;
  return x86_relative(entry, address, jump + 2);
}

// Instructions are not decoded, so a byte only counts as a call if its destination is code.
uint64_t x86_next_call_slot(const LinkedFile& file, uint64_t address) {
  const std::string_view code = file.loaded_at(address).substr(0, kMaxBytesToCall);
  for (size_t offset = 0; offset + 6 <= code.size(); ++offset) {
    const bool is_direct = code[offset] == '\xe8';
    if (!is_direct && !code.substr(offset).starts_with("\xff\x15")) continue;
    const uint64_t target = x86_relative(code, address, offset + (is_direct ? 1 : 2));
    if (!file.loaded_at(target).empty()) return is_direct ? x86_plt_slot(file, target) : target;
  }
  return 0;
}

bool is_adrp(uint32_t instruction) { return (instruction & 0x9f000000) == 0x90000000; }

// What ADR adds to its address; ADRP adds as many pages.
int64_t adr_immediate(uint32_t instruction) {
  return (int64_t{static_cast<int32_t>(instruction << 8)} >> 13 << 2) | ((instruction >> 29) & 3);
}

uint64_t adrp_page(uint32_t instruction, uint64_t address) {
  return (address & ~uint64_t{0xfff}) + (adr_immediate(instruction) << 12);
}

// The offset that an ADD, a load or a store adds to the register that `adrp` wrote.
std::optional<uint32_t> offset_in_page(uint32_t adrp, uint32_t instruction) {
  if (((instruction >> 5) & 31) != (adrp & 31)) return std::nullopt;
  const uint32_t immediate = (instruction >> 10) & 0xfff;
  if ((instruction & 0xffc00000) == 0x91000000) return immediate;
  if ((instruction & 0x3b000000) != 0x39000000) return std::nullopt;
  const bool is_16_bytes = (instruction & 0x04800000) == 0x04800000;
  return immediate << (is_16_bytes ? 4 : instruction >> 30);
}

template <typename Visit>
void scan_aarch64(std::string_view code, uint64_t address, std::span<const uint64_t> targets,
                  const Visit& visit) {
  constexpr size_t kMaxBytesToUse = 1024;
  for (size_t offset = 0; offset + 4 <= code.size(); offset += 4) {
    const uint32_t instruction = word_at(code, offset);
    if ((instruction & 0x9f000000) == 0x10000000) {
      visit(address + offset + 4, address + offset + adr_immediate(instruction));
    }
    if (!is_adrp(instruction)) continue;
    const uint64_t page = adrp_page(instruction, address + offset);
    const auto first = std::ranges::lower_bound(targets, page);
    if (first == targets.end() || *first - page > 0xfff) continue;
    const size_t end = std::min(code.size(), offset + kMaxBytesToUse);
    for (size_t use = offset + 4; use + 4 <= end; use += 4) {
      const uint32_t user = word_at(code, use);
      const std::optional<uint32_t> low = offset_in_page(instruction, user);
      if (low) visit(address + use + 4, page + *low);
      const bool writes_integer = is_adrp(user) || (low && (user & 0x04000000) == 0);
      if (writes_integer && (user & 31) == (instruction & 31)) break;
    }
  }
}

uint64_t aarch64_plt_slot(const LinkedFile& file, uint64_t address) {
  const std::string_view entry = file.loaded_at(address).substr(0, kPltEntrySize);
  for (size_t offset = 0; offset + 8 <= entry.size(); offset += 4) {
    const uint32_t adrp = word_at(entry, offset);
    if (!is_adrp(adrp)) continue;
    const std::optional<uint32_t> low = offset_in_page(adrp, word_at(entry, offset + 4));
    return low ? adrp_page(adrp, address + offset) + *low : 0;
  }
  return 0;
}

uint64_t aarch64_next_call_slot(const LinkedFile& file, uint64_t address) {
  const std::string_view code = file.loaded_at(address).substr(0, kMaxBytesToCall);
  for (size_t offset = 0; offset + 4 <= code.size(); offset += 4) {
    const uint32_t instruction = word_at(code, offset);
    if ((instruction & 0xfc000000) != 0x94000000) continue;  // BL
    return aarch64_plt_slot(file, address + offset + (static_cast<int32_t>(instruction << 6) >> 4));
  }
  return 0;
}

}  // namespace

std::vector<CodeReference> find_code_references(const LinkedFile& file,
                                                std::span<const uint64_t> targets) {
  std::vector<CodeReference> references;
  if (targets.empty()) return references;
  const auto visit = [&](uint64_t next_instruction, uint64_t target) {
    if (target >= targets.front() && target <= targets.back() &&
        std::ranges::binary_search(targets, target)) {
      references.push_back({next_instruction, target});
    }
  };
  for (const ElfSection& section : file.elf().sections()) {
    if ((section.header.sh_flags & SHF_EXECINSTR) == 0) continue;
    const std::string_view code = file.elf().contents(section);
    if (file.elf().header().e_machine == EM_X86_64) {
      scan_x86(code, section.header.sh_addr, !file.is_position_independent(), visit);
    } else {
      scan_aarch64(code, section.header.sh_addr, targets, visit);
    }
  }
  return references;
}

bool is_argument_of_import(const LinkedFile& file, const CodeReference& reference,
                           std::span<const uint64_t> slots) {
  const uint64_t slot = file.elf().header().e_machine == EM_X86_64
                            ? x86_next_call_slot(file, reference.next_instruction)
                            : aarch64_next_call_slot(file, reference.next_instruction);
  return std::ranges::count(slots, slot) != 0;
}

}  // namespace devbin

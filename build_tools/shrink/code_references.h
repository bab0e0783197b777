// Finds the instructions that form an address. A linked file has no relocations for these, so the
// machine code is searched. A false match can only make devbin leave something as it is.
#pragma once

#include <span>
#include <vector>

#include "build_tools/shrink/linked_file.h"

namespace devbin {

struct CodeReference {
  uint64_t next_instruction = 0;
  uint64_t target = 0;
};

/// `targets` is sorted.
std::vector<CodeReference> find_code_references(const LinkedFile& file,
                                                std::span<const uint64_t> targets);

/// Whether the first call after `reference` goes to the imported function with these GOT entries.
bool is_argument_of_import(const LinkedFile& file, const CodeReference& reference,
                           std::span<const uint64_t> slots);

}  // namespace devbin

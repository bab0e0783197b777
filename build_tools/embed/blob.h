// Files laid end to end under one symbol, each 64-byte aligned and followed by a NUL.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/files.h"

namespace devbin {

struct BlobPart {
  fs::path file;
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct Blob {
  std::string symbol;
  std::string section;  ///< Empty for that of other constants.
  std::vector<BlobPart> parts;
  uint64_t size = 0;
};

/// Reads no file's content. Throws kBadInput for one that cannot be read.
Blob lay_out_blob(std::string symbol, std::string section, std::span<const fs::path> files);

/// A .S file, for any ELF machine, that defines the symbol with hidden visibility.
std::string blob_assembly(const Blob& blob);

/// Writes the definition of the symbol as a static C array.
void write_blob_array(const Blob& blob, OutputFile& source);

}  // namespace devbin

// The encoder of the column codec. runtime/pack/columns.h is its decoder.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "build_tools/formats/image_layout.h"

namespace devbin {

/// What is compressed into one zstd frame.
struct Stream {
  std::string bytes;
  /// Offsets at which the kind of content changes. Each begins a zstd block, with its own codes.
  std::vector<size_t> breaks;
};

/// The size of `code` is a multiple of 4.
Stream encode_code_stream(std::string_view code, const InstructionSet& instructions);

/// Everything in `payload` but `code`, which may be empty. Tables that overlap or do not fit are
/// stored as plain bytes.
Stream encode_data_stream(std::string_view payload, ImageRange code,
                          std::vector<ImageTable> tables);

}  // namespace devbin

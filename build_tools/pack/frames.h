// Compresses streams into zstd frames.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "build_tools/pack/column_encoder.h"
#include "build_tools/pack/pack_writer.h"

namespace devbin {

/// Streams of different kinds are never each other's bases.
enum class StreamKind : uint8_t { kData, kCode };

/// Equal only if equal streams with equal bases are compressed to equal bytes.
uint32_t compression_recipe(Compression compression);

/// `prefix` is the content of the stream's base, or empty. The format also allows matches in
/// further bases, but searching those takes much time and saves under 1%.
std::string compress_frame(const Stream& stream, std::string prefix, StreamKind kind,
                           Compression compression);

/// At zstd's fastest level: for temporary storage, and to estimate sizes.
std::string compress_quickly(std::string_view bytes);
std::string decompress_frame(std::string_view frame);

/// zstd would read such a stream as a trained dictionary, so it cannot be a base.
bool looks_like_dictionary(std::string_view bytes);

}  // namespace devbin

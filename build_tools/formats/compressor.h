// Compresses data for a vendor's container. Packs have their own writer.
#pragma once

#include <string>
#include <string_view>

namespace devbin {

std::string compress_zstd(std::string_view bytes);
std::string compress_zlib(std::string_view bytes);

}  // namespace devbin

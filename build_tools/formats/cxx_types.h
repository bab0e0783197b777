// What the spelling of a type tells about it. Spellings are those of runtime/pack/cxx_name.h.
#pragma once

#include <cstdint>
#include <string_view>

namespace devbin {

/// The size of a pointer or of a built-in type; 0 for any other.
uint32_t builtin_type_size(std::string_view type);

bool is_floating_type(std::string_view type);

}  // namespace devbin

// PTX text, as files and containers hold it.
#pragma once

#include <string_view>

namespace devbin {

/// PTX without a byte-order mark before it or NULs after it. Other bytes come back whole.
std::string_view trim_ptx(std::string_view bytes);

/// Whether both are PTX, and differ at most in comments and spacing, which fatbinary strips.
bool is_same_ptx(std::string_view first, std::string_view second);

/// Whether PTX may call this function without defining it.
bool driver_supplies_function(std::string_view name);

}  // namespace devbin

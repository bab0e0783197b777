// PTX text, as files and containers hold it.
#pragma once

#include <string_view>

namespace devbin {

/// PTX without a byte-order mark before it or NULs after it. Other bytes come back whole.
std::string_view trim_ptx(std::string_view bytes);

}  // namespace devbin

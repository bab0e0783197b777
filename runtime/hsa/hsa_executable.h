// A code object, loaded on one agent.
#pragma once

#include "runtime/hsa/hsa_streams.h"

namespace devbin {

/// The first three arguments, and the bytes of `image`, must outlive the result.
std::unique_ptr<LoadedImage> load_hsa_executable(const HsaApi& hsa, const HsaAgent& agent,
                                                 HsaStreams& streams, std::string_view image);

}  // namespace devbin

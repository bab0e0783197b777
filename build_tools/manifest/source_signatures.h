// The parameters of C and `extern "C"` kernels, whose symbols encode no types. They are read from
// the sources as text, so that prebuilt images get them with no compiler.
#pragma once

#include <span>
#include <string>

#include "build_tools/manifest/manifest.h"

namespace devbin {

/// Reads those of the record's files that exist and are unchanged.
void add_source_signatures(const ImageRecord& record, std::span<ImageKernel> kernels);

/// `texts` are sources and headers, and `flags` are as in a manifest. No preprocessor runs, so a
/// name may have several meanings. A parameter gets a type only if all the meanings that fit its
/// size agree. A kernel that a macro declares gets none.
void add_signatures_from_text(std::vector<std::string> texts, std::span<const std::string> flags,
                              std::span<ImageKernel> kernels);

}  // namespace devbin

// Builds CUDA, HIP and C++ sources for the vendors whose own compilers do not take them, through
// <devbin/kernel/cuda.h> and <devbin/kernel/hip.h>.
#pragma once

#include "build_tools/compile/steps.h"

namespace devbin {

/// Headers that have a vendor's name and include ours, by their paths among the kernel headers.
std::map<std::string, std::string> forwarding_headers();

/// Which headers provide CUDA's functions.
enum class CudaProvider { kDevbin, kNvcc, kHipHeaders };

/// Preprocessor flags for such a source. They must come before the user's include directories,
/// which may hold the vendor's own headers.
CommandLine cxx_layer_flags(const CompileContext& context, SourceKind kind, CudaProvider provider);

/// Language flags for such a source. They allow what nvcc allows, and CUDA code relies on.
CommandLine cxx_language_flags(bool is_clang);

/// What to add to a compiler's error about such a source; empty if it is an ordinary error.
std::string uncovered_construct_hint(std::string_view output);

}  // namespace devbin

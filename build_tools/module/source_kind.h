// The languages that devbin compiles, identified by a file's extension.
#pragma once

#include "build_tools/module/module_spec.h"

namespace devbin {

/// A header among the sources is not compiled, as in CMake.
enum class SourceKind { kC, kCuda, kHip, kLlvmIr, kPtx, kAssembly, kHeader };

/// Throws kUsage for an unknown extension.
SourceKind source_kind(const fs::path& source);

/// The indices of the job's sources that are of one of these kinds.
std::vector<size_t> sources_of_kind(const ImageJob& job, std::initializer_list<SourceKind> kinds);

/// "'k.cu' is CUDA C++", for the first source that the job's vendor cannot compile; else empty.
std::string foreign_source(const ImageJob& job);

/// Throws kUsage if the job has such a source, or has nothing to compile.
void check_sources(const ImageJob& job);

}  // namespace devbin

// The languages that devbin compiles, told apart by a file's extension.
#pragma once

#include <filesystem>
#include <initializer_list>

#include "build_tools/module/plan.h"

namespace devbin {

/// A header among the sources is not compiled, as in CMake.
enum class SourceKind { kC, kCuda, kHip, kLlvmIr, kPtx, kAssembly, kHeader };

/// Throws kUsage for an extension that is not known.
SourceKind source_kind(const std::filesystem::path& source);

/// The indices of the job's sources that are of one of these kinds.
std::vector<size_t> sources_of_kind(const ImageJob& job, std::initializer_list<SourceKind> kinds);

/// Unlike the others, it takes sources of any kind.
bool has_source(const ImageJob& job, std::string_view extension);

/// "has 'k.cu', which is CUDA C++", for the first source that `target` cannot take; else empty.
std::string foreign_source(const std::vector<std::filesystem::path>& sources, const Target& target);

/// Throws kUsage if the job has a source of another kind.
void accept_only(const ImageJob& job, std::initializer_list<SourceKind> kinds);

}  // namespace devbin

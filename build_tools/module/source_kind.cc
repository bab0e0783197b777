#include "build_tools/module/source_kind.h"

#include <algorithm>
#include <array>

#include "support/error.h"

namespace devbin {
namespace {

struct Language {
  SourceKind kind;
  std::string_view name;
  std::string_view extensions;
  std::string_view selector;  ///< Of the targets that take it.
};

constexpr std::array<Language, 7> kLanguages = {{
    {SourceKind::kC, "C", ".c", "'all host'"},
    {SourceKind::kCuda, "CUDA C++", ".cu", "nvidia-all"},
    {SourceKind::kHip, "HIP", ".hip", "amdgpu-all"},
    {SourceKind::kLlvmIr, "LLVM IR", ".ll .bc", "all"},
    {SourceKind::kPtx, "PTX", ".ptx", "nvidia-all"},
    {SourceKind::kAssembly, "AMD assembly", ".s", "amdgpu-all"},
    {SourceKind::kHeader, "a header", ".h .hh .hpp .cuh .inc .inl .def", ""},
}};

const Language& language_of(const fs::path& source) {
  const std::string extension = lower_case(source.extension().native());
  for (const Language& language : kLanguages) {
    if (std::ranges::count(split(language.extensions, " "), extension) != 0) return language;
  }
  fail(Fault::kUsage, "'", source.string(), "' is of no language that devbin compiles (.c, .cu, ",
       ".hip, .ll, .bc, .ptx, .s); rename it, or name its compiler as the module's producer");
}

}  // namespace

SourceKind source_kind(const fs::path& source) { return language_of(source).kind; }

std::vector<size_t> sources_of_kind(const ImageJob& job, std::initializer_list<SourceKind> kinds) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < job.settings.sources.size(); ++i) {
    if (std::ranges::count(kinds, source_kind(job.settings.sources[i])) != 0) indices.push_back(i);
  }
  return indices;
}

bool has_source(const ImageJob& job, std::string_view extension) {
  return std::ranges::any_of(job.settings.sources, [&](const fs::path& source) {
    return lower_case(source.extension().native()) == extension;
  });
}

std::string foreign_source(const std::vector<fs::path>& sources, const Target& target) {
  for (const fs::path& source : sources) {
    const Language& language = language_of(source);
    if (language.selector.ends_with("-all") && language.selector != target.vendor + "-all") {
      return concat("has '", source.string(), "', which is ", language.name);
    }
  }
  return "";
}

void accept_only(const ImageJob& job, std::initializer_list<SourceKind> kinds) {
  for (const fs::path& source : job.settings.sources) {
    const Language& language = language_of(source);
    if (language.kind == SourceKind::kHeader || std::ranges::count(kinds, language.kind) != 0) {
      continue;
    }
    fail(Fault::kUsage, "'", source.string(), "' is ", language.name, ", which ", job.target.name,
         " cannot take; give the source for some targets only (--for ", language.selector,
         " --source FILE), or state the targets that the module supports");
  }
  if (sources_of_kind(job, kinds).empty()) {
    fail(Fault::kUsage, "there is no source to compile for ", job.target.name);
  }
}

}  // namespace devbin

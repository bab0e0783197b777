#include "build_tools/module/module_spec.h"

#include <algorithm>

#include "support/error.h"

namespace devbin {
namespace {

struct Language {
  SourceKind kind;
  std::string_view name;
  std::string_view extensions;
  std::string_view vendors;   ///< Those whose language it is; empty for all.
  std::string_view selector;  ///< Of those vendors' targets, for a hint.
  std::string_view others;    ///< These compile it too, through devbin's headers.
};

constexpr Language kLanguages[] = {
    {SourceKind::kC, "C", ".c"},
    {SourceKind::kCxx, "C++", ".cc .cpp .cxx"},
    {SourceKind::kCuda, "CUDA C++", ".cu", "nvidia", "nvidia-all", "amdgpu host"},
    {SourceKind::kHip, "HIP", ".hip", "amdgpu", "amdgpu-all", "nvidia host"},
    {SourceKind::kLlvmIr, "LLVM IR", ".ll .bc", "amdgpu nvidia", "all"},
    {SourceKind::kPtx, "PTX", ".ptx", "nvidia", "nvidia-all"},
    {SourceKind::kAssembly, "AMD assembly", ".s", "amdgpu", "amdgpu-all"},
    {SourceKind::kTriton, "Triton", ".py", "amdgpu nvidia", "all"},
    {SourceKind::kHeader, "a header", ".h .hh .hpp .cuh .inc .inl .def"},
};

constexpr std::initializer_list<SourceKind> kCxxKinds = {SourceKind::kCxx, SourceKind::kCuda,
                                                         SourceKind::kHip};

const Language* find_language(const fs::path& source) {
  const std::string extension = lower_case(source.extension().native());
  for (const Language& language : kLanguages) {
    if (std::ranges::count(split(language.extensions, " "), extension) != 0) return &language;
  }
  return nullptr;
}

const Language& language_of(const fs::path& source) {
  if (const Language* language = find_language(source)) return *language;
  fail(Fault::kUsage, "'", source.string(),
       "' is not in a language that devbin compiles (.c, .cc, .cu, ",
       ".hip, .ll, .bc, .ptx, .s, .py); rename it, or name its compiler as the module's producer");
}

std::optional<fs::path> first_foreign_source(const ImageJob& job, bool skips_others) {
  for (const fs::path& source :
       job.settings.has("PRODUCER") ? std::vector<fs::path>() : job.settings.sources()) {
    const Language& language = language_of(source);
    const std::string vendors = concat(language.vendors, ' ', skips_others ? language.others : "");
    if (!language.vendors.empty() &&
        std::ranges::count(split(vendors, " "), job.target.vendor) == 0)
      return source;
  }
  return std::nullopt;
}

std::string describe_source(const fs::path& source) {
  return concat("'", source.string(), "' is ", language_of(source).name);
}

}  // namespace

SourceKind source_kind(const fs::path& source) { return language_of(source).kind; }

std::vector<size_t> sources_of_kind(const ImageJob& job, std::initializer_list<SourceKind> kinds) {
  const Settings::Values& sources = job.settings["SOURCES"];
  std::vector<size_t> indices;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (std::ranges::count(kinds, source_kind(sources[i])) != 0) indices.push_back(i);
  }
  return indices;
}

bool is_cxx_source(const fs::path& source) {
  const Language* language = find_language(source);  // A producer's source may be in any language.
  return language != nullptr && std::ranges::count(kCxxKinds, language->kind) != 0;
}

std::vector<size_t> cxx_sources(const ImageJob& job) { return sources_of_kind(job, kCxxKinds); }

std::string foreign_source(const ImageJob& job) {
  const std::optional<fs::path> source = first_foreign_source(job, false);
  return source ? describe_source(*source) : "";
}

void check_sources(const ImageJob& job) {
  if (const std::optional<fs::path> source = first_foreign_source(job, true)) {
    fail(Fault::kUsage, describe_source(*source), ", which ", job.target.name,
         " cannot take; give the source for some targets only (--for ",
         language_of(*source).selector,
         " --source FILE), or state the targets that the module supports");
  }
  const size_t python_files = sources_of_kind(job, {SourceKind::kTriton}).size();
  if (python_files != 0 && !job.settings.has("TRITON")) {
    fail(Fault::kUsage, "a Python source needs a kernel's name and types; pass them as in ",
         "--triton 'add(*fp32, i32)', or name the script as the module's producer");
  }
  if (job.settings.has("TRITON") &&
      (python_files == 0 || python_files != job.settings["SOURCES"].size())) {
    fail(Fault::kUsage,
         "the sources of a Triton kernel must be Python files; put other sources in ",
         "another module");
  }
  if (sources_of_kind(job, {SourceKind::kHeader}).size() == job.settings["SOURCES"].size()) {
    fail(Fault::kUsage, "there is no source to compile for ", job.target.name);
  }
}

}  // namespace devbin

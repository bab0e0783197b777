#include "build_tools/compile/steps.h"

#include <algorithm>

#include "build_tools/compile/cxx_layer.h"
#include "build_tools/module/compiler_options.h"
#include "support/content_hash.h"
#include "support/text.h"
#include "support/tokens.h"

namespace devbin {
namespace {

struct CarriedHeader {
  std::string_view path;
  const char* text;
};

constexpr CarriedHeader kCarriedHeaders[] = {
#include "kernel_headers.inc"
};

/// "gfx90a:xnack+" gives GFX90A_XNACK_ON.
std::string macro_suffix(std::string_view name) {
  std::string suffix;
  for (size_t at = 0; at < name.size(); ++at) {
    const auto c = static_cast<unsigned char>(name[at]);
    suffix += std::isalnum(c) != 0 ? static_cast<char>(std::toupper(c)) : '_';
    const bool is_feature = name.find(':') < at && (c == '+' || c == '-');
    if (is_feature) suffix += c == '+' ? "ON" : "OFF";
  }
  return suffix;
}

/// 2 if `text` seems to declare the kernel, 1 if it uses a template of that name, else 0.
int template_evidence(std::string_view text, std::string_view name) {
  const std::vector<Token> tokens = tokenize(text, "_");
  int evidence = 0;
  for (size_t at = 1; at + 1 < tokens.size(); ++at) {
    if (tokens[at].text != name) continue;
    if (tokens[at + 1].text == "(" && is_any_of(tokens[at - 1].text, {"void", ")", "__global__"}))
      return 2;
    if (tokens[at + 1].text == "<") evidence = 1;
  }
  return evidence;
}

}  // namespace

fs::path CompileContext::file_for(size_t index, const std::string& extension) const {
  // nvcc passes the name to a shell, and makes symbols from it.
  constexpr size_t kMaxStemLength = 40;
  std::string stem = source(index).stem().string().substr(0, kMaxStemLength);
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return file(concat(index, '-', stem, extension));
}

fs::path CompileContext::kernel_headers() const {
  // Named for its content, so that releases of devbin can share a work directory.
  static const std::string kName = [] {
    std::string all;
    for (const CarriedHeader& header : kCarriedHeaders) all += concat(header.path, header.text);
    for (const auto& [path, text] : forwarding_headers()) all += path + text;
    return "include-" + content_hash(all).substr(0, 16);
  }();
  fs::path headers = toolchains.work_directory() / kName;
  if (!fs::exists(headers)) {
    const TemporaryDirectory staged(toolchains.work_directory());
    for (const CarriedHeader& header : kCarriedHeaders) {
      write_file(staged.path() / kName / header.path, header.text);
    }
    for (const auto& [path, text] : forwarding_headers())
      write_file(staged.path() / kName / path, text);
    std::error_code another_build_was_first;
    fs::rename(staged.path() / kName, headers, another_build_was_first);
  }
  return headers;
}

CommandLine CompileContext::preprocessor_flags(uint32_t wave_size) const {
  // devbin's headers come first, so that a copy in the user's directories is not taken for the
  // project's.
  CommandLine flags = {"-I" + kernel_headers().string()};
  for (const std::string& path : job.settings["INCLUDE_DIRECTORIES"]) flags.push_back("-I" + path);
  append(flags, {concat("-DDEVBIN_VENDOR_", macro_suffix(job.target.vendor), "=1"),
                 concat("-DDEVBIN_TARGET_", macro_suffix(job.target.name), "=1"),
                 concat("-DDEVBIN_TARGET=\"", job.target.name, '"'),
                 concat("-DDEVBIN_WAVE_SIZE=", wave_size)});
  // A later definition of a name replaces an earlier one, with no warning.
  const std::vector<std::string>& definitions = job.settings["DEFINITIONS"];
  const auto name_of = [](std::string_view text) {
    return text.substr(0, text.find_first_of("=("));
  };
  for (auto one = definitions.begin(); one != definitions.end(); ++one) {
    if (std::ranges::count(one + 1, definitions.end(), name_of(*one), name_of) == 0) {
      flags.push_back("-D" + *one);
    }
  }
  return flags;
}

CommandLine CompileContext::path_flags(const fs::path& source, const fs::path& depfile) const {
  std::vector<std::string> prefixes = {"./", source.parent_path() / "", kernel_headers() / ""};
  for (const fs::path& path : job.settings.paths("INCLUDE_DIRECTORIES"))
    prefixes.push_back(path / "");
  std::erase_if(prefixes, [](const std::string& prefix) {
    return prefix.empty() || prefix.find('=') != std::string::npos;
  });
  // Compilers take the last that matches.
  std::ranges::stable_sort(prefixes, {}, &std::string::size);
  CommandLine flags;
  for (const std::string& prefix : prefixes) flags.push_back("-ffile-prefix-map=" + prefix + "=");
  append(flags, {"-MD", "-MT", "x", "-MF", depfile});
  return flags;
}

// Each instance goes to the source that most likely sees its template, or else to the first source.
// Taking a kernel's address instantiates it, and needs none of its parameters.
std::string CompileContext::template_instances(size_t index) const {
  if (!job.settings.has("INSTANTIATE")) return "";
  const std::vector<size_t> sources = cxx_sources(job);
  std::vector<std::string> texts;
  texts.reserve(sources.size());
  for (const size_t i : sources) texts.push_back(read_file(source(i)));
  std::string addresses;
  for (const std::string& instance : job.settings["INSTANTIATE"]) {
    const std::string_view path = std::string_view(instance).substr(0, instance.find('<'));
    const std::vector<std::string_view> parts = split(path, ": ");
    const auto mentioning = std::ranges::max_element(texts, {}, [&](const std::string& text) {
      return parts.empty() ? 0 : template_evidence(text, parts.back());
    });
    if (sources[mentioning - texts.begin()] != index) continue;
    addresses += concat("    (void*)&", instance, ",\n");
  }
  if (addresses.empty()) return "";
  return concat("#line 1 \"the list of instances\"\nvoid* devbin_instances[] = {\n", addresses,
                "};\n");
}

Step CompileContext::source_step(size_t index, CommandLine verbose_compiler) const {
  append(verbose_compiler, system_options(job.settings));
  append(verbose_compiler, {"-E", "/dev/null", "-o", "/dev/null"});
  return {.source = source(index),
          .depfile = file_for(index, ".d"),
          .search_list = verbose_compiler,
          .toolchain_directories = {kernel_headers()}};
}

}  // namespace devbin

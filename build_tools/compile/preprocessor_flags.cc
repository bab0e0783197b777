#include "build_tools/compile/preprocessor_flags.h"

#include <algorithm>

#include "build_tools/compile/user_options.h"
#include "support/content_hash.h"
#include "support/text.h"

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
std::string macro_word(std::string_view name) {
  std::string word;
  for (size_t at = 0; at < name.size(); ++at) {
    const auto c = static_cast<unsigned char>(name[at]);
    word += std::isalnum(c) != 0 ? static_cast<char>(std::toupper(c)) : '_';
    const bool is_mode = name.find(':') < at && (c == '+' || c == '-');
    if (is_mode) word += c == '+' ? "ON" : "OFF";
  }
  return word;
}

}  // namespace

fs::path kernel_headers_directory(Toolchains& toolchains) {
  // Named for its content, so that releases of devbin can share a work directory.
  static const std::string kName = [] {
    std::string all;
    for (const CarriedHeader& header : kCarriedHeaders) all += concat(header.path, header.text);
    return "include-" + content_hash(all).substr(0, 16);
  }();
  fs::path directory = toolchains.work_directory() / kName;
  if (!fs::exists(directory)) {
    const TemporaryDirectory staged(toolchains.work_directory());
    for (const CarriedHeader& header : kCarriedHeaders) {
      write_file(staged.path() / kName / header.path, header.text);
    }
    std::error_code another_build_was_first;
    fs::rename(staged.path() / kName, directory, another_build_was_first);
  }
  return directory;
}

CommandLine preprocessor_flags(ImageBuild& build, uint32_t wave_size) {
  const ImageJob& job = build.job();
  // Ours come first, lest the user's directories hold a copy that would pass for the project's own.
  const fs::path headers = kernel_headers_directory(build.toolchains());
  build.add_toolchain_directory(headers);
  CommandLine flags = {"-I" + headers.string()};
  for (const fs::path& directory : job.settings.include_directories)
    flags.push_back("-I" + directory.string());
  append(flags, {concat("-DDEVBIN_VENDOR_", macro_word(job.target.vendor), "=1"),
                 concat("-DDEVBIN_TARGET_", macro_word(job.target.name), "=1"),
                 concat("-DDEVBIN_TARGET=\"", job.target.name, '"'),
                 concat("-DDEVBIN_WAVE_SIZE=", wave_size)});
  // A later definition of a name replaces an earlier one, with no warning.
  const std::vector<std::string>& definitions = job.settings.definitions;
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

CommandLine path_hiding_flags(ImageBuild& build, const fs::path& source) {
  std::vector<std::string> prefixes = {"./", source.parent_path() / "",
                                       kernel_headers_directory(build.toolchains()) / ""};
  for (const fs::path& directory : build.job().settings.include_directories)
    prefixes.push_back(directory / "");
  std::erase_if(prefixes, [](const std::string& prefix) {
    return prefix.empty() || prefix.find('=') != std::string::npos;
  });
  // Compilers take the last that matches.
  std::ranges::stable_sort(prefixes, {}, &std::string::size);
  CommandLine flags;
  for (const std::string& prefix : prefixes) flags.push_back("-ffile-prefix-map=" + prefix + "=");
  return flags;
}

CommandLine depfile_flags(const fs::path& depfile) { return {"-MD", "-MT", "x", "-MF", depfile}; }

CommandLine search_list_command(CommandLine compiler, const ImageJob& job) {
  append(compiler, system_options(job.settings));
  append(compiler, {"-E", "/dev/null", "-o", "/dev/null"});
  return compiler;
}

}  // namespace devbin

#include "build_tools/compile/user_options.h"

#include <algorithm>

#include "build_tools/system/argument_file.h"
#include "build_tools/system/files.h"
#include "targets/error.h"
#include "targets/text.h"

namespace devbin {
namespace {

CommandLine compiler_words(const BuildSettings& settings) {
  CommandLine options = settings.compile_options;
  append(options, settings.cuda_options);
  append(options, settings.hip_options);
  return expand_argument_files(options);
}

bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return word.starts_with(prefix); });
}

/// The options with one of these names, each with its value: `NAME=VALUE` or `NAME VALUE`.
CommandLine options_named(const CommandLine& words, const std::vector<std::string>& names) {
  CommandLine found;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!has_name(names, words[i].substr(0, words[i].find('=')))) continue;
    found.push_back(words[i]);
    if (has_name(names, words[i]) && i + 1 < words.size()) found.push_back(words[++i]);
  }
  return found;
}

}  // namespace

bool wants_debug_information(const BuildSettings& settings) {
  return std::ranges::any_of(compiler_words(settings), [](const std::string& option) {
    return option.starts_with("-g") && option != "-g0";
  });
}

CommandLine llvm_options(const BuildSettings& settings) {
  CommandLine words = compiler_words(settings);
  std::erase(words, "-Xclang");
  return options_named(words, {"-mllvm"});
}

CommandLine system_options(const BuildSettings& settings) {
  return options_named(compiler_words(settings), {"--sysroot", "-isysroot", "--target", "-target",
                                                  "--gcc-toolchain", "--gcc-install-dir", "-stdlib",
                                                  "--rocm-path", "-ccbin", "--compiler-bindir"});
}

std::vector<fs::path> files_in_options(const BuildSettings& settings) {
  CommandLine words = compiler_words(settings);
  for (const CommandLine* options :
       {&settings.compile_options, &settings.cuda_options, &settings.hip_options,
        &settings.ptxas_options, &settings.link_options}) {
    append(words, *options);
  }
  std::vector<fs::path> files;
  std::string_view previous;
  for (const std::string& word : words) {
    std::error_code not_a_path;
    const std::string_view whole = std::string_view(word).substr(word.starts_with('@') ? 1 : 0);
    const bool is_one = fs::is_regular_file(whole, not_a_path);
    for (const std::string_view part : is_one ? std::vector{whole} : split(word, "=,@")) {
      // A linker's map is written, not read; a program is the toolchain's.
      if (fs::is_regular_file(part, not_a_path) && !previous.ends_with("-Map") &&
          previous != "-ccbin" && previous != "--compiler-bindir") {
        files.emplace_back(part);
      }
      previous = part;
    }
  }
  return files;
}

void refuse_options(const CommandLine& options, std::initializer_list<std::string_view> prefixes,
                    std::string_view compiler, std::string_view flag) {
  for (const std::string& option : expand_argument_files(options)) {
    if (starts_with_any(option, prefixes)) {
      fail(Fault::kUsage, compiler, " would ignore '", option, "'; give its value with ", flag);
    }
  }
}

}  // namespace devbin

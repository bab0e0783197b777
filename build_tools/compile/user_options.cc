#include "build_tools/compile/user_options.h"

#include <algorithm>
#include <utility>

#include "build_tools/system/argument_file.h"
#include "build_tools/system/paths.h"
#include "build_tools/toolchain/compiler_environment.h"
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

/// The values of the option `name`, whether it is written `-Ivalue`, `-I=value` or `-I value`.
std::vector<std::string> option_values(const CommandLine& words, std::string_view name) {
  std::vector<std::string> values;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == name && i + 1 < words.size()) {
      values.push_back(words[++i]);
    } else if (words[i].size() > name.size() && words[i].starts_with(name)) {
      values.push_back(words[i].substr(name.size() + (words[i][name.size()] == '=' ? 1 : 0)));
    }
  }
  return values;
}

/// Whether the file after this option is written by the compiler, or is a part of the toolchain.
bool names_no_input(std::string_view option) {
  option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
  static const std::vector<std::string_view> kOptions = split(
      "o MJ MF Map aux-info dependency-dot dependency-file serialize-diagnostics "
      "foptimization-record-file fproc-stat-report ftime-trace opt-remarks-filename "
      "print-archive-stats reproduce time time-trace why-extract ccbin compiler-bindir",
      " ");
  return std::ranges::count(kOptions, option) != 0 ||
         starts_with_any(option, {"fdump-", "fopt-info"});
}

void add_named_files(const CommandLine& words, std::vector<fs::path>& files) {
  std::error_code not_a_path;
  std::string_view previous;
  for (const std::string& word : words) {
    const std::string_view whole = std::string_view(word).substr(word.starts_with('@') ? 1 : 0);
    const bool is_one = fs::is_regular_file(whole, not_a_path);
    for (const std::string_view part : is_one ? std::vector{whole} : split(word, "=,@ ")) {
      const std::string_view option =
          std::exchange(previous, part.starts_with("-X") ? previous : part);
      if (!fs::is_regular_file(part, not_a_path) || names_no_input(option) ||
          std::ranges::count(files, part) != 0) {
        continue;
      }
      files.emplace_back(part);
      const bool holds_arguments = (part.data() != word.data() && part.data()[-1] == '@') ||
                                   option == "-optf" || option == "--options-file";
      try {
        if (holds_arguments) add_named_files(split_words(read_text_file(part)), files);
      } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): its reader may have other rules.
      }
    }
  }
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

std::vector<fs::path> search_directories(const BuildSettings& settings) {
  const CommandLine words = compiler_words(settings);
  std::vector<fs::path> directories;
  const auto add = [&](const auto& paths) {
    for (const auto& path : paths) {
      if (path.empty()) continue;
      const fs::path directory = logical_path(path);
      if (std::ranges::count(directories, directory) == 0) directories.push_back(directory);
    }
  };
  add(option_values(words, "-iquote"));
  add(settings.include_folders);
  for (const char* name : {"-I", "--include-path", "--include-directory"})
    add(option_values(words, name));
  add(include_path_variables());
  for (const char* name : {"-isystem", "--system-include", "-idirafter"})
    add(option_values(words, name));
  return directories;
}

std::vector<fs::path> files_in_arguments(const CommandLine& words) {
  std::vector<fs::path> files;
  add_named_files(words, files);
  for (const std::string& library : option_values(words, "-l")) {
    for (const fs::path directory : option_values(words, "-L")) {
      for (const std::string& name : {"lib" + library + ".so", "lib" + library + ".a",
                                      library.starts_with(':') ? library.substr(1) : ""}) {
        std::error_code not_a_path;
        if (fs::is_regular_file(directory / name, not_a_path)) files.push_back(directory / name);
      }
    }
  }
  return files;
}

std::vector<fs::path> files_in_options(const BuildSettings& settings) {
  CommandLine words;
  for (const CommandLine* options :
       {&settings.compile_options, &settings.cuda_options, &settings.hip_options,
        &settings.ptxas_options, &settings.link_options}) {
    append(words, *options);
  }
  return files_in_arguments(words);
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

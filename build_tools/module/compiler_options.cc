#include "build_tools/module/compiler_options.h"

#include <algorithm>
#include <utility>

#include "build_tools/manifest/input_set.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/text.h"

namespace devbin {
namespace {

CommandLine compiler_arguments(const Settings& settings) {
  return expand_argument_files(settings.all_of(SettingRow::Kind::kCompilerOptions));
}

bool starts_with_any(std::string_view argument, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return argument.starts_with(prefix); });
}

/// The options with one of these names, each with its value: `NAME=VALUE` or `NAME VALUE`.
CommandLine options_named(const CommandLine& arguments, const std::vector<std::string>& names) {
  CommandLine found;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!has_name(names, arguments[i].substr(0, arguments[i].find('=')))) continue;
    found.push_back(arguments[i]);
    if (has_name(names, arguments[i]) && i + 1 < arguments.size()) found.push_back(arguments[++i]);
  }
  return found;
}

/// The values of the option `name`, whether it is written `-Ivalue`, `-I=value` or `-I value`.
std::vector<std::string> option_values(const CommandLine& arguments, std::string_view name) {
  std::vector<std::string> values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == name && i + 1 < arguments.size()) {
      values.push_back(arguments[++i]);
    } else if (arguments[i].size() > name.size() && arguments[i].starts_with(name)) {
      values.push_back(
          arguments[i].substr(name.size() + (arguments[i][name.size()] == '=' ? 1 : 0)));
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

void add_named_files(const CommandLine& arguments, std::vector<fs::path>& files) {
  std::error_code not_a_path;
  std::string_view previous;
  for (const std::string& argument : arguments) {
    const std::string_view whole =
        std::string_view(argument).substr(argument.starts_with('@') ? 1 : 0);
    const bool is_one = fs::is_regular_file(whole, not_a_path);
    for (const std::string_view part : is_one ? std::vector{whole} : split(argument, "=,@ ")) {
      const std::string_view option =
          std::exchange(previous, part.starts_with("-X") ? previous : part);
      if (!fs::is_regular_file(part, not_a_path) || names_no_input(option) ||
          std::ranges::count(files, part) != 0) {
        continue;
      }
      files.emplace_back(part);
      const bool holds_arguments = (part.data() != argument.data() && part.data()[-1] == '@') ||
                                   option == "-optf" || option == "--options-file";
      try {
        if (holds_arguments) add_named_files(split_words(read_text_file(part)), files);
      } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): its reader may have other rules.
      }
    }
  }
}

}  // namespace

bool wants_debug_information(const Settings& settings) {
  return std::ranges::any_of(compiler_arguments(settings), [](const std::string& option) {
    return option.starts_with("-g") && option != "-g0";
  });
}

CommandLine llvm_options(const Settings& settings) {
  CommandLine arguments = compiler_arguments(settings);
  std::erase(arguments, "-Xclang");
  return options_named(arguments, {"-mllvm"});
}

CommandLine system_options(const Settings& settings) {
  return options_named(
      compiler_arguments(settings),
      {"--sysroot", "-isysroot", "--target", "-target", "--gcc-toolchain", "--gcc-install-dir",
       "-stdlib", "--rocm-path", "-ccbin", "--compiler-bindir"});
}

std::vector<fs::path> search_directories(const Settings& settings) {
  const CommandLine arguments = compiler_arguments(settings);
  std::vector<fs::path> directories;
  const auto add = [&](const auto& paths) {
    for (const auto& path : paths) {
      if (path.empty()) continue;
      const fs::path directory = logical_path(path);
      if (std::ranges::count(directories, directory) == 0) directories.push_back(directory);
    }
  };
  add(option_values(arguments, "-iquote"));
  add(settings["INCLUDE_DIRECTORIES"]);
  for (const char* name : {"-I", "--include-path", "--include-directory"})
    add(option_values(arguments, name));
  add(include_path_variables());
  for (const char* name : {"-isystem", "--system-include", "-idirafter"})
    add(option_values(arguments, name));
  return directories;
}

std::vector<fs::path> files_in_arguments(const CommandLine& arguments) {
  std::vector<fs::path> files;
  add_named_files(arguments, files);
  for (const std::string& library : option_values(arguments, "-l")) {
    for (const fs::path directory : option_values(arguments, "-L")) {
      for (const std::string& name : {"lib" + library + ".so", "lib" + library + ".a",
                                      library.starts_with(':') ? library.substr(1) : ""}) {
        std::error_code not_a_path;
        if (fs::is_regular_file(directory / name, not_a_path)) files.push_back(directory / name);
      }
    }
  }
  return files;
}

std::vector<fs::path> files_in_options(const Settings& settings) {
  CommandLine arguments = settings.all_of(SettingRow::Kind::kCompilerOptions);
  append(arguments, settings.all_of(SettingRow::Kind::kToolOptions));
  return files_in_arguments(arguments);
}

void reject_options(const CommandLine& options, std::initializer_list<std::string_view> prefixes,
                    std::string_view compiler, std::string_view flag) {
  for (const std::string& option : expand_argument_files(options)) {
    if (starts_with_any(option, prefixes)) {
      fail(Fault::kUsage, compiler, " would ignore '", option, "'; give its value with ", flag);
    }
  }
}

}  // namespace devbin

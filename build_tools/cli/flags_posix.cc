#include <getopt.h>

#include <map>

#include "build_tools/cli/flags.h"
#include "support/text.h"

namespace devbin {
namespace {

/// "-", "-1" and "---" are positional arguments.
bool looks_like_flag(std::string_view argument) {
  const size_t dashes = argument.find_first_not_of('-');
  if (dashes != 1 && dashes != 2) return false;
  return argument.find_first_not_of(dashes == 1 ? "! \n0123456789" : "! \n", dashes) == dashes;
}

}  // namespace

std::vector<Flags::Use> Flags::scan(std::span<const std::string> arguments) const {
  std::map<std::string, const Flag*> by_name;
  const Flag* positional = nullptr;
  std::string letters = "+:";  // Keep the order of the arguments, and print no errors.
  std::vector<::option> long_options;
  for (const Flag& flag : flags_) {
    if (flag.is_positional()) positional = &flag;
    for (const std::string_view each : split(flag.names, ",")) {
      const std::string& name = by_name.emplace(each, &flag).first->first;
      if (name.starts_with("--")) {
        long_options.push_back({&name[2], flag.is_switch ? optional_argument : required_argument});
      } else if (!flag.is_positional()) {
        letters += concat(name[1], flag.is_switch ? "" : ":");
      }
    }
  }
  long_options.emplace_back();
  std::vector<char*> argv(1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  const int argc = static_cast<int>(argv.size());
  optind = 0;
  getopt_long(1, argv.data(), letters.c_str(), long_options.data(), nullptr);  // Resets its state.

  std::vector<Use> uses;
  bool flags_ended = false;
  while (optind < argc) {
    const std::string argument = argv[optind];
    // getopt_long would accept an abbreviation, which a new flag could make ambiguous.
    const bool is_long = argument.starts_with("--");
    const std::string long_name = argument.substr(0, argument.find('='));
    if (!flags_ended && argument == "--") {
      flags_ended = true;
    } else if (flags_ended || !looks_like_flag(argument)) {
      uses.push_back({positional, argument});
      if (positional != nullptr && !positional->repeatable) positional = nullptr;
    } else if (is_long && !by_name.contains(long_name)) {
      uses.push_back({nullptr, argument});
    } else {
      const int found =
          getopt_long(argc, argv.data(), letters.c_str(), long_options.data(), nullptr);
      const char letter = static_cast<char>(found == ':' ? optopt : found);
      const Flag* flag =
          found == '?' ? nullptr : by_name[is_long ? long_name : concat('-', letter)];
      Use use = {flag, !flag ? argument : optarg ? optarg : "", found == ':'};
      // As in devbin 0.1.0, "--name=" takes the next argument as its value.
      if (argument == long_name + '=' && is_long && !flag->is_switch) {
        use.lacks_value = optind == argc;
        if (!use.lacks_value) use.value = argv[optind++];
      }
      uses.push_back(use);
      continue;
    }
    ++optind;
  }
  return uses;
}

}  // namespace devbin

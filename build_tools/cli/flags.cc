#include "build_tools/cli/flags.h"

#include <algorithm>
#include <cstdlib>

#include "support/error.h"
#include "support/process.h"

namespace devbin {
namespace {

/// "--output" for "-o,--output".
std::string flag_name(const std::string& names) {
  const std::vector<std::string_view> all = split(names, ",");
  return std::string(all[0].starts_with("--") ? all.front() : all.back());
}

/// The value in --json=VALUE.
bool parse_switch_value(const std::string& names, const std::string& text) {
  const std::string value = lower_case(text);
  if (value.empty() || std::ranges::count(split("true on yes enable t y +", " "), value) > 0) {
    return true;
  }
  if (std::ranges::count(split("false off no disable f n -", " "), value) > 0) return false;
  char* end = nullptr;
  const long number = std::strtol(value.c_str(), &end, 10);
  if (end == value.c_str()) {
    fail(Fault::kUsage, flag_name(names), " takes true or false, not '", text, "'");
  }
  return number > 0;
}

}  // namespace

std::string Flags::Flag::value_text() const {
  return details.choices.empty() ? details.value_name : join(details.choices, "|");
}

std::string Flags::Flag::description() const {
  return concat(help, details.required ? " (required)" : "",
                details.variable.empty() ? "" : concat(" (default: $", details.variable, ')'));
}

void Flags::flag(const std::string& names, bool& value, const std::string& help) {
  flag(names, [&value](bool is_on) { value = is_on; }, help);
}

void Flags::flag(const std::string& names, const std::function<void(bool)>& set,
                 const std::string& help) {
  const auto take = [set, names](const std::string& text) { set(parse_switch_value(names, text)); };
  flags_.push_back({names, help, {""}, true, take, true});
}

void Flags::option(const std::string& names, std::string& value, const std::string& help,
                   const Details& details) {
  flags_.push_back({names, help, details, false, [&](const std::string& text) { value = text; }});
}

void Flags::option(const std::string& names, uint32_t& value, const std::string& help,
                   const Details& details) {
  const auto take = [&value, name = flag_name(names)](const std::string& text) {
    const std::optional<uint32_t> number = parse_number(text);
    if (!number) fail(Fault::kUsage, name, " takes a whole number, not '", text, "'");
    value = *number;
  };
  flags_.push_back({names, help, details, false, take});
}

void Flags::option(const std::string& names, std::vector<std::string>& values,
                   const std::string& help, const Details& details) {
  ordered_option(names, [&](const std::string& text) { values.push_back(text); }, help, details);
}

void Flags::ordered_option(const std::string& names, Take take, const std::string& help,
                           const Details& details) {
  flags_.push_back({names, help, details, true, std::move(take)});
}

bool Flags::parse(std::span<const std::string> arguments, const std::string& command) const {
  const auto reject = [&](const std::string& problem) {
    fail(Fault::kUsage, problem, "; see '", command, " --help'");
  };
  Flags with_help = *this;
  with_help.flags_.push_back({.names = "-h,--help", .is_switch = true});
  std::vector<Use> uses = with_help.scan(arguments);
  const auto count = [&](const Flag& flag) { return std::ranges::count(uses, &flag, &Use::flag); };
  if (count(with_help.flags_.back()) > 0) return false;

  for (const Flag& flag : with_help.flags_) {
    if (flag.details.variable.empty() || count(flag) > 0) continue;
    const std::string value = environment_variable(flag.details.variable.c_str());
    if (!value.empty()) uses.push_back({&flag, value});
  }
  std::string section;
  for (auto& [flag, value, lacks_value] : uses) {
    if (flag == nullptr) reject(concat("unexpected argument '", value, "'"));
    const std::string name = flag_name(flag->names);
    const Details& details = flag->details;
    if (lacks_value) reject(concat(name, " needs a value"));
    if (!flag->repeatable && count(*flag) > 1) reject(concat(name, " can be given only once"));
    if (details.required && value.empty()) reject(concat(name, ": it is empty"));
    if (!details.choices.empty()) value = match_choice(name, value, details.choices);
    if (details.opens_section) section = name;
    if (flag->is_positional() && !section.empty()) {
      fail(Fault::kUsage, "'", value, "' comes after ", section, "; move it before ", section,
           " to use it for every image, or write --source before it for that section only");
    }
    flag->take(value);
  }
  for (const Flag& flag : with_help.flags_) {
    if (flag.details.required && count(flag) == 0) reject(flag_name(flag.names) + " is required");
  }
  return true;
}

std::string match_choice(const std::string& name, const std::string& value,
                         const std::vector<std::string>& choices) {
  const auto choice = std::ranges::find(choices, lower_case(value), lower_case);
  if (choice != choices.end()) return *choice;
  fail(Fault::kUsage, name, " takes one of {", join(choices, ","), "}, not '", value, "'");
}

}  // namespace devbin

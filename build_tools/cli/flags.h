// A command's arguments. One list of descriptions drives the parser, --help and the manual page.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace devbin {

/// `names` is "-o,--output", or a bare word for the positional argument.
class Flags {
 public:
  struct Details {
    std::string value_name = "TEXT";  ///< In --help: "DIR", "LIST".
    bool required = false;
    std::vector<std::string> choices = {};  ///< Accepted in any letter case.
    std::string variable = {};              ///< The environment variable that holds its default.
    bool opens_section = false;             ///< A positional argument after it would be ambiguous.
  };
  using Take = std::function<void(const std::string&)>;

  struct Flag {
    std::string names;
    std::string help;
    Details details;
    bool repeatable = false;
    Take take;
    bool is_switch = false;

    bool is_positional() const { return !names.starts_with('-'); }
    /// "DIR", or "none|fast|best".
    std::string value_text() const;
    /// `help`, and whether it is required or has a default.
    std::string description() const;
  };

  void flag(const std::string& names, bool& value, const std::string& help);
  void flag(const std::string& names, const std::function<void(bool)>& set,
            const std::string& help);
  void option(const std::string& names, std::string& value, const std::string& help,
              const Details& details);
  void option(const std::string& names, uint32_t& value, const std::string& help,
              const Details& details);
  /// Repeatable; each use adds one value.
  void option(const std::string& names, std::vector<std::string>& values, const std::string& help,
              const Details& details);
  /// Repeatable too. The `take` functions are called in the order of the command line.
  void ordered_option(const std::string& names, Take take, const std::string& help,
                      const Details& details);

  /// Sets the declared values, or throws kUsage with a hint to run `command` with --help.
  /// Returns false, and sets nothing, if -h or --help is among the arguments.
  bool parse(std::span<const std::string> arguments, const std::string& command) const;

  const std::vector<Flag>& list() const { return flags_; }

 private:
  struct Use {
    const Flag* flag = nullptr;  ///< Null for an argument that no flag accepts.
    std::string value;           ///< Without a flag, the argument itself.
    bool lacks_value = false;
  };

  /// Matches each argument to its flag, in order, and checks nothing.
  std::vector<Use> scan(std::span<const std::string> arguments) const;

  std::vector<Flag> flags_;
};

/// The choice that equals `value` in any letter case. Throws kUsage about the flag `name` if none.
std::string match_choice(const std::string& name, const std::string& value,
                         const std::vector<std::string>& choices);

}  // namespace devbin

// The keywords of devbin_add_kernels() and devbin_add_module(), and what each sets.
#pragma once

#include <span>

#include "build_tools/cli/cmake/call.h"

namespace devbin {

/// One keyword with its values, and where it stands.
struct KeywordUse {
  Call& call;
  BuildSettings& settings;   ///< Those of the open FOR or VARIANT section, else the common ones.
  std::string_view section;  ///< "FOR", "VARIANT" or empty.
  const std::vector<std::string>& values;
};

struct Keyword {
  enum Scope { kLibrary, kModule, kSection };
  enum Values {
    kNone,
    kOne,
    kNames,     ///< Needed while the project is configured.
    kSettings,  ///< May hold generator expressions.
    kCommand,   ///< Likewise, but an argument is one word, and not a list.
  };

  std::string_view name;
  Scope scope;
  Values values;
  void (*apply)(const KeywordUse& use);
};

std::span<const Keyword> call_keywords();

}  // namespace devbin

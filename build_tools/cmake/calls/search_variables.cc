#include "build_tools/cmake/calls/search_variables.h"

#include <fnmatch.h>
#include <unistd.h>

#include <cstdlib>
#include <set>

#include "build_tools/system/process.h"
#include "targets/text.h"

namespace devbin {
namespace {

constexpr std::string_view kSettingEnd("\0", 1);

void set_remembered_variables(const fs::path& file, bool overwrite) {
  if (!fs::exists(file)) return;
  const std::string text = read_file(file);
  for (const std::string_view setting : split(text, kSettingEnd)) {
    const size_t equals = setting.find('=');
    setenv(std::string(setting.substr(0, equals)).c_str(),
           std::string(setting.substr(equals + 1)).c_str(), overwrite);
  }
}

}  // namespace

void remember_search_variables(const fs::path& file) {
  set_remembered_variables(file, false);
  std::set<std::string> settings;
  for (char** setting = environ; *setting != nullptr; ++setting) {
    constexpr char kPattern[] =
        "@(PATH|@(ROCM|HIP|CUDA|DEVICE_LIB)*([A-Za-z_])_@(PATH|HOME|ROOT|DIR))=*";
    if (fnmatch(kPattern, *setting, FNM_EXTMATCH) == 0) settings.insert(*setting);
  }
  write_file_if_changed(file, join(std::vector(settings.begin(), settings.end()), kSettingEnd));
}

void restore_search_variables(const fs::path& file) {
  const std::string own = environment_variable("PATH");
  set_remembered_variables(file, true);
  // A producer or a launcher may run what only the build's own PATH holds.
  if (!own.empty()) setenv("PATH", concat(environment_variable("PATH"), ':', own).c_str(), true);
}

}  // namespace devbin

#include "runtime/driver_library.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "support/error.h"

namespace devbin {
namespace {

// dlerror() starts with the file at fault: the bare soname if the search found nothing, and
// otherwise the library's path or the name of a missing dependency.
bool library_is_absent(std::string_view soname, std::string_view error) {
  const std::string file(error.substr(0, error.find(": ")));
  if (file == soname) return error.ends_with(std::strerror(ENOENT));
  // Container images keep an empty file where a driver was once mounted.
  struct stat status{};
  return file.ends_with(concat('/', soname)) && stat(file.c_str(), &status) == 0 &&
         status.st_size == 0;
}

}  // namespace

DriverLibrary::DriverLibrary(std::initializer_list<const char*> sonames, const char* hint) {
  std::vector<std::string> causes;
  std::string unusable;
  for (const int only_if_loaded : {RTLD_NOLOAD, 0}) {
    for (const char* soname : sonames) {
      handle_ = dlopen(soname, RTLD_NOW | RTLD_LOCAL | only_if_loaded);
      if (handle_ != nullptr) {
        soname_ = soname;
        return;
      }
      const char* cause = dlerror();
      if (only_if_loaded != 0 || cause == nullptr) continue;
      causes.emplace_back(cause);
      if (unusable.empty() && !library_is_absent(soname, causes.back())) {
        unusable = concat(soname, " is installed but cannot be loaded (", causes.back(), ")");
      }
    }
  }
  if (!unusable.empty()) fail(Fault::kDriver, unusable);
  fail(Fault::kNoDriver, "no driver (", join(causes, "; "), "); ", hint);
}

void* DriverLibrary::optional_symbol(const char* name) const { return dlsym(handle_, name); }

void* DriverLibrary::required_symbol(const char* name) const {
  void* symbol = optional_symbol(name);
  if (symbol == nullptr) fail(Fault::kOldDriver, soname_, " lacks ", name, "; update the driver");
  return symbol;
}

}  // namespace devbin

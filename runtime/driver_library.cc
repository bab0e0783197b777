#include "runtime/driver_library.h"

#include <dlfcn.h>

#include "targets/error.h"

namespace devbin {

DriverLibrary::DriverLibrary(std::initializer_list<const char*> sonames, const char* cure) {
  std::vector<std::string> causes;
  for (const int only_if_loaded : {RTLD_NOLOAD, 0}) {
    for (const char* soname : sonames) {
      handle_ = dlopen(soname, RTLD_NOW | RTLD_LOCAL | only_if_loaded);
      if (handle_ != nullptr) {
        soname_ = soname;
        return;
      }
      const char* cause = dlerror();
      if (only_if_loaded == 0 && cause != nullptr) causes.emplace_back(cause);
    }
  }
  fail(Fault::kNoDriver, "no driver (", join(causes, "; "), "); ", cure);
}

void* DriverLibrary::optional_symbol(const char* name) const { return dlsym(handle_, name); }

void* DriverLibrary::required_symbol(const char* name) const {
  void* symbol = optional_symbol(name);
  if (symbol == nullptr) fail(Fault::kOldDriver, soname_, " lacks ", name, "; update the driver");
  return symbol;
}

}  // namespace devbin

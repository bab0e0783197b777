// Opens a vendor's driver at run time, so that programs link none.
#pragma once

#include <initializer_list>
#include <string>
#include <type_traits>

// For a list of a driver's functions, X(name, required or optional, type): declares each pointer,
// and resolves it from a DriverLibrary named `library`.
#define DEVBIN_FUNCTION_POINTER(name, need, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
#define DEVBIN_RESOLVE_FUNCTION(name, need, ...) \
  name = reinterpret_cast<decltype(name)>(library.need##_symbol(#name));

/// Calls a driver function, and throws kDriver with its name if it fails.
#define DEVBIN_CALL(api, function, ...) (api).check((api).function(__VA_ARGS__), #function)

namespace devbin {

/// Never closed: drivers keep threads and exit handlers that point into them.
class DriverLibrary {
 public:
  /// Uses a library in `sonames` that is already loaded, or else the first one that opens.
  /// Throws kNoDriver, with `hint`, if none is installed, and kDriver if one is but does not load.
  DriverLibrary(std::initializer_list<const char*> sonames, const char* hint);

  /// Returns null if the driver lacks the symbol.
  void* optional_symbol(const char* name) const;
  /// Throws kOldDriver if the driver lacks the symbol.
  void* required_symbol(const char* name) const;

 private:
  void* handle_ = nullptr;
  std::string soname_;
};

}  // namespace devbin

// What a devbin_pack* points to. `devbin embed` writes the same fields into users' programs as
// initialised data, so this layout is fixed, and an embedded pack needs no constructor.
#pragma once

#include <cstdint>

struct devbin_pack {
  const void* bytes;
  uint64_t size;
  const char* name;
  const char* override_variable;  ///< Null, or the environment variable that may name another pack.
  void* state;                    ///< Null until the runtime first uses the pack.
};

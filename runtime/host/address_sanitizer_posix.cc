#include "runtime/host/address_sanitizer.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

#include "support/text.h"

namespace devbin {
namespace {

template <typename Function>
Function* sanitizer_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

const auto& find_poison() {
  static const auto kFunction =
      sanitizer_function<char*(const void*, size_t)>("__asan_region_is_poisoned");
  return kFunction;
}

}  // namespace

bool has_address_sanitizer() { return find_poison() != nullptr; }

std::string describe_bad_access(const char* address, size_t size) {
  constexpr uintptr_t kFirstPageEnd = 4096;
  if (reinterpret_cast<uintptr_t>(address) < kFirstPageEnd) return "through a null pointer";
  const char* bad = find_poison()(address, size);
  if (bad == nullptr) return "";
  char name[128] = "";
  char* region = nullptr;
  size_t region_size = 0;
  const std::string_view kind =
      sanitizer_function<const char*(const void*, char*, size_t, char**, size_t*)>(
          "__asan_locate_address")(bad, name, sizeof name, &region, &region_size);
  if (region_size == 0) return "outside every buffer";
  const bool is_freed = bad >= region && bad < region + region_size;
  return concat("at offset ", address - region, " of ",
                kind == "global" ? concat("the variable '", name, "'")
                : is_freed       ? "a freed buffer"
                                 : "a buffer",
                " of ", region_size, " bytes");
}

std::string at_source_line(const void* code) {
  const auto symbolize =
      sanitizer_function<void(const void*, const char*, char*, size_t)>("__sanitizer_symbolize_pc");
  // It writes one string for each inlined function, the innermost first.
  char lines[4096] = "";
  if (symbolize != nullptr) symbolize(code, "%s:%l", lines, sizeof lines - 2);
  for (const char* line = lines; *line != '\0'; line += std::strlen(line) + 1) {
    std::string_view text = line;
    while (text.starts_with("./")) text.remove_prefix(2);
    if (text.ends_with(":0") || text.find("devbin/kernel") != text.npos) continue;
    return concat(" at ", text);
  }
  return "";
}

SharedMemory find_shared_memory(void* dynamic) {
  SharedMemory found{{}, static_cast<char*>(dynamic)};
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* context) {
    auto& memory = *static_cast<SharedMemory*>(context);
    auto* start = static_cast<char*>(library->dlpi_tls_data);
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_TLS || start == nullptr) continue;
      if (memory.dynamic >= start && memory.dynamic < start + segment.p_memsz)
        memory.all = {start, segment.p_memsz};
    }
    return 0;
  };
  dl_iterate_phdr(visit, &found);
  return found;
}

}  // namespace devbin

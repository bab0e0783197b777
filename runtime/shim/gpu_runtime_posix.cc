#include "runtime/shim/gpu_runtime.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "support/text.h"

namespace devbin::shim {
namespace {

using SymbolScope = std::unique_ptr<void, int (*)(void*)>;

/// A file and its dependencies. The program's scope is the global scope.
SymbolScope open_scope(const std::string& name) {
  return {dlopen(name.empty() ? nullptr : name.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose};
}

/// The ELF version of the first definition of `name`, or nothing if it has none of the vendor's.
std::string find_symbol_version(const RuntimeVendor& vendor, void* scope, const char* name) {
  constexpr int kFirstMajor = 10;
  constexpr int kLastMajor = 20;
  const void* first = dlsym(scope, name);
  if (first == nullptr || vendor.symbol_version_prefix == nullptr) return "";
  for (int major = kFirstMajor; major <= kLastMajor; ++major) {
    std::string version = concat(vendor.symbol_version_prefix, major);
    if (dlvsym(scope, name, version.c_str()) == first) return version;
  }
  return "";
}

// dlvsym() alone would skip a definition with no version, such as a preloaded profiler's, which a
// relocation accepts.
void* find_global_symbol(const RuntimeVendor& vendor, void* global, const char* name,
                         const std::string& version) {
  void* first = dlsym(global, name);
  if (first == nullptr || version.empty()) return first;
  void* exact = dlvsym(global, name, version.c_str());
  return exact == first || find_symbol_version(vendor, global, name).empty() ? first : exact;
}

}  // namespace

// calloc() does not touch the fresh pages of a large block.
Container::Container(size_t size) : memory_(std::calloc(size + kAlignment, 1), std::free) {
  if (!memory_) throw std::bad_alloc();
  data_ = static_cast<char*>(memory_.get());
  data_ += -reinterpret_cast<Word>(data_) % kAlignment;
}

// dladdr() would also search the file's symbols one by one.
LoadedFile find_loaded_file(Word address) {
  struct Search {
    Word address;
    const char* name = "";
    Word begin = 0;
    Word end = 0;
  } search{address};
  const auto visit = [](dl_phdr_info* file, size_t /*size*/, void* data) {
    Search& result = *static_cast<Search*>(data);
    Word begin = UINTPTR_MAX;
    Word end = 0;
    for (const auto& segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      begin = std::min<Word>(begin, file->dlpi_addr + segment.p_vaddr);
      end = std::max<Word>(end, file->dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    if (result.address < begin || result.address >= end) return 0;
    result = {result.address, file->dlpi_name, begin, end};
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return {search.name, search.begin, search.end};
}

GpuRuntime bind_runtime(const RuntimeVendor& vendor, const LoadedFile& file) {
  GpuRuntime runtime{&vendor};
  {
    // RTLD_DEFAULT would include the dependencies of whichever library loaded the shim first.
    const SymbolScope global = open_scope("");
    const SymbolScope own = open_scope(file.name);
    const std::string version =
        own ? find_symbol_version(vendor, own.get(), vendor.functions[kRegisterBinary]) : "";
    for (const char* name : vendor.functions) {
      void* function = global ? find_global_symbol(vendor, global.get(), name, version) : nullptr;
      runtime.functions.push_back(function != nullptr || !own ? function : dlsym(own.get(), name));
    }
  }
  dlerror();  // The program must not see our failed lookups.
  return runtime;
}

}  // namespace devbin::shim

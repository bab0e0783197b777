#include "build_tools/shrink/shim_imports.h"

#include <algorithm>

#include "build_tools/formats/names.h"
#include "runtime/shim/repacked_library.h"
#include "support/content_hash.h"
#include "support/text.h"

namespace devbin {
namespace {

// "hipMalloc" and "__hipRegisterVar", but not "hipblasCreate".
bool is_runtime_import(const ElfSymbol& symbol, const HostRuntime& runtime) {
  std::string_view name = symbol.name;
  if (name.starts_with("__")) name.remove_prefix(2);
  const size_t length = runtime.call_prefix.size();
  return !symbol.defined() && name.starts_with(runtime.call_prefix) && name.size() > length &&
         name[length] >= 'A' && name[length] <= 'Z';
}

bool has_hook(const LinkedFile& shim, std::string_view name) {
  const auto& symbols = shim.dynamic_symbols();
  return std::ranges::count(symbols, concat(DEVBIN_SHIM_PREFIX, name), &ElfSymbol::name) != 0;
}

}  // namespace

bool imports_shim(const LinkedFile& file) {
  return std::ranges::any_of(file.dynamic_symbols(), [](const ElfSymbol& symbol) {
    return !symbol.defined() && symbol.name.starts_with("devbin_shim");
  });
}

std::string why_shim_cannot_serve(const LinkedFile& file, const HostRuntime& runtime,
                                  const LinkedFile& shim) {
  std::vector<std::string> unknown;
  for (const ElfSymbol& symbol : file.dynamic_symbols()) {
    if (is_runtime_import(symbol, runtime) && !has_hook(shim, symbol.name) &&
        !runtime.is_plain_call(symbol.name)) {
      unknown.emplace_back(symbol.name);
    }
  }
  if (file.import_slots(runtime.register_function).empty()) {
    return concat("it does not import ", runtime.register_function, ", so it has a static ",
                  runtime.name, " runtime or loads its code by itself; use --keep alone, or link ",
                  runtime.shared_link_hint);
  }
  if (file.elf().header().e_machine != shim.elf().header().e_machine) {
    return "it is for another machine than this devbin and its shim; run devbin on a machine of "
           "that kind, or use --keep alone";
  }
  if (unknown.empty()) return "";
  return concat("it imports ", summarize_names(unknown), " from the ", runtime.name,
                " runtime, which the shim does not know; use --keep alone, or a later devbin");
}

void redirect_imports(const LinkedFile& file, const HostRuntime& runtime, const LinkedFile& shim,
                      ElfEditor& editor) {
  const std::vector<ElfSymbol>& symbols = file.dynamic_symbols();
  for (size_t index = 0; index < symbols.size(); ++index) {
    if (is_runtime_import(symbols[index], runtime) && has_hook(shim, symbols[index].name)) {
      editor.rename_import(index, concat(DEVBIN_SHIM_PREFIX, symbols[index].name));
    }
  }
}

std::string shim_file_name(std::string_view shim) {
  const std::string hash = content_hash(shim);
  return concat("libdevbin_shim-", hash.substr(hash.size() - 8), ".so");
}

Version minimum_glibc(std::string_view shim) {
  constexpr std::string_view kPrefix = "GLIBC_";
  const ElfFile elf(shim);
  Version newest;
  for (const std::string_view name : split(elf.contents(*elf.find_section(".dynstr")), {"\0", 1})) {
    if (!name.starts_with(kPrefix)) continue;
    newest = std::max(newest, parse_version(name.substr(kPrefix.size())).value_or(Version{}));
  }
  return newest;
}

}  // namespace devbin

#include "runtime/name_lookup.h"

#include <algorithm>
#include <vector>

#include "runtime/pack/cxx_name.h"
#include "support/error.h"

namespace devbin {
namespace {

struct NamedCandidate {
  size_t index = 0;
  std::string description;
  std::string symbol;
};

/// Keeps only the closest matches.
class ClosestMatches {
 public:
  void add(NameMatch match, NamedCandidate candidate) {
    if (match == NameMatch::kNone || match < closest_) return;
    if (match > closest_) candidates_.clear();
    closest_ = match;
    candidates_.push_back(std::move(candidate));
  }

  /// Sorted, one on each line. Equal descriptions come from different files, and get their symbols.
  std::string list() {
    constexpr size_t kMaxListed = 12;
    std::ranges::sort(candidates_, {}, &NamedCandidate::description);
    std::string text;
    for (const auto& [index, description, symbol] :
         std::span(candidates_).first(std::min(candidates_.size(), kMaxListed))) {
      const bool is_repeated =
          std::ranges::count(candidates_, description, &NamedCandidate::description) > 1;
      text += concat("\n  ", description, is_repeated ? concat(", as ", symbol) : "");
    }
    if (candidates_.size() <= kMaxListed) return text;
    return concat(text, "\n  and ", candidates_.size() - kMaxListed, " more");
  }

  /// Null if there is none.
  const NamedCandidate* only(std::string_view name, std::string_view module) {
    if (candidates_.size() > 1) {
      fail(Fault::kUsage, "the name '", name, "' is ambiguous in module '", module,
           "'; write one of these:", list());
    }
    return candidates_.empty() ? nullptr : candidates_.data();
  }

 private:
  NameMatch closest_ = NameMatch::kNone;
  std::vector<NamedCandidate> candidates_;
};

ClosestMatches match_kernels(const KernelTable& table, const TypedName& typed) {
  ClosestMatches matches;
  for (size_t index = 0; index < table.size(); ++index) {
    // A mangled name spells out its identifiers.
    if (table.name(index).find(typed.identifier()) == std::string_view::npos) continue;
    const KernelInfo kernel = table.describe(index);
    matches.add(typed.match(kernel.shown_name(), &kernel.params),
                {index, kernel_signature(kernel), kernel.name});
  }
  return matches;
}

std::string hint_for_missing_kernel(const KernelTable& table, std::string_view name) {
  const TypedName typed(name);
  const std::string similar = match_kernels(table, TypedName(typed.identifier())).list();
  if (!similar.empty()) return "; it has:" + similar;

  std::vector<std::string> names;
  for (size_t index = 0; index < table.size(); ++index) {
    const KernelInfo kernel = table.describe(index);
    // Packs of format 1 have no C++ names.
    if (kernel.cxx_name.empty() && kernel.name.starts_with("_Z") &&
        kernel.name.find(concat(name.size(), name)) != std::string::npos) {
      return concat("; use '", kernel.name, "', or pack it again in format 2, which has C++ names");
    }
    names.push_back(kernel.shown_name());
  }
  const std::string closest = suggest_closest(name, names);
  return closest.empty() ? "; 'devbin inspect' lists its kernels" : closest;
}

}  // namespace

size_t find_kernel(const KernelTable& table, std::string_view name, std::string_view module,
                   std::string_view target) {
  const std::string_view bare = name.substr(name.starts_with("::") ? 2 : 0);
  if (const std::optional<size_t> index = table.find(bare)) return *index;
  ClosestMatches matches = match_kernels(table, TypedName(name));
  if (const NamedCandidate* found = matches.only(name, module)) return found->index;
  fail(Fault::kNotFound, "module '", module, "' has no kernel '", bare, "' for ", target,
       hint_for_missing_kernel(table, bare));
}

std::string find_variable_symbol(const KernelTable& table, std::string_view name,
                                 std::string_view module) {
  const TypedName typed(name);
  ClosestMatches matches;
  for (const auto& [symbol, cxx_name] : table.variables()) {
    matches.add(typed.match(cxx_name, nullptr), {0, cxx_name, symbol});
  }
  const NamedCandidate* found = matches.only(name, module);
  return found != nullptr ? found->symbol : "";
}

}  // namespace devbin

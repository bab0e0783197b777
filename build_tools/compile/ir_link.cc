#include "build_tools/compile/ir_link.h"

#include <algorithm>
#include <map>
#include <set>

#include "build_tools/compile/fingerprint.h"
#include "build_tools/compile/tokens.h"
#include "targets/text.h"

namespace devbin {
namespace {

using Words = std::vector<std::string_view>;

/// The tokens of a line, without its comment. A quoted name, such as @"a b", is one token.
Words ir_words(std::string_view line) {
  Words words;
  for (const Token& token : tokenize(line, "_$.@%#!-")) {
    if (token.text == ";") break;
    if (token.text.starts_with('"') && token.space.empty() && !words.empty() &&
        is_any_of(words.back(), {"@", "$", "%"})) {
      words.back() = {words.back().begin(), token.text.end()};
    } else {
      words.push_back(token.text);
    }
  }
  return words;
}

/// A function or a variable. Its views point into the file's text.
struct IrSymbol {
  size_t file = 0;
  std::string_view name;  ///< With its '@'.
  std::string_view line;  ///< The first one.
  Words words;            ///< Of that line.

  bool has(std::string_view word) const { return std::ranges::count(words, word) != 0; }
  bool is_variable() const { return words[0] == name; }
  bool is_kernel() const { return has("amdgpu_kernel") || has("ptx_kernel"); }
  bool is_private() const { return has("internal") || has("private") || has("appending"); }
  bool defines() const { return words[0] != "declare" && !has("external") && !has("extern_weak"); }
  bool is_mergeable() const {
    return has("comdat") || has("weak") || has("weak_odr") || has("linkonce") ||
           has("linkonce_odr");
  }
  /// The word `offset` places after the first `word`, or an empty one.
  std::string_view after(std::string_view word, size_t offset) const {
    const size_t at = static_cast<size_t>(std::ranges::find(words, word) - words.begin()) + offset;
    return at < words.size() ? words[at] : "";
  }
  std::string_view address_space() const { return is_variable() ? after("addrspace", 2) : ""; }
  /// Whether keep_static_variables() marked it. clang's own linkonce variables have a comdat.
  bool is_kept_static() const {
    return is_variable() && has("linkonce_odr") && has("externally_initialized") && !has("comdat");
  }
};

std::vector<IrSymbol> read_ir_symbols(std::string_view text, size_t file = 0) {
  std::vector<IrSymbol> symbols;
  for (const std::string_view line : split(text, "\n")) {
    if (!line.starts_with('@') && !line.starts_with("define ") && !line.starts_with("declare ")) {
      continue;
    }
    IrSymbol symbol{.file = file, .line = line, .words = ir_words(line)};
    const auto name =
        std::ranges::find_if(symbol.words, [](std::string_view word) { return word[0] == '@'; });
    if (name == symbol.words.end()) continue;
    symbol.name = *name;
    symbols.push_back(std::move(symbol));
  }
  return symbols;
}

/// Functions, variables, types and attribute groups. Metadata is left out.
DefinitionTokens ir_definition_tokens(std::string_view text) {
  DefinitionTokens definitions;
  Words* current = nullptr;
  bool in_function = false;
  for (const std::string_view line : split(text, "\n")) {
    Words words = ir_words(line);
    std::erase_if(words, [](std::string_view word) { return word[0] == '!'; });
    if (words.empty()) continue;
    if (line.starts_with('@') || line.starts_with('%') || line.starts_with("define ") ||
        line.starts_with("attributes ")) {
      const auto name = std::ranges::find_if(words, [&](std::string_view word) {
        return word[0] == (words[0] == "define" ? '@' : words[0] == "attributes" ? '#' : line[0]);
      });
      current = name != words.end() ? &definitions[*name] : nullptr;
    }
    if (current != nullptr) current->insert(current->end(), words.begin(), words.end());
    in_function = line.starts_with("define ") || (in_function && line != "}");
    if (!in_function) current = nullptr;
  }
  return definitions;
}

/// Replacements for parts of a text, which are given as views into it.
class TextEdits {
 public:
  void replace(std::string_view part, std::string with) {
    edits_[part.data()] = {part.size(), std::move(with)};
  }

  std::string apply(std::string_view text) const {
    std::string result;
    const char* copied = text.data();
    for (const auto& [start, edit] : edits_) {
      result.append(copied, start).append(edit.second);
      copied = start + edit.first;
    }
    return result.append(copied, text.data() + text.size());
  }

 private:
  std::map<const char*, std::pair<size_t, std::string>> edits_;
};

class IrSeparator {
 public:
  IrSeparator(std::span<const IrFile> files, bool relocatable)
      : files_(files), relocatable_(relocatable), renamed_(files.size()), edits_(files.size()) {
    std::map<std::string_view, std::vector<IrSymbol>> by_name;
    for (size_t file = 0; file < files.size(); ++file) {
      for (IrSymbol& symbol : read_ir_symbols(files[file].text, file)) {
        if (is_kept_static(symbol)) {
          edits_[file].replace(*std::ranges::find(symbol.words, "linkonce_odr"), "");
        }
        if (!symbol.is_private()) by_name[symbol.name].push_back(std::move(symbol));
      }
    }
    for (auto& [name, symbols] : by_name) {
      if (symbols.size() == 1) continue;
      separate_dynamic_shared(symbols);
      std::erase_if(symbols, [](const IrSymbol& symbol) { return !symbol.defines(); });
      if (symbols.size() > 1) separate_definitions(symbols);
    }
  }

  const std::vector<std::string>& notes() const { return notes_; }

  std::string edited_text(size_t file) {
    const std::string& text = files_[file].text;
    for (const std::string_view line :
         split(renamed_[file].empty() ? std::string_view() : text, "\n")) {
      for (const std::string_view word : ir_words(line)) {
        // A comdat has the name of its symbol, after a '$'.
        if ((word[0] != '@' && word[0] != '$') || !renamed_[file].contains(word.substr(1)))
          continue;
        const size_t end = word.size() - (word.ends_with('"') ? 1 : 0);
        edits_[file].replace(word, concat(word.substr(0, end), "$file", file, word.substr(end)));
      }
    }
    return edits_[file].apply(text);
  }

 private:
  bool stands_alone(const IrSymbol& symbol) const {
    return files_[symbol.file].is_hip && !relocatable_;
  }
  bool is_kept_static(const IrSymbol& symbol) const {
    return files_[symbol.file].is_hip && symbol.is_kept_static();
  }
  void rename(const IrSymbol& symbol) { renamed_[symbol.file].insert(symbol.name.substr(1)); }

  /// All `extern` arrays in shared memory begin at the same address, so each file can keep its own
  /// declaration, and with it its own alignment.
  void separate_dynamic_shared(const std::vector<IrSymbol>& symbols) {
    const bool is_defined = std::ranges::any_of(symbols, &IrSymbol::defines);
    const bool is_aligned_alike = std::ranges::all_of(symbols, [&](const IrSymbol& symbol) {
      return symbol.after("align", 1) == symbols[0].after("align", 1);
    });
    for (const IrSymbol& symbol : symbols) {
      if (symbol.defines() || symbol.address_space() != "3") continue;
      if (is_defined ? stands_alone(symbol) : !is_aligned_alike) rename(symbol);
    }
  }

  std::string fingerprint_of(const IrSymbol& symbol) {
    const auto [entry, is_new] = definitions_.try_emplace(symbol.file);
    if (is_new) entry->second = ir_definition_tokens(files_[symbol.file].text);
    return fingerprint(entry->second, symbol.name);
  }

  /// Whether they are instances of one template, or weak, and yet not the same code.
  bool are_differing_kernels(const std::vector<IrSymbol>& symbols) {
    if (relocatable_ || !symbols[0].is_kernel()) return false;
    if (!std::ranges::all_of(symbols, &IrSymbol::is_mergeable)) return false;
    const std::string expected = fingerprint_of(symbols[0]);
    return std::ranges::any_of(
        symbols, [&](const IrSymbol& symbol) { return fingerprint_of(symbol) != expected; });
  }

  void separate_definitions(const std::vector<IrSymbol>& symbols) {
    const bool kernels_differ = are_differing_kernels(symbols);
    bool needs_note = false;
    for (const IrSymbol& symbol : symbols) {
      // clang exports a static kernel too, but gives only the others protected visibility.
      const bool is_static_kernel = symbol.has("comdat") && !symbol.has("protected");
      const bool is_own = stands_alone(symbol) && (!symbol.is_kernel() || is_static_kernel);
      if (!is_own && !kernels_differ && !is_kept_static(symbol)) continue;
      rename(symbol);
      needs_note = needs_note || symbol.is_kernel() || symbol.has("externally_initialized");
    }
    // Unoptimized code keeps the variables behind HIP's threadIdx and the like.
    if (!needs_note || symbols[0].name.find("__HIP_") != std::string_view::npos) return;
    notes_.push_back(kept_apart_note(symbols[0].name.substr(1), files_[symbols[0].file].name,
                                     files_[symbols.back().file].name));
  }

  std::span<const IrFile> files_;
  bool relocatable_;
  std::vector<std::set<std::string_view>> renamed_;
  std::vector<TextEdits> edits_;
  std::map<size_t, DefinitionTokens> definitions_;
  std::vector<std::string> notes_;
};

}  // namespace

std::string keep_static_variables(std::string_view text) {
  TextEdits edits;
  for (const IrSymbol& symbol : read_ir_symbols(text)) {
    // "_ZZ" is a function's own static, and "_ZG" and "_ZT" are the compiler's.
    if (!symbol.is_variable() || symbol.after("=", 1) != "internal" ||
        !symbol.name.starts_with("@_Z") || symbol.has("externally_initialized") ||
        is_any_of(symbol.name.substr(0, 4), {"@_ZZ", "@_ZG", "@_ZT"})) {
      continue;
    }
    // `__constant__` and `const` look the same here. Only a constant without a value is surely
    // meant to be set by the host.
    const bool is_unset =
        symbol.line.find(" zeroinitializer, align") != std::string_view::npos ||
        is_any_of(symbol.after("constant", 2), {"0", "0.000000e", "0xH0000", "0xR0000"}) ||
        symbol.line.find(" null, align") != std::string_view::npos;
    const std::string_view kind = symbol.after("addrspace", 4);
    if (kind == "global" ? symbol.address_space() != "1"
                         : kind != "constant" || symbol.address_space() != "4" || !is_unset) {
      continue;
    }
    // With linkonce_odr, the optimizer may still drop a variable that no kernel uses.
    edits.replace(symbol.after("=", 1), "linkonce_odr protected");
    edits.replace(kind, concat("externally_initialized ", kind));
  }
  return edits.apply(text);
}

std::vector<std::string> separate_ir_files(std::span<IrFile> files, bool relocatable) {
  IrSeparator separator(files, relocatable);
  for (size_t file = 0; file < files.size(); ++file) files[file].text = separator.edited_text(file);
  return separator.notes();
}

bool defines_symbol_with_prefix(std::string_view text, std::string_view prefix) {
  return std::ranges::any_of(read_ir_symbols(text), [&](const IrSymbol& symbol) {
    return symbol.defines() && !symbol.is_private() && symbol.name.substr(1).starts_with(prefix);
  });
}

}  // namespace devbin

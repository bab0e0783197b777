#include "build_tools/compile/ptx_link.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <memory>
#include <set>

#include "build_tools/compile/tokens.h"
#include "build_tools/formats/ptx.h"
#include "build_tools/formats/ptx_tokens.h"
#include "targets/error.h"

namespace devbin {
namespace {

/// One declaration, definition or directive at the top level of a file.
struct PtxItem {
  size_t file = 0;
  std::vector<Token> tokens;
  std::string_view linkage;  ///< ".visible", ".extern", ".weak", ".common", or empty.
  std::string_view kind;     ///< ".entry", ".func", ".file", ".section", or a state space.
  std::string name;
  size_t body = 0;  ///< The index of the token that opens a function's body, if it has one.

  bool is_code() const { return kind == ".entry" || kind == ".func"; }
  bool defines() const { return !name.empty() && (is_code() ? body != 0 : linkage != ".extern"); }
};

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_ptx_name(std::string_view word) {
  return std::isalpha(static_cast<unsigned char>(word[0])) != 0 || word[0] == '_' || word[0] == '$';
}

/// Reads the item that starts at `at`, and moves `at` past it.
PtxItem read_ptx_item(const std::vector<Token>& tokens, size_t& at) {
  PtxItem item;
  const size_t start = at;
  const auto take = [&] { item.tokens.push_back(tokens[at++]); };
  if (is_any_of(tokens[at].text, {".version", ".target", ".address_size", ".file"})) {
    item.kind = tokens[at].text;
    take();
    while (at < tokens.size() && !tokens[at].starts_line) take();
    return item;
  }
  for (int depth = 0; at < tokens.size();) {
    const std::string_view word = tokens[at].text;
    if (word == "{" && depth == 0 && item.is_code()) item.body = at - start;
    take();
    depth += is_any_of(word, {"(", "{"}) ? 1 : is_any_of(word, {")", "}"}) ? -1 : 0;
    if (depth != 0) continue;
    if (word == "}" && (item.body != 0 || item.kind == ".section")) break;
    // A .pragma may stand between a function's parameters and its body.
    if (word == ";" && !(item.is_code() && tokens[at - 3].text == ".pragma")) break;
    if (is_any_of(word, {".visible", ".extern", ".weak", ".common"})) {
      item.linkage = word;
    } else if (item.kind.empty()) {
      item.kind = word;
    } else if (item.name.empty() && item.kind != ".alias" && is_ptx_name(word)) {
      item.name = word;
    }
  }
  return item;
}

bool is_ptx_system_call(const PtxItem& item) {
  return item.kind == ".shared" || driver_supplies_function(item.name);
}

/// nvcc marks these .weak only in relocatable code. Of C++'s mangled names, only those of a
/// template's instances hold the return type.
bool is_template_kernel(const PtxItem& item) {
  if (item.kind != ".entry" || !item.name.starts_with("_Z")) return false;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(item.name.c_str(), nullptr, nullptr, nullptr), std::free);
  // What is too intricate for the demangler is a template too.
  return !text || std::string_view(text.get()).starts_with("void ");
}

/// Whether the host might ask for it by name. nvcc's PTX does not show which variables are static.
bool is_users_variable(const PtxItem& item) {
  const auto holds = [&](const char* part) { return item.name.find(part) != std::string::npos; };
  return is_any_of(item.kind, {".global", ".const"}) && !item.name.starts_with("__") &&
         !is_any_of(item.name.substr(0, 3), {"_ZL", "_ZZ", "_ZT"}) && !holds("$") &&
         !holds("_INTERNAL_") && !holds("_GLOBAL__N");
}

class PtxLinker {
 public:
  explicit PtxLinker(std::span<const PtxFile> files) : files_(files), renamed_(files.size()) {
    for (size_t file = 0; file < files.size(); ++file) {
      const std::vector<Token> tokens = tokenize(files[file].text, "_$%.");
      for (size_t at = 0; at < tokens.size();) {
        items_.push_back(read_ptx_item(tokens, at));
        items_.back().file = file;
      }
    }
    rename_local_names();
    choose_definitions();
    for (const PtxItem& item : items_) {
      if (item.kind != ".func" && item.linkage != ".extern") mark_used(item);
    }
  }

  const std::vector<std::string>& notes() const { return notes_; }

  std::string write() const {
    std::string text;
    std::set<std::string> declared;
    for (const PtxItem& item : items_) {
      if (is_any_of(item.kind, {".version", ".target", ".address_size"})) continue;
      if (item.name.empty()) {
        text += spell(item, item.tokens.size());
        continue;
      }
      if (!used_.contains(item.name)) continue;
      const auto found = definitions_.find(item.name);
      if (found == definitions_.end() && !is_ptx_system_call(item)) {
        fail(Fault::kFailed, "'", item.name, "' is used by ", files_[item.file].name,
             " and defined in no source; where it is in another CUDA source, ask for relocatable ",
             "device code");
      }
      // A name must be declared before its use, and only as it is defined.
      const PtxItem& chosen = found != definitions_.end() ? *found->second : item;
      const bool is_first = declared.insert(item.name).second;
      if (chosen.body != 0 && &chosen != &item) {
        if (is_first && chosen.kind == ".func") text += spell(chosen, chosen.body) + ";\n";
      } else if (is_first || chosen.body != 0) {
        text += spell(chosen, chosen.tokens.size());
      }
    }
    return text;
  }

 private:
  void rename_local_names() {
    std::map<std::string, std::set<size_t>> files_by_name;
    for (const PtxItem& item : items_) files_by_name[item.name].insert(item.file);
    for (PtxItem& item : items_) {
      if (!item.name.empty() && item.linkage.empty() && files_by_name[item.name].size() > 1) {
        const std::set<size_t>& owners = files_by_name[item.name];
        if (item.file == *owners.begin() && is_users_variable(item)) {
          notes_.push_back(concat("'", item.name, "' is in both ", files_[item.file].name, " and ",
                                  files_[*owners.rbegin()].name,
                                  "; each keeps its own, so the host ",
                                  "cannot look it up; if it needs to, rename one"));
        }
        item.name = renamed_[item.file][item.name] = concat(item.name, "$file", item.file);
      }
      if (item.kind != ".section" || files_.size() == 1) continue;
      if (item.tokens[1].text == ".debug_info") {
        fail(Fault::kFailed, "the debug information of ", files_[item.file].name, " cannot be ",
             "joined with other PTX; ask for relocatable device code, or for line numbers only");
      }
      for (const Token& token : item.tokens) {
        const std::string label(token.text);
        if (label.starts_with('$')) renamed_[item.file][label] = concat(label, "$file", item.file);
      }
    }
  }

  void choose_definitions() {
    const auto yields = [](const PtxItem& item) {
      return is_any_of(item.linkage, {".weak", ".common"}) || is_template_kernel(item);
    };
    for (const PtxItem& item : items_) {
      if (!item.defines()) continue;
      const auto [entry, is_new] = definitions_.try_emplace(item.name, &item);
      if (is_new || yields(item)) continue;
      if (!yields(*entry->second)) {
        fail(Fault::kFailed, "'", item.name, "' is defined in both ",
             files_[entry->second->file].name, " and ", files_[item.file].name);
      }
      entry->second = &item;
    }
  }

  void mark_used(const PtxItem& root) {
    used_.insert(root.name);
    for (std::vector<const PtxItem*> pending = {&root}; !pending.empty();) {
      const PtxItem& item = *pending.back();
      pending.pop_back();
      for (const Token& token : item.tokens) {
        if (!is_ptx_name(token.text)) continue;
        const std::string name = final_name(item, token.text);
        if (used_.insert(name).second && definitions_.contains(name)) {
          pending.push_back(definitions_.at(name));
        }
      }
    }
  }

  std::string final_name(const PtxItem& item, std::string_view word) const {
    const auto found = renamed_[item.file].find(word);
    return found != renamed_[item.file].end() ? found->second : std::string(word);
  }

  /// The first `count` tokens, with their spacing and without comments.
  std::string spell(const PtxItem& item, size_t count) const {
    constexpr uint32_t kMostSourceFiles = 1000;  // Of one PTX file, in its line numbers.
    std::string text;
    std::string_view previous;
    for (const Token& token : std::span(item.tokens).first(count)) {
      text += token.starts_line ? "\n" : "";
      text += token.space;
      if (is_any_of(previous, {".file", ".loc", "inlined_at"})) {
        text += concat(parse_number(token.text).value_or(0) + item.file * kMostSourceFiles);
      } else if (item.kind == ".file" && token.text.starts_with("\"./")) {
        text += concat('"', token.text.substr(3));  // clang adds it only to a relative path.
      } else {
        text += final_name(item, token.text);
      }
      previous = token.text;
    }
    return text + "\n";
  }

  std::span<const PtxFile> files_;
  std::vector<PtxItem> items_;
  std::vector<std::map<std::string, std::string, std::less<>>> renamed_;
  std::map<std::string, const PtxItem*> definitions_;
  std::set<std::string> used_;
  std::vector<std::string> notes_;
};

/// ".version", its number, ".target" and its name, with which all PTX begins.
std::array<std::string_view, 4> ptx_head_tokens(const PtxFile& file) {
  PtxTokens reader(file.text);
  const std::array tokens = {reader.next(), reader.next(), reader.next(), reader.next()};
  if (tokens[0] != ".version" || !parse_version(tokens[1]) || tokens[2] != ".target" ||
      !parse_nvidia_name(tokens[3])) {
    fail(Fault::kBadInput, file.name, " is not PTX: it does not begin with .version and .target");
  }
  return tokens;
}

std::string ptx_head_text(const PtxHead& head) {
  const NvidiaName sm{false, head.target.number, head.target.suffix};
  return concat(".version ", head.isa.text(), "\n.target ", sm.text());
}

}  // namespace

PtxHead read_ptx_head(const PtxFile& file) {
  const auto tokens = ptx_head_tokens(file);
  return {*parse_version(tokens[1]), *parse_nvidia_name(tokens[3])};
}

std::string with_ptx_head(const PtxFile& file, const PtxHead& head) {
  const auto tokens = ptx_head_tokens(file);
  const std::string_view before(file.text.data(), tokens[0].data());
  const std::string_view after(tokens[3].end(), file.text.data() + file.text.size());
  return concat(before, ptx_head_text(head), after);
}

LinkedPtx link_ptx(std::span<const PtxFile> files, const PtxHead& head) {
  const PtxLinker linker(files);
  const std::string items = linker.write();
  const bool has_debug = items.find(".debug_info") != std::string::npos;
  return {concat("// Linked by devbin.\n", ptx_head_text(head), has_debug ? ", debug" : "",
                 "\n.address_size 64\n", items),
          linker.notes()};
}

}  // namespace devbin

#include "build_tools/manifest/source_declarations.h"

#include <algorithm>
#include <cctype>

#include "build_tools/formats/cxx_types.h"
#include "support/files.h"
#include "support/text.h"
#include "support/tokens.h"

namespace devbin {
namespace {

enum class Branch : uint8_t { kAlways, kConditional, kElse };

/// Collects meanings, and tells whether one of them must apply.
class MeaningSet {
 public:
  void add(const std::string& name, Words meaning, Branch branch) {
    meanings_[name].insert(std::move(meaning));
    branches_[name].insert(branch);
  }

  /// `#if` and `#else` together define a name. `#if` alone leaves room for a system header's
  /// meaning, or for a compiler option's.
  Meanings finish() && {
    for (const auto& [name, branches] : branches_) {
      if (!branches.contains(Branch::kAlways) && branches.size() < 2)
        meanings_[name].insert({kUnreadable});
    }
    return std::move(meanings_);
  }

 private:
  Meanings meanings_;
  std::map<std::string, std::set<Branch>> branches_;
};

/// A file's words without its directives.
class SourceWords {
 public:
  SourceWords(std::string_view text, MeaningSet& macros) {
    const std::vector<Token> tokens = tokenize(without_byte_order_mark(text), "_$");
    for (size_t at = 0; at < tokens.size();) {
      const size_t start = at++;
      add(tokens[start].text);
      if (tokens[start].text != "#" || !tokens[start].starts_line) continue;
      Words line;
      for (; at < tokens.size() && (!tokens[at].starts_line || tokens[at - 1].text == "\\"); ++at) {
        if (tokens[at].text != "\\") line.emplace_back(tokens[at].text);
      }
      const bool is_guard = line.size() == 2 && line[0] == "ifndef" && at + 3 < tokens.size() &&
                            tokens[at + 1].text == "define" && tokens[at + 2].text == line[1] &&
                            tokens[at + 3].starts_line;
      if (!line.empty()) follow_condition(line[0], is_guard);
      if (line.size() < 2 || line[0] != "define") continue;
      const bool takes_arguments =
          line.size() > 2 && line[2] == "(" && tokens[start + 3].space.empty();
      macros.add(line[1],
                 takes_arguments ? Words{kUnreadable} : Words(line.begin() + 2, line.end()),
                 branch_);
    }
  }

  std::span<const std::string> words() const { return words_; }
  Branch branch_at(size_t index) const { return branches_[index]; }

 private:
  struct Condition {
    Branch outside = Branch::kAlways;
    int braces = 0;
  };

  void add(std::string_view word) {
    braces_ += word == "{" ? 1 : word == "}" ? -1 : 0;
    words_.emplace_back(word);
    branches_.push_back(branch_);
  }

  void follow_condition(std::string_view directive, bool is_guard) {
    if (directive.starts_with("if")) {
      conditions_.push_back({branch_, braces_});
      if (!is_guard) branch_ = Branch::kConditional;
    } else if (directive == "endif" && !conditions_.empty()) {
      branch_ = conditions_.back().outside;
      conditions_.pop_back();
    } else if (directive.starts_with("el") && !conditions_.empty()) {
      // Each branch may open the same function's body.
      while (braces_ > conditions_.back().braces) add("}");
      const bool covers_the_rest =
          directive == "else" && conditions_.back().outside == Branch::kAlways;
      branch_ = covers_the_rest ? Branch::kElse : Branch::kConditional;
    }
  }

  Words words_;
  std::vector<Branch> branches_;
  std::vector<Condition> conditions_;
  Branch branch_ = Branch::kAlways;
  int braces_ = 0;
};

/// `words` are what follows `typedef`. A struct's own name stands for itself.
void read_typedef(std::span<const std::string> words, Branch branch, MeaningSet& aliases) {
  const auto name = std::ranges::find_if(words.rbegin(), words.rend(), is_name_word);
  if (name == words.rend()) return;
  if (has_word(words, {"{"}) && name == words.rbegin() && words[words.size() - 2] == "}") {
    aliases.add(*name, {*name}, Branch::kAlways);
  } else if (!has_word(words, {"{", "(", "[", ",", "#"})) {
    aliases.add(*name, {words.begin(), std::prev(name.base())}, branch);
  } else {
    // An array, a function, or several names. Any word outside braces may be one of them.
    for (size_t at = 0; at < words.size();
         at = words[at] == "{" ? after_word_group(words, at) : at + 1) {
      const bool ends_name =
          at + 1 == words.size() || is_any_of(words[at + 1], {",", "[", ")", "__attribute__"});
      if (ends_name && is_name_word(words[at]) && builtin_type_size(words[at]) == 0) {
        aliases.add(words[at], {kUnreadable}, branch);
      }
    }
  }
}

void read_global_scope(const SourceWords& source, MeaningSet& aliases, Meanings& tags,
                       Meanings& functions) {
  const std::span words = source.words();
  for (size_t at = 0; at + 2 < words.size();) {
    const bool is_template = at > 0 && words[at - 1] == ">";
    const auto function = functions.find(words[at]);
    if (words[at] == "typedef" || words[at] == "using") {
      size_t end = at + 1;
      while (end < words.size() && words[end] != ";") end = after_word_group(words, end);
      const auto body = words.subspan(at + 1, end - at - 1);
      if (words[at] == "typedef") read_typedef(body, source.branch_at(at), aliases);
      if (words[at] == "using" && !is_template && body.size() > 2 && body[1] == "=") {
        aliases.add(body[0], {body.begin() + 2, body.end()}, source.branch_at(at));
      }
      at = end;
    } else if (function != functions.end() && words[at + 1] == "(") {
      const size_t end = after_word_group(words, at + 1);
      if (end >= at + 3) function->second.emplace(&words[at + 2], &words[end - 1]);
      at = end;
    } else {
      if (is_any_of(words[at], {"struct", "union", "enum"}) && words[at + 2] == "{" &&
          !is_template && (at == 0 || words[at - 1] != "enum")) {
        tags[words[at + 1]] = {{words[at], words[at + 1]}};
      }
      at = words[at] == "\"C\"" && words[at + 1] == "{" ? at + 2 : after_word_group(words, at);
    }
  }
}

}  // namespace

bool is_name_word(std::string_view word) {
  return is_spelled_with(lower_case(word), "_$") &&
         std::isdigit(static_cast<uint8_t>(word[0])) == 0;
}

bool has_word(std::span<const std::string> words, std::initializer_list<std::string_view> any) {
  return std::ranges::any_of(words, [&](const std::string& word) { return is_any_of(word, any); });
}

size_t after_word_group(std::span<const std::string> words, size_t at) {
  int depth = 0;
  do {
    depth += is_any_of(words[at], {"(", "[", "{"})   ? 1
             : is_any_of(words[at], {")", "]", "}"}) ? -1
                                                     : 0;
  } while (++at < words.size() && depth > 0);
  return at;
}

Declarations read_declarations(std::span<const std::string> texts,
                               std::span<const std::string> function_names) {
  Declarations found;
  for (const std::string& name : function_names) found.functions.try_emplace(name);
  MeaningSet macros;
  MeaningSet aliases;
  Meanings tags;
  for (const std::string& text : texts) {
    read_global_scope(SourceWords(text, macros), aliases, tags, found.functions);
  }
  found.macros = std::move(macros).finish();
  found.aliases = std::move(aliases).finish();
  found.aliases.merge(tags);  // C needs the keyword unless there is a typedef.
  return found;
}

}  // namespace devbin

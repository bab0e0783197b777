#include "build_tools/embed/standalone.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "build_tools/embed/blob.h"
#include "build_tools/embed/selection_table.h"
#include "build_tools/formats/names.h"
#include "runtime/pack/payload.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/report.h"

namespace devbin {
namespace {

// It only reads a name and looks it up: the rows hold every decision. It has no local array and no
// copying loop, for which a compiler would add calls to the C library.
constexpr std::string_view kSelectorDefinitions = R"(#include <stdint.h>

/* Each table ends with an unused entry, since C has no empty arrays. */
static const devbin_file {id}_devbin_images[] = {{
{images}    {{NULL, NULL, 0}}}};

/* The devices `stem` + `first` to `stem` + `last`, where 0 stands for no number, get `image` of
   their module. `combinations` has a bit for each combination of target features. */
static const struct {id}_devbin_row {{
  char stem[{stem_size}];
  uint32_t first, last, combinations, image;
}} {id}_devbin_rows[] = {{
{rows}    {{"", 0, 0, 0, 0}}}};

/* Sorted by name. */
static const struct {id}_devbin_module {{
  const char* name;
  uint32_t first_row, end_row, first_image;
}} {id}_devbin_modules[] = {{
{modules}    {{NULL, 0, 0, 0}}}};

static const char* const {id}_devbin_features[] = {{{features}NULL}};
static const char* const {id}_devbin_isa_prefixes[] = {{{isa_prefixes}NULL}};

static int {id}_devbin_is_digit(char c) {{ return c >= '0' && c <= '9'; }}

/* What follows `word` at the start of `text`, in any letter case; else NULL. */
static const char* {id}_devbin_after(const char* text, const char* word) {{
  for (; *word; ++text, ++word) {{
    if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word) return NULL;
  }}
  return text;
}}

/* The bit for features such as ":sramecc+:xnack-"; 0 for any other text. */
static uint32_t {id}_devbin_combination(const char* text) {{
  uint32_t combination = 0;
  while (*text == ':') {{
    const char* const* feature = {id}_devbin_features;
    const char* sign = NULL;
    uint32_t weight = 1;
    for (; *feature; ++feature, weight *= 3) {{
      sign = {id}_devbin_after(text + 1, *feature);
      if (sign) break;
    }}
    if (!sign || (*sign != '+' && *sign != '-') || combination / weight % 3 != 0) return 0;
    combination += *sign == '+' ? weight : 2 * weight;
    text = sign + 1;
  }}
  return *text ? 0 : (uint32_t)1 << combination;
}}

static int {id}_devbin_row_has(const struct {id}_devbin_row* row, const char* device) {{
  const int is_capability = {id}_devbin_is_digit(*device); /* "8.9" and "89" mean "sm_89". */
  const char* text = {id}_devbin_after(is_capability ? "sm_" : device, row->stem);
  uint32_t number = 0;
  if (text && is_capability) text = *text ? NULL : device;
  if (!text || *text == '0') return 0;
  for (; {id}_devbin_is_digit(*text); ++text) {{
    if (number > {largest_number}u / 10) return 0;
    number = number * 10 + (uint32_t)(*text - '0');
    if (is_capability && text[1] == '.' && {id}_devbin_is_digit(text[2]) && !text[3]) ++text;
  }}
  return number >= row->first && number <= row->last &&
         (row->combinations & {id}_devbin_combination(text)) != 0;
}}

static const struct {id}_devbin_module* {id}_devbin_find_module(const char* name) {{
  size_t first = 0, end = {module_count};
  while (first < end) {{
    const size_t middle = first + (end - first) / 2;
    const char* known = {id}_devbin_modules[middle].name;
    size_t i = 0;
    while (name[i] && name[i] == known[i]) ++i;
    if (name[i] == known[i]) return &{id}_devbin_modules[middle];
    if ((unsigned char)name[i] < (unsigned char)known[i]) {{
      end = middle;
    }} else {{
      first = middle + 1;
    }}
  }}
  return NULL;
}}

const devbin_file* {id}_select(const char* module_name, const char* device) {{
  const struct {id}_devbin_module* found = {id}_devbin_find_module(module_name ? module_name : "");
  const char* const* prefix;
  uint32_t i;
  if (!found || !device) return NULL;
  for (prefix = {id}_devbin_isa_prefixes; *prefix; ++prefix) {{
    const char* target_id = {id}_devbin_after(device, *prefix);
    if (target_id) {{
      device = target_id;
      break;
    }}
  }}
  for (i = found->first_row; i < found->end_row; ++i) {{
    const struct {id}_devbin_row* row = &{id}_devbin_rows[i];
    if ({id}_devbin_row_has(row, device)) return &{id}_devbin_images[found->first_image + row->image];
  }}
  return NULL;
}}
)";

std::string list_of_literals(const auto& texts) {
  std::string list;
  for (const auto& text : texts) list += string_literal(text) + ", ";
  return list;
}

class StandaloneWriter {
 public:
  StandaloneWriter(const TargetMap& map, const fs::path& pack, std::string symbol, OutputFile& data)
      : map_(map),
        file_(pack),
        toc_(file_.bytes()),
        side_directory_(fs::canonical(pack).parent_path()),
        symbol_(std::move(symbol)),
        data_(data) {}

  std::string write(const std::string& id) {
    append_aligned(kGeneratedBanner);
    for (uint64_t first = 0; first < toc_.entry_count();) {
      const TocEntry entry = toc_.entry(first);
      const uint64_t end =
          std::max(first + 1, toc_.find_variant(entry.module, entry.variant).second);
      add_module(first, end);
      first = end;
    }
    report_omissions();
    std::string modules;
    for (const auto& [name, fields] : modules_)
      modules += fmt::format("    {{{}, {}}},\n", string_literal(name), fields);
    using fmt::arg;
    return fmt::format(kSelectorDefinitions, arg("id", id), arg("images", images_),
                       arg("rows", rows_), arg("stem_size", longest_stem_ + 1),
                       arg("modules", modules), arg("module_count", modules_.size()),
                       arg("features", list_of_literals(selection_features(map_))),
                       arg("isa_prefixes", list_of_literals(kIsaPrefixes)),
                       arg("largest_number", kLargestDeviceNumber));
  }

 private:
  /// The rows for one list of candidates. Most modules of a pack share theirs.
  struct Table {
    std::vector<Candidate> candidates;
    std::set<size_t> selected;  ///< The candidates that some device gets.
    size_t first_row = 0;
    size_t end_row = 0;
  };

  void add_module(uint64_t first, uint64_t end) {
    std::vector<TocEntry> entries;
    std::vector<Candidate> candidates;
    for (uint64_t index = first; index < end; ++index) {
      const TocEntry& entry = entries.emplace_back(toc_.entry(index));
      candidates.push_back({std::string(entry.target), entry.rule});
    }
    const Table& table = table_for(std::move(candidates));
    const std::string variant = entries[0].variant.empty() ? "" : concat('@', entries[0].variant);
    const std::string name = concat(entries[0].module, variant);
    modules_[name] = concat(table.first_row, ", ", table.end_row, ", ", image_count_);
    // As in the runtime, the only module of a pack needs no name.
    if (toc_.entry(0).module == toc_.entry(toc_.entry_count() - 1).module)
      modules_[variant] = modules_[name];
    for (size_t i = 0; i < entries.size(); ++i) {
      if (table.selected.contains(i)) {
        add_image(entries[i]);
      } else {
        never_selected_.push_back(concat(entries[i].target, " of '", name, "'"));
      }
    }
  }

  const Table& table_for(std::vector<Candidate> candidates) {
    const auto known = std::ranges::find(tables_, candidates, &Table::candidates);
    if (known != tables_.end()) return *known;
    const std::vector<SelectionRow> rows = tabulate_selection(map_, candidates);
    const size_t first_row = tables_.empty() ? 0 : tables_.back().end_row;
    Table table{std::move(candidates), {}, first_row, first_row + rows.size()};
    for (const SelectionRow& row : rows) table.selected.insert(row.image);
    for (const SelectionRow& row : rows) {
      const auto image = std::distance(table.selected.begin(), table.selected.find(row.image));
      rows_ += fmt::format("    {{{}, {}, {}, {:#x}, {}}},\n", string_literal(row.stem), row.first,
                           row.last, row.combinations, image);
      longest_stem_ = std::max(longest_stem_, row.stem.size());
    }
    return tables_.emplace_back(std::move(table));
  }

  void add_image(const TocEntry& entry) {
    const Payload payload = read_payload(toc_, entry.index, side_directory_);
    const PayloadChecksum checksum = payload_checksum(payload.image, "");
    const auto [stored, is_new] = offsets_.try_emplace({checksum.low, checksum.high}, data_size_);
    if (is_new) append_aligned(payload.image);
    images_ += fmt::format("    {{{}, {} + {}u, {}u}},\n", string_literal(entry.target), symbol_,
                           stored->second, payload.image.size());
    ++image_count_;
    for (const auto& [key, value] : entry.attributes) attributes_.emplace(key);
  }

  void append_aligned(std::string_view bytes) {
    const uint64_t size = pack_aligned(bytes.size() + 1);
    data_.write(bytes);
    data_.write(std::string(size - bytes.size(), '\0'));
    data_size_ += size;
  }

  void report_omissions() const {
    if (!never_selected_.empty()) {
      report_note(concat("left out ", count_of(never_selected_.size(), "image"),
                         " that no device gets with the newest driver: ",
                         printable(summarize_names(never_selected_))));
    }
    if (!attributes_.empty()) {
      const std::vector<std::string> keys(attributes_.begin(), attributes_.end());
      report_note(concat("left out the images' attributes, which only the runtime returns: ",
                         printable(summarize_names(keys))));
    }
  }

  const TargetMap& map_;
  const MappedFile file_;
  const Toc toc_;
  const std::string side_directory_;
  const std::string symbol_;
  OutputFile& data_;
  uint64_t data_size_ = 0;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> offsets_;  // By checksum.

  std::vector<Table> tables_;
  std::string rows_;
  size_t longest_stem_ = 0;
  std::string images_;
  size_t image_count_ = 0;
  std::map<std::string, std::string> modules_;  // The other fields, by name.

  std::vector<std::string> never_selected_;
  std::set<std::string> attributes_;
};

}  // namespace

std::string write_standalone(const TargetMap& map, const fs::path& pack, const std::string& name,
                             const std::string& symbol, OutputFile& data) {
  return about(pack.string(),
               [&] { return StandaloneWriter(map, pack, symbol, data).write(name); });
}

}  // namespace devbin

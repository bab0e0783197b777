#include "build_tools/compile/input_watch.h"

#include <algorithm>
#include <sstream>

#include "build_tools/compile/source_text.h"
#include "build_tools/manifest/input_set.h"
#include "build_tools/module/compiler_options.h"
#include "support/content_hash.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace devbin {

namespace {

/// A stamp file is rows of three fields, each ended by a NUL: a role, a path or name, and a value.
/// It is private to one build of the tool, which its key names. `visit` gets each part and its
/// role.
template <typename AnyStamp>
void visit_stamp(AnyStamp& stamp, const auto& visit) {
  visit("image", stamp.image_hash);
  visit("tool", stamp.reads.tools);
  visit("project", stamp.reads.project_files);
  visit("toolchain", stamp.reads.toolchain_files);
  visit("system", stamp.reads.system_headers);
  visit("source", stamp.inputs.sources);
  visit("header", stamp.inputs.headers);
  visit("directory", stamp.inputs.include_directories);
  visit("outside", stamp.inputs.outside_includes);
  visit("shadowing", stamp.inputs.shadowing_headers);
  visit("variable", stamp.inputs.environment);
  visit("identity", stamp.identities);
  visit("changed", stamp.changed_named_files);
  visit("key", stamp.key);  // Last, so that a truncated file has none.
}

template <typename Part>
constexpr bool kHoldsPairs = !std::is_constructible_v<std::string, typename Part::value_type>;

}  // namespace

Stamp read_stamp(const fs::path& file) {
  Stamp stamp;
  std::istringstream text(fs::exists(file) ? read_file(file) : "");
  for (std::string role, name, value; std::getline(text, role, '\0') &&
                                      std::getline(text, name, '\0') &&
                                      std::getline(text, value, '\0');) {
    visit_stamp(stamp, [&]<typename Part>(std::string_view own_role, Part& part) {
      if (role != own_role) return;
      if constexpr (std::is_same_v<Part, std::string>) {
        part = name;
      } else if constexpr (kHoldsPairs<Part>) {
        part.insert(part.end(), {name, value});
      } else {
        part.insert(part.end(), name);
      }
    });
  }
  return stamp;
}

void write_stamp(const fs::path& file, const Stamp& stamp) {
  std::string text;
  visit_stamp(stamp, [&]<typename Part>(std::string_view role, const Part& part) {
    const auto add = [&](const std::string& name, const std::string& value = "") {
      text += concat(role, '\0', name, '\0', value, '\0');
    };
    if constexpr (std::is_same_v<Part, std::string>) {
      add(part);
    } else if constexpr (kHoldsPairs<Part>) {
      for (const auto& [name, value] : part) add(name, value);
    } else {
      for (const auto& name : part) add(name);
    }
  });
  write_file(file, text);
}

std::vector<fs::path> Stamp::changed_files() const {
  std::vector<fs::path> changed;
  for (const auto& [file, identity] : identities) {
    if (identity.empty() || file_identity(file).text != identity) changed.push_back(file);
  }
  if (!changed.empty()) return changed;
  std::ranges::set_difference(find_shadowing_headers(inputs), inputs.shadowing_headers,
                              std::back_inserter(changed));
  return changed;
}

void StepReads::add_declared(const Step& step) {
  if (!step.tool.empty() && !has_name(tools, step.tool)) tools.push_back(step.tool);
  if (!step.command.empty())
    toolchain_files.insert(fs::absolute(find_program(step.command[0]).value_or(step.command[0])));
  for (const fs::path& file : step.toolchain_files) toolchain_files.insert(fs::absolute(file));
  for (const fs::path& file : step.project_files) project_files.insert(logical_path(file));
  for (const fs::path& file : step.named_files) named_files.insert(logical_path(file));
}

void StepReads::merge(const StepReads& other) {
  for (const std::string& tool : other.tools) add_declared({.tool = tool});
  for (const auto files : {&StepReads::project_files, &StepReads::named_files,
                           &StepReads::toolchain_files, &StepReads::system_headers}) {
    (this->*files).insert((other.*files).begin(), (other.*files).end());
  }
}

InputWatch::InputWatch(const ImageJob& job, const StepReads& expected, const Stamp& previous)
    : job_(job),
      start_time_(file_clock_now()),
      before_(previous.identities),
      changed_last_time_(previous.changed_named_files),
      include_directories_(search_directories(job.settings)) {
  for (const auto* files :
       {&expected.project_files, &expected.named_files, &expected.toolchain_files}) {
    for (const fs::path& file : *files) before_[file];
  }
  for (const fs::path& file : previous.inputs.shadowing_headers) before_[file];
  for (auto& [file, identity] : before_) identity = file_identity(file).text;
}

bool InputWatch::is_unchanged(const fs::path& file, const std::string& identity) const {
  if (identity.empty()) return false;
  const auto known = before_.find(file);
  return known != before_.end() ? known->second == identity : !changed_since(file, start_time_);
}

void InputWatch::add_file(const fs::path& file) {
  if (hashes_.contains(file)) return;
  const std::string text = fs::is_regular_file(file) ? read_file(file) : "";
  // Taken after the read, so that it covers the text too.
  const std::string identity = file_identity(file).text;
  const bool is_valid = is_unchanged(file, identity);
  hashes_[file] = is_valid ? content_hash(text) : kChangedWhileRead;
  result_.identities[file] = is_valid ? identity : "";
  add_mentions(file, text);
  saw_target_macro_ |= mentions_target_macro(text);
  const std::string epoch = environment_variable("SOURCE_DATE_EPOCH");
  for (const char* macro : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) {
    if (!epoch.empty() && text.find(macro) != text.npos)
      result_.inputs.environment["SOURCE_DATE_EPOCH"] = epoch;
  }
}

void InputWatch::add_mentions(const fs::path& includer, std::string_view text) {
  using Kind = IncludeMention::Kind;
  if (includer.extension() == ".py") {
    for (const std::string_view name : scan_python_imports(text))
      outside_includes_.insert({concat(name, ".py"), concat(name, "/__init__.py")});
  }
  for (const auto& [kind, name, is_angled] : scan_includes(text)) {
    std::vector<fs::path> directories = include_directories_;
    if (!is_angled) directories.insert(directories.begin(), includer.parent_path());
    if (kind == Kind::kAssembler) directories.insert(directories.begin(), fs::current_path());
    std::error_code unreadable;
    const auto found = std::ranges::find_if(directories, [&](const fs::path& directory) {
      return fs::is_regular_file(directory / name, unreadable);
    });
    if (found != directories.end()) {
      if (kind != Kind::kInclude) add_file(logical_path(*found / name));
      continue;
    }
    // An #include in disabled code may name anything.
    const auto has_name = [ending = '/' + name](const fs::path& file) {
      return file.native().ends_with(ending);
    };
    const bool was_read = std::ranges::any_of(reads_->system_headers, has_name) ||
                          std::ranges::any_of(reads_->toolchain_files, has_name);
    if ((kind == Kind::kHasInclude || was_read) && !directories.empty() &&
        !name.starts_with("devbin/")) {
      outside_includes_.insert(is_angled ? concat('<', name, '>') : name);
    }
  }
}

Stamp InputWatch::finish(const StepReads& reads) {
  reads_ = &reads;
  for (const fs::path& file : reads.project_files) add_file(file);
  for (const fs::path& file : reads.named_files) {
    if (!hashes_.contains(file) && !is_unchanged(file, file_identity(file).text)) {
      result_.changed_named_files.insert(file);
      if (changed_last_time_.contains(file)) continue;
    }
    add_file(file);
  }
  for (const fs::path& file : reads.toolchain_files) {
    const auto known = before_.find(file);
    result_.identities[file] = known != before_.end() ? known->second : file_identity(file).text;
    // devbin's own headers include the C library's, which a header of the project can shadow.
    if (file.extension() == ".h" && file.native().find("/devbin/kernel") != std::string::npos) {
      add_mentions(file, read_file(file));
    }
  }

  InputSet& inputs = result_.inputs;
  for (const fs::path& source : job_.settings.sources()) {
    const fs::path path = logical_path(source);
    if (const auto entry = hashes_.extract(path)) inputs.sources.push_back({path, entry.mapped()});
  }
  for (const auto& [path, hash] : hashes_) inputs.headers.push_back({path, hash});
  // Options and variables often name directories of one machine, which a manifest should not hold.
  std::ranges::copy_if(include_directories_, std::back_inserter(inputs.include_directories),
                       [&](const fs::path& directory) {
                         const auto is_inside = [&](const RecordedFile& file) {
                           return path_below(directory, file.path).has_value();
                         };
                         return std::ranges::count(job_.settings["INCLUDE_DIRECTORIES"], directory,
                                                   logical_path) != 0 ||
                                path_below(fs::current_path(), directory) ||
                                std::ranges::any_of(inputs.headers, is_inside);
                       });
  if (inputs.include_directories.empty()) {
    std::erase_if(outside_includes_, [](const std::string& name) { return name.starts_with('<'); });
  }
  inputs.outside_includes.assign(outside_includes_.begin(), outside_includes_.end());
  inputs.environment.merge(option_variables(join(reads.tools, ", ")));
  for (const fs::path& file : find_shadowing_headers(inputs)) {
    // One that appeared meanwhile stays new, since the compiler may have looked before it existed.
    if (before_.contains(file) ? !before_[file].empty() : !changed_since(file, start_time_)) {
      inputs.shadowing_headers.push_back(file);
    } else {
      result_.identities[file] = "";
    }
  }
  return std::move(result_);
}

}  // namespace devbin

#include "build_tools/compile/input_watch.h"

#include <algorithm>

#include "build_tools/compile/include_scan.h"
#include "build_tools/compile/user_options.h"
#include "build_tools/manifest/compiler_environment.h"
#include "support/content_hash.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/text.h"

namespace devbin {

InputWatch::InputWatch(const ImageJob& job, const BuildTrace& expected,
                       const WatchedInputs& previous)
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
  // Taken after the read, so that it vouches for the text too.
  const std::string identity = file_identity(file).text;
  const bool is_valid = is_unchanged(file, identity);
  hashes_[file] = is_valid ? content_hash(text) : kChangedWhileRead;
  result_.identities[file] = is_valid ? identity : "";
  add_mentions(file, text);
  const std::string epoch = environment_variable("SOURCE_DATE_EPOCH");
  for (const char* macro : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) {
    if (!epoch.empty() && text.find(macro) != text.npos)
      result_.inputs.environment["SOURCE_DATE_EPOCH"] = epoch;
  }
}

void InputWatch::add_mentions(const fs::path& includer, std::string_view text) {
  using Kind = IncludeMention::Kind;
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
    const bool was_read = std::ranges::any_of(trace_->system_headers, has_name) ||
                          std::ranges::any_of(trace_->toolchain_files, has_name);
    if ((kind == Kind::kHasInclude || was_read) && !directories.empty() &&
        !name.starts_with("devbin/")) {
      outside_includes_.insert(is_angled ? concat('<', name, '>') : name);
    }
  }
}

WatchedInputs InputWatch::finish(const BuildTrace& trace) {
  trace_ = &trace;
  for (const fs::path& file : trace.project_files) add_file(file);
  for (const fs::path& file : trace.named_files) {
    if (!hashes_.contains(file) && !is_unchanged(file, file_identity(file).text)) {
      result_.changed_named_files.insert(file);
      if (changed_last_time_.contains(file)) continue;
    }
    add_file(file);
  }
  for (const fs::path& file : trace.toolchain_files) {
    const auto known = before_.find(file);
    result_.identities[file] = known != before_.end() ? known->second : file_identity(file).text;
    // devbin's own headers include the C library's, which a header of the project can shadow.
    if (file.extension() == ".h" && file.native().find("/devbin/kernel") != std::string::npos) {
      add_mentions(file, read_file(file));
    }
  }

  InputSet& inputs = result_.inputs;
  for (const fs::path& source : job_.settings.sources) {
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
                         return std::ranges::count(job_.settings.include_directories, directory,
                                                   logical_path) != 0 ||
                                path_below(fs::current_path(), directory) ||
                                std::ranges::any_of(inputs.headers, is_inside);
                       });
  if (inputs.include_directories.empty()) {
    std::erase_if(outside_includes_, [](const std::string& name) { return name.starts_with('<'); });
  }
  inputs.outside_includes.assign(outside_includes_.begin(), outside_includes_.end());
  inputs.environment.merge(option_variables(join(trace.tools, ", ")));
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

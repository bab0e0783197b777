#include "build_tools/compile/image_build.h"

#include <algorithm>

#include "build_tools/compile/step_runner.h"
#include "build_tools/compile/user_options.h"
#include "support/argument_file.h"
#include "support/paths.h"
#include "support/text.h"

namespace devbin {
namespace {

/// The prerequisites of a Make rule as compilers write it: "x: a\ b.c \<newline> c$$.h".
std::vector<fs::path> parse_depfile(std::string_view text) {
  std::vector<fs::path> files;
  std::string word;
  bool past_colon = false;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : '\n';
    const char next = at + 1 < text.size() ? text[at + 1] : '\n';
    const bool continues = c == '\\' && next == '\n';
    if ((c == '\\' && (next == ' ' || next == '#')) || (c == '$' && next == '$')) {
      word += text[++at];
    } else if (c != ' ' && c != '\t' && c != '\r' && c != '\n' && !continues) {
      word += c;
    } else {
      if (past_colon && !word.empty()) files.emplace_back(word);
      past_colon = c != '\n' && (past_colon || word.ends_with(':'));
      word.clear();
      if (continues) ++at;
    }
  }
  return files;
}

/// The directories in what `cc -v` prints, each as it is spelled and as it really is.
std::vector<fs::path> parse_search_list(std::string_view text) {
  std::vector<fs::path> directories;
  text = text.substr(0, text.find("End of search list."));
  text.remove_prefix(std::min(text.find("<...> search starts here:"), text.size()));
  for (const std::string_view line : split(text, "\n")) {
    if (!line.starts_with(" /")) continue;
    directories.push_back(fs::path(line.substr(1)).lexically_normal());
    directories.push_back(resolved_path(line.substr(1)));
  }
  return directories;
}

bool is_below_any(const std::vector<fs::path>& directories, const fs::path& file) {
  return std::ranges::any_of(directories, [&](const fs::path& directory) {
    return path_below(directory, file).has_value();
  });
}

/// GCC reports a header from an -isystem directory by its resolved path, if that is shorter.
fs::path with_links_restored(const fs::path& header, const std::vector<fs::path>& directories) {
  if (header.is_relative() || is_below_any(directories, header)) return header;
  for (const fs::path& directory : directories) {
    if (const auto name = path_below(resolved_path(directory), header)) return directory / *name;
  }
  return header;
}

}  // namespace

ImageBuild::ImageBuild(Toolchains& toolchains, const ImageJob& job, std::string emit,
                       fs::path directory, StepRunner* runner)
    : toolchains_(toolchains),
      job_(job),
      emit_(std::move(emit)),
      directory_(std::move(directory)),
      runner_(runner) {
  for (const fs::path& source : job.settings.sources) depends_on(source);
  for (const fs::path& file : files_in_options(job.settings)) may_depend_on(file);
}

fs::path ImageBuild::file_for(size_t source, const std::string& extension) const {
  // nvcc hands the name to a shell, and makes symbols of it.
  constexpr size_t kLongestStem = 40;
  std::string stem = job_.settings.sources[source].stem().string().substr(0, kLongestStem);
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return file(concat(source, '-', stem, extension));
}

std::string ImageBuild::read(const fs::path& file) const {
  return is_rehearsal() ? "" : read_file(file);
}

fs::path ImageBuild::write(const fs::path& file, const std::string& text) {
  trace_.written += text;
  written_files_.insert(file);
  if (!is_rehearsal()) write_file_if_changed(file, text);
  return file;
}

void ImageBuild::run(std::vector<Step> steps) {
  const CommandLine launcher = split_words(toolchains_.options().launcher);
  trace_.steps.insert(trace_.steps.end(), steps.begin(), steps.end());
  if (is_rehearsal()) return;
  runner_->for_each(steps.size(), [&](size_t index) {
    CommandLine command = steps[index].launchable ? launcher : CommandLine{};
    append(command, steps[index].command);
    const std::string program = fs::path(steps[index].command.front()).filename();
    runner_->run(command, concat(job_title(job_), ": ", program), steps[index].variables);
  });
  const std::vector<fs::path> directories = search_directories(job_.settings);
  for (const Step& step : steps) {
    if (!fs::exists(step.depfile)) continue;
    const std::vector<fs::path> system =
        parse_search_list(step.search_list.empty() ? "" : toolchains_.ask(step.search_list));
    for (const fs::path& file : parse_depfile(read_file(step.depfile))) {
      if (is_below_any(system, fs::absolute(file).lexically_normal())) {
        trace_.system_headers.insert(file);
      } else {
        depends_on(with_links_restored(file, directories));
      }
    }
  }
}

ProcessResult ImageBuild::try_run(const CommandLine& command) {
  trace_.steps.push_back({command});
  return is_rehearsal() ? ProcessResult{} : runner_->try_run(command);
}

void ImageBuild::uses(const fs::path& file, const std::string& description) {
  trace_.toolchain_files.insert(fs::absolute(file));
  if (!description.empty() && !has_name(trace_.tools, description)) {
    trace_.tools.push_back(description);
  }
}

void ImageBuild::depends_on(const fs::path& project_file) {
  const fs::path resolved = resolved_path(project_file);
  if (path_below(directory_, resolved) || written_files_.contains(resolved)) return;
  const bool is_toolchain = is_below_any(toolchain_directories_, resolved);
  (is_toolchain ? trace_.toolchain_files : trace_.project_files).insert(logical_path(project_file));
}

void ImageBuild::may_depend_on(const fs::path& named_file) {
  trace_.named_files.insert(logical_path(named_file));
}

void ImageBuild::add_toolchain_directory(const fs::path& directory) {
  const fs::path settled = resolved_path(directory);
  if (std::ranges::count(toolchain_directories_, settled) == 0)
    toolchain_directories_.push_back(settled);
}

std::string job_title(const ImageJob& job) {
  return job.variant.empty() ? job.target.name : concat(job.target.name, " (", job.variant, ')');
}

}  // namespace devbin

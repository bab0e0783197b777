#include "build_tools/compile/executor.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "build_tools/compile/source_text.h"
#include "build_tools/manifest/input_set.h"
#include "build_tools/module/compiler_options.h"
#include "support/content_hash.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/report.h"

namespace devbin {
namespace {

// Several images are in progress for each slot, and their programs start in the order of request.
// So the long compiles go first, and the short last steps fill the end of the build.
constexpr uint32_t kTasksForEachSlot = 4;

/// The prerequisites of a Make rule as compilers write it: "x: a\ b.c \<newline> c$$.h".
std::vector<fs::path> parse_depfile(std::string_view text) {
  std::vector<fs::path> files;
  std::string name;
  bool past_colon = false;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : '\n';
    const char next = at + 1 < text.size() ? text[at + 1] : '\n';
    const bool continues = c == '\\' && next == '\n';
    if ((c == '\\' && (next == ' ' || next == '#')) || (c == '$' && next == '$')) {
      name += text[++at];
    } else if (c != ' ' && c != '\t' && c != '\r' && c != '\n' && !continues) {
      name += c;
    } else {
      if (past_colon && !name.empty()) files.emplace_back(name);
      past_colon = c != '\n' && (past_colon || name.ends_with(':'));
      name.clear();
      if (continues) ++at;
    }
  }
  return files;
}

/// The directories in what `cc -v` prints, each as it is spelled and resolved.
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

std::string command_text(const CommandLine& command, CommandLine variables) {
  if (!variables.empty()) variables.insert(variables.begin(), "env");
  append(variables, command);
  return quote_command(variables);
}

void add_depfile_reads(const CompileContext& context, const Step& step, StepReads& reads) {
  const std::vector<fs::path> system =
      parse_search_list(step.search_list.empty() ? "" : context.toolchains.ask(step.search_list));
  const std::vector<fs::path> directories = search_directories(context.job.settings);
  std::vector<fs::path> toolchain = step.toolchain_directories;
  std::ranges::transform(toolchain, toolchain.begin(), resolved_path);
  for (const fs::path& listed : parse_depfile(read_file(step.depfile))) {
    if (is_below_any(system, fs::absolute(listed).lexically_normal())) {
      reads.system_headers.insert(listed);
      continue;
    }
    const fs::path file = with_links_restored(listed, directories);
    const fs::path resolved = resolved_path(file);
    if (path_below(context.directory, resolved) || step.files.contains(resolved)) continue;
    (is_below_any(toolchain, resolved) ? reads.toolchain_files : reads.project_files)
        .insert(logical_path(file));
  }
}

}  // namespace

ProcessPool::ProcessPool(uint32_t parallel, bool verbose)
    : verbose_(verbose), slots_(parallel != 0 ? parallel : usable_cores()) {}

void ProcessPool::for_each(size_t count, const std::function<void(size_t)>& task) const {
  run_in_parallel(count, slots_ * kTasksForEachSlot, task);
}

ProcessResult ProcessPool::run(const CommandLine& command, std::vector<std::string> variables) {
  const std::string shown = command_text(command, variables);
  // This makes __DATE__ and __TIME__ constant.
  if (environment_variable("SOURCE_DATE_EPOCH").empty())
    variables.emplace_back("SOURCE_DATE_EPOCH=0");
  std::unique_lock lock(mutex_);
  const size_t ticket = requested_++;
  turn_.wait(lock, [&] { return ticket < finished_ + slots_; });
  ProcessResult result;
  if (!failure_) {
    if (verbose_) print(shown + "\n");
    lock.unlock();
    try {
      result = run_process(command, variables);
      lock.lock();
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
    }
  }
  ++finished_;
  turn_.notify_all();
  if (failure_) std::rethrow_exception(failure_);
  return result;
}

void ProcessPool::report(const ProcessResult& result, const std::string& subject,
                         const CommandLine& command, const std::vector<std::string>& variables) {
  const std::lock_guard lock(mutex_);
  if (result.status != 0 && !failure_) {
    const bool ends_line = result.output.empty() || result.output.ends_with('\n');
    failure_ = std::make_exception_ptr(Failure(
        Fault::kFailed,
        concat(subject, " failed with status ", result.status, ":\n", result.output,
               ends_line ? "" : "\n", "The command was:\n  ", command_text(command, variables))));
  }
  if (failure_) std::rethrow_exception(failure_);
  if (printed_.insert(result.output).second && !result.output.empty()) {
    print(concat("devbin: note: ", subject, " said:\n", result.output));
  }
}

void ProcessPool::note(const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (printed_.insert(text).second) print(concat("devbin: note: ", text, '\n'));
}

void ProcessPool::show_progress(size_t done, size_t total, const std::string& subject) {
  if (!standard_error_is_terminal() || environment_variable("TERM") == "dumb") return;
  const std::lock_guard lock(mutex_);
  print(total == 0 ? "" : concat('[', done, '/', total, "] ", subject));
  progress_shown_ = total != 0;
}

void ProcessPool::print(const std::string& text) {
  const std::string line =
      (std::exchange(progress_shown_, false) ? "\r\x1b[K" : "") + escape_control_characters(text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void StepExecutor::run(const std::vector<Step>& steps) {
  pool_.for_each(steps.size(), [&](size_t i) { run_one(steps[i]); });
}

ProcessResult StepExecutor::try_run(const Step& step) {
  for (const auto& [file, text] : step.files) write_file_if_changed(file, text);
  StepReads reads;
  reads.add_declared(step);
  ProcessResult result = context_.job.has_twin && !step.share_key.empty()
                             ? run_shared(step, reads)
                             : run_and_trace(step, reads);
  const std::lock_guard lock(mutex_);
  reads_.merge(reads);
  return result;
}

void StepExecutor::report(const Step& step, const ProcessResult& result) {
  const std::string program = fs::path(step.command.front()).filename();
  ProcessResult explained = result;
  const std::string hint = result.status != 0 && step.explain ? step.explain(result.output) : "";
  if (!hint.empty()) explained.output += hint + '\n';
  pool_.report(explained, concat(context_.job.title(), ": ", program), launched_command(step),
               step.variables);
}

CommandLine StepExecutor::launched_command(const Step& step) const {
  CommandLine command =
      split_words(step.source.empty() ? "" : context_.toolchains.options().launcher);
  append(command, step.command);
  return command;
}

ProcessResult StepExecutor::run_and_trace(const Step& step, StepReads& reads) {
  fs::remove(step.depfile);
  ProcessResult result = pool_.run(launched_command(step), step.variables);
  if (result.status != 0) return result;
  if (fs::exists(step.depfile)) {
    add_depfile_reads(context_, step, reads);
  } else if (!step.source.empty() && source_kind(step.source) != SourceKind::kAssembly) {
    fail(Fault::kFailed, context_.job.title(), ": the compiler did not list the headers of '",
         step.source.string(), "', so a stale image would go unnoticed; use a compiler and a ",
         "launcher that support -MD. The command was:\n  ",
         command_text(launched_command(step), step.variables));
  }
  return result;
}

// The twins may be built by different processes, in either order. The first one leaves its output
// and a stamp in the work directory. The second takes them if the stamp is still current.
ProcessResult StepExecutor::run_shared(const Step& step, StepReads& reads) {
  const ImageJob& job = context_.job;
  std::string name = concat(fs::current_path().native(), job.target.processor, job.variant,
                            step.output.filename().native());
  for (const char* keyword : {"SOURCES", "DEFINITIONS"})
    name += quote_command(job.settings[keyword]);
  const fs::path directory = context_.toolchains.work_directory() / "shared" / content_hash(name);
  const std::string key =
      content_hash(concat(build_environment_key(), step.command.front(), step.share_key));

  const DirectoryLock lock(directory);
  const Stamp left = read_stamp(directory / "stamp");
  fs::remove(directory / "stamp");
  if (left.key == key && left.changed_files().empty()) {
    write_file(step.output, read_file(directory / "output"));
    fs::remove(directory / "output");
    reads.merge(left.reads);
    return {.output = read_file(directory / "messages")};
  }
  for (const fs::path& file : files_in_options(job.settings))
    reads.named_files.insert(logical_path(file));
  InputWatch watch(job, reads, {});
  ProcessResult result = run_and_trace(step, reads);
  if (result.status != 0 || !fs::exists(step.output)) return result;
  Stamp stamp = watch.finish(reads);
  if (watch.saw_target_macro()) return result;
  // The compiler's own headers are not an image's inputs, but they too can tell the twins apart.
  for (const fs::path& header : reads.system_headers) {
    if (mentions_target_macro(MappedFile(header).bytes())) return result;
    stamp.identities[header] = file_identity(header).text;
  }
  stamp.key = key;
  stamp.reads = reads;
  stamp.reads.tools.clear();
  write_file(directory / "output", read_file(step.output));
  write_file(directory / "messages", result.output);
  write_stamp(directory / "stamp", stamp);
  return result;
}

std::string build_environment_key() {
  return concat(file_identity(fs::read_symlink("/proc/self/exe")).text, fs::current_path().native(),
                compiler_environment_key());
}

}  // namespace devbin

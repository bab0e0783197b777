#include "build_tools/embed/embed.h"

#include <charconv>

#include "build_tools/cli/command.h"
#include "support/error.h"
#include "support/report.h"

namespace devbin {
namespace {

class EmbedCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("files", files_, "A pack; with --plain, any files", {"FILE", true});
    flags.option("--name", name_, "Name of the generated files and functions", {"ID", true});
    flags.option("-o,--output", directory_, "The directory to write to", {"DIR", true});
    flags.option("--method", method_,
                 "How to embed; the default, assembly, compiles far faster than the portable array",
                 {.value_name = "METHOD", .choices = {"assembly", "array"}});
    flags.option("--max-size", max_size_, "Maximum size to embed", {"BYTES"});
    flags.flag("--relative-paths", relative_paths_,
               "Keep paths as given in the assembly, which must then be compiled from here");
    flags.option("--override-variable", override_variable_,
                 "Let this environment variable name a pack file to use instead", {"NAME"});
    flags.flag("--launchers", launchers_,
               "Also write ID_launchers.h, with a typed function for each kernel");
    flags.option("--launcher-include", launcher_includes_,
                 "A header that declares the types of the kernels' parameters", {"HEADER"});
    flags.flag("--standalone", standalone_,
               "Embed uncompressed images and ID_select(), in plain C that needs no library");
    flags.flag("--plain", plain_, "Make a table of files, which needs no runtime");
    flags.flag("--flatten", flatten_, "With --plain: name each file without its directories");
    flags.option("--strip-prefix", prefix_,
                 "With --plain: remove this directory from the start of each name", {"PREFIX"});
  }

  void run(const TargetMap& map) override {
    check_usage();
    const EmbedOptions options{name_,
                               directory_,
                               method_ == "array" ? EmbedMethod::kArray : EmbedMethod::kAssembly,
                               max_size(),
                               launchers_,
                               launcher_includes_,
                               relative_paths_};
    for (const fs::path& source : embed(map, options)) print_line(source.string());
  }

 private:
  std::vector<fs::path> embed(const TargetMap& map, const EmbedOptions& options) const {
    if (plain_) return embed_files(named_files(), options);
    if (standalone_) return embed_standalone(map, files_[0], options);
    return embed_pack(files_[0], override_variable_, options);
  }

  void check_usage() const {
    if (standalone_ && plain_) {
      fail(Fault::kUsage, "--standalone is for a pack, and --plain for any files; remove one");
    }
    if (standalone_ && (launchers_ || !override_variable_.empty())) {
      fail(Fault::kUsage, launchers_ ? "--launchers" : "--override-variable",
           " needs the runtime, which --standalone does not use; remove one");
    }
    if (plain_ && !override_variable_.empty()) {
      fail(Fault::kUsage, "--override-variable is for a pack, not for --plain");
    }
    if (plain_ && launchers_) fail(Fault::kUsage, "--launchers is for a pack, not for --plain");
    if (!launchers_ && !launcher_includes_.empty()) {
      fail(Fault::kUsage, "--launcher-include needs --launchers");
    }
    if (!plain_ && (flatten_ || !prefix_.empty())) {
      fail(Fault::kUsage, "--flatten and --strip-prefix need --plain");
    }
    if (!plain_ && files_.size() > 1) {
      fail(Fault::kUsage, "embed takes one pack; join several with `devbin pack`, or pass --plain");
    }
  }

  std::optional<uint64_t> max_size() const {
    if (max_size_.empty()) return std::nullopt;
    uint64_t size = 0;
    const char* end = max_size_.data() + max_size_.size();
    const auto [stop, error] = std::from_chars(max_size_.data(), end, size);
    if (error != std::errc() || stop != end) {
      fail(Fault::kUsage, "--max-size '", max_size_, "' is not a number of bytes");
    }
    return size;
  }

  std::string table_name(std::string_view path) const {
    if (flatten_) return fs::path(path).filename();
    if (prefix_.empty()) return std::string(path);
    const std::string directory = prefix_.ends_with('/') ? prefix_ : prefix_ + '/';
    if (!path.starts_with(directory)) {
      report_note(concat("'", path, "' keeps its name: it does not begin with '", directory, "'"));
      return std::string(path);
    }
    path.remove_prefix(prefix_.size());
    while (path.starts_with('/')) path.remove_prefix(1);
    return std::string(path);
  }

  std::vector<NamedFile> named_files() const {
    std::vector<NamedFile> named;
    named.reserve(files_.size());
    for (const std::string& file : files_) named.push_back({table_name(file), file});
    return named;
  }

  std::vector<std::string> files_;
  std::string name_;
  std::string directory_;
  std::string method_;
  std::string max_size_;
  std::string override_variable_;
  std::string prefix_;
  std::vector<std::string> launcher_includes_;
  bool launchers_ = false;
  bool standalone_ = false;
  bool plain_ = false;
  bool flatten_ = false;
  bool relative_paths_ = false;
};

}  // namespace

const CommandInfo kEmbedCommand = {
    "embed",
    make_command<EmbedCommand>,
    "Generate the sources that put a pack, or any files, into a program",
    {"devbin embed blas.dbpack --name blas -o generated",
     "devbin embed blas.dbpack --standalone --name blas -o generated",
     "devbin embed --plain shaders/a.spv shaders/b.spv --name shaders -o generated --flatten"}};

}  // namespace devbin

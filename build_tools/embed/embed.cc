#include "build_tools/embed/embed.h"

#include <fmt/core.h>

#include <map>

#include "build_tools/embed/blob.h"
#include "build_tools/embed/launchers.h"
#include "build_tools/embed/standalone.h"
#include "runtime/pack/toc.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace devbin {
namespace {

// In each template, {0} is the user's name.
constexpr std::string_view kEmbeddedHeader = R"(#ifndef DEVBIN_EMBEDDED_{0}_H_
#define DEVBIN_EMBEDDED_{0}_H_

#include <stddef.h>

#if defined(__GNUC__)
#define DEVBIN_HIDDEN_ __attribute__((visibility("hidden")))
#else
#define DEVBIN_HIDDEN_
#endif

#ifdef __cplusplus
extern "C" {{
#endif

{1}
#ifdef __cplusplus
}}
#endif

#undef DEVBIN_HIDDEN_
#endif
)";

constexpr std::string_view kPackDeclarations = R"(typedef struct devbin_pack devbin_pack;

DEVBIN_HIDDEN_ devbin_pack* {0}_pack(void);
)";

/// The struct is that of runtime/pack/pack_handle.h. The guard is for unity builds.
constexpr std::string_view kPackDefinitions = R"(#include <stdint.h>

#ifndef DEVBIN_PACK_DEFINED_
#define DEVBIN_PACK_DEFINED_
struct devbin_pack {{
  const void* bytes;
  uint64_t size;
  const char* name;
  const char* override_variable;
  void* state;
}};
#endif

devbin_pack* {0}_pack(void) {{
  static devbin_pack pack = {{{1}, {2}u, "{0}", {3}, NULL}};
  return &pack;
}}
)";

constexpr std::string_view kFileDeclaration = R"(#ifndef DEVBIN_FILE_DEFINED_
#define DEVBIN_FILE_DEFINED_
typedef struct devbin_file {
  const char* name;
  const unsigned char* data; /* 64-byte aligned, and followed by a NUL. */
  size_t size;               /* Without the NUL. */
} devbin_file;
#endif
)";

constexpr std::string_view kSelectorDeclarations = R"({1}
/* The best image of a module for a device, with its target as `name`; NULL if none runs there.
   `module_name` is "gemm" or "gemm@variant", or NULL if there is only one module.
   `device` is one GPU model: "sm_89", "8.9", "gfx90a:xnack-", or an HSA ISA name.
   It assumes the newest driver. Safe from any thread. */
DEVBIN_HIDDEN_ const devbin_file* {0}_select(const char* module_name, const char* device);
)";

constexpr std::string_view kTableDeclarations = R"({1}
/* The files, in the order given, and then an entry whose name is NULL. */
DEVBIN_HIDDEN_ const devbin_file* {0}_files(void);
DEVBIN_HIDDEN_ size_t {0}_count(void);
)";

constexpr std::string_view kTableDefinitions = R"(const devbin_file* {0}_files(void) {{
  static const devbin_file files[] = {{
{1}      {{NULL, NULL, 0}}}};
  return files;
}}

size_t {0}_count(void) {{ return {2}; }}
)";

constexpr std::string_view kBlobDeclaration = R"(#ifdef __cplusplus
extern "C"
#else
extern
#endif
__attribute__((visibility("hidden"))) const unsigned char {}[];
)";

std::string checked_blob_symbol(const std::string& name) {
  if (!is_c_identifier(name)) {
    fail(Fault::kUsage, "the name '", name,
         "' is not a C identifier; use letters, digits and '_', and do not begin with a digit");
  }
  if (name == "devbin")
    fail(Fault::kUsage, "the name 'devbin' is reserved for the runtime; choose another");
  return name + "_devbin_data";
}

void check_blob_size(const Blob& blob, const EmbedOptions& options, std::string_view hint) {
  // A compiler takes over 100 bytes of memory for each byte of an array.
  constexpr uint64_t kMaxArraySize = 64 << 20;
  const bool is_array = options.method == EmbedMethod::kArray;
  const uint64_t limit = options.max_size.value_or(is_array ? kMaxArraySize : UINT64_MAX);
  uint64_t size = 0;
  for (const BlobPart& part : blob.parts) size += part.size;
  if (size <= limit) return;
  fail(Fault::kBadInput, "there are ", size, " bytes to embed, and the limit is ", limit, "; ",
       hint, is_array ? ", use --method assembly" : "", ", or raise --max-size");
}

/// A kernel's source often has the same name as its pack.
void check_is_generated(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return;
  const MappedFile file(path);
  if (file.bytes().empty() || file.bytes().starts_with(kGeneratedBanner)) return;
  fail(Fault::kUsage, "'", path.string(),
       "' would be overwritten, and `devbin embed` did not generate it; choose another name or "
       "directory");
}

void check_sources_are_generated(const EmbedOptions& options) {
  for (const char* ending : {".h", ".c", "_data.S"})
    check_is_generated(options.directory / (options.name + ending));
}

std::vector<fs::path> write_embedding(const Blob& blob, std::string_view declarations,
                                      std::string_view definitions, const EmbedOptions& options) {
  const std::string stem = options.directory / options.name;
  check_sources_are_generated(options);
  const std::string opening = concat(kGeneratedBanner, "\n#include \"", options.name, ".h\"\n\n");
  write_file_if_changed(
      stem + ".h",
      concat(kGeneratedBanner, '\n', fmt::format(kEmbeddedHeader, options.name, declarations)));
  if (options.method == EmbedMethod::kArray) {
    OutputFile source(stem + ".c");
    source.write(opening);
    write_blob_array(blob, source);
    source.write(concat('\n', definitions));
    source.commit();
    return {stem + ".c"};
  }
  write_file_if_changed(
      stem + ".c", concat(opening, fmt::format(kBlobDeclaration, blob.symbol), '\n', definitions));
  write_file(stem + "_data.S", blob_assembly(blob, options.relative_paths));
  return {stem + ".c", stem + "_data.S"};
}

/// Payloads are not checked: that would decompress every image, and embedding should cost one copy.
void check_pack_toc(const fs::path& path) {
  const MappedFile file(path);
  about(path.string(), [&] {
    const Toc toc(file.bytes());
    if (toc.bytes().size() != file.bytes().size()) {
      fail(Fault::kBadInput, "other bytes follow the pack; join packs with `devbin pack`");
    }
    for (uint64_t index = 0; index < toc.entry_count(); ++index) toc.entry(index);
  });
}

}  // namespace

std::vector<fs::path> embed_pack(const fs::path& pack, const std::string& override_variable,
                                 const EmbedOptions& options) {
  if (!override_variable.empty() && !is_c_identifier(override_variable)) {
    fail(Fault::kUsage, "'", override_variable, "' is not the name of an environment variable; ",
         "use letters, digits and '_'");
  }
  const Blob blob =
      lay_out_blob(checked_blob_symbol(options.name), std::string(kPackSection), {&pack, 1});
  check_pack_toc(pack);
  check_blob_size(blob, options, "move the images into side files with `devbin pack --side-files`");

  if (options.launchers) {
    const fs::path header = options.directory / (options.name + "_launchers.h");
    check_is_generated(header);
    write_file_if_changed(header, concat(kGeneratedBanner, '\n', launcher_header(pack, options)));
  }
  const std::string variable =
      override_variable.empty() ? "NULL" : string_literal(override_variable);
  return write_embedding(
      blob, fmt::format(kPackDeclarations, options.name),
      fmt::format(kPackDefinitions, options.name, blob.symbol, blob.parts[0].size, variable),
      options);
}

std::vector<fs::path> embed_standalone(const TargetMap& map, const fs::path& pack,
                                       const EmbedOptions& options) {
  const std::string symbol = checked_blob_symbol(options.name);
  check_pack_toc(pack);
  const fs::path images = options.directory / (options.name + "_data.bin");
  check_is_generated(images);
  check_sources_are_generated(options);
  OutputFile data(images);
  const std::string definitions = write_standalone(map, pack, options.name, symbol, data);
  Blob blob = lay_out_blob(symbol, "", {&data.temporary_path(), 1});
  check_blob_size(blob, options, "pack fewer images");
  if (options.method == EmbedMethod::kAssembly) {
    data.commit();
    blob.parts[0].file = images;
  }
  return write_embedding(blob, fmt::format(kSelectorDeclarations, options.name, kFileDeclaration),
                         definitions, options);
}

std::vector<fs::path> embed_files(std::span<const NamedFile> files, const EmbedOptions& options) {
  std::vector<fs::path> paths;
  std::map<std::string_view, const fs::path*> by_name;
  for (const NamedFile& file : files) {
    paths.push_back(file.path);
    const auto [known, is_new] = by_name.emplace(file.name, &file.path);
    if (is_new) continue;
    fail(Fault::kUsage, "'", known->second->string(), "' and '", file.path.string(),
         "' would both be named '", file.name, "'; leave one out, or keep their directories");
  }
  const Blob blob = lay_out_blob(checked_blob_symbol(options.name), "", paths);
  check_blob_size(blob, options, "leave files out");

  std::string rows;
  for (size_t i = 0; i < files.size(); ++i) {
    rows += fmt::format("      {{{}, {} + {}u, {}u}},\n", string_literal(files[i].name),
                        blob.symbol, blob.parts[i].offset, blob.parts[i].size);
  }
  return write_embedding(blob, fmt::format(kTableDeclarations, options.name, kFileDeclaration),
                         fmt::format(kTableDefinitions, options.name, rows, files.size()), options);
}

}  // namespace devbin

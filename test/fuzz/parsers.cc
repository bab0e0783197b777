// libFuzzer's entry to each parser; --parser=NAME picks one. Any input may be rejected with a
// Failure. Any other exception, a sanitizer's report or a failed check is a finding.
#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "build_tools/cli/cmake/call.h"
#include "build_tools/embed/blob.h"
#include "build_tools/embed/launcher_names.h"
#include "build_tools/formats/module_images.h"
#include "build_tools/manifest/source_signatures.h"
#include "build_tools/shrink/shrink.h"
#include "build_tools/vendors/host/host_stubs.h"
#include "build_tools/vendors/nvidia/ptx_link.h"
#include "runtime/pack/byte_reader.h"
#include "runtime/pack/columns.h"
#include "runtime/pack/cxx_name.h"
#include "runtime/pack/payload.h"
#include "support/mapped_file.h"
#include "support/report.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

// Larger images are within the limit, but only slow the search down.
constexpr uint64_t kLargestFuzzedImage = 4 << 20;

const TargetMap& fuzzed_map() {
  static const TargetMap map;
  return map;
}

void check(bool holds) {
  if (!holds) std::abort();
}

// All that inspect, extract and select do with a file.
void fuzz_file(std::string_view bytes) {
  std::vector<ModuleImages> modules;
  try {
    scan_bytes(fuzzed_map(), {bytes}, "input", [&](const DeviceImage& image) {
      if (image.size > kLargestFuzzedImage) return;
      check(image.read_bytes().view.size() <= image.size);
      add_to_modules(modules, examine_if_present(image));
    });
  } catch (const Failure& failure) {
    check(failure.fault() == Fault::kBadInput || failure.fault() == Fault::kNoMatch);
    check(printable(failure.what()) == failure.what());
  }
  static const DeviceModel device = fuzzed_map().device("gfx90a:xnack-", "rocm-6.1");
  for (const ModuleImages& module : modules) {
    if (module.loadable_on(device).empty()) module.explain_no_match(device);
  }
}

void fuzz_pack(std::string_view bytes) {
  fuzz_file(bytes);
  const Toc toc(bytes);
  for (uint64_t index = 0; index < toc.entry_count(); ++index) {
    const TocEntry entry = toc.entry(index);
    toc.find_module(entry.module);
    if (entry.size > kLargestFuzzedImage) continue;
    decode_kernel_table(read_payload(toc, index, "").kernel_table, toc.version());
  }
}

/// Three bytes give the output's size and the stream's kind. The buffers have no more slack than
/// promised.
void fuzz_streams(std::string_view input) {
  ByteReader reader(input, "no size");
  const size_t size = reader.fixed<uint16_t>();
  const bool is_code = reader.fixed<uint8_t>() % 2 == 1;
  const size_t slack = is_code ? kColumnSlack : 0;
  std::vector<char> stream(reader.rest().size() + slack);
  std::ranges::copy(reader.rest(), stream.begin());
  std::vector<char> output(size + slack);
  const std::string_view stored(stream.data(), reader.rest().size());
  if (is_code) return decode_code_stream(stored, std::span(output).first(size));
  const CodeExtent code = decode_data_stream(stored, output);
  check(code.offset + code.size <= size);
}

void fuzz_elf(std::string_view bytes) {
  fuzz_file(bytes);
  read_loadable_image(fuzzed_map(), bytes, "k.Ascend910B1.o");
}

/// A byte of the ELF header's padding chooses --repack.
void fuzz_shrink(std::string_view bytes) {
  static const MappedFile shim(DEVBIN_SHIM_FILE);
  ShrinkOptions options{.keep = expand_devices(fuzzed_map(), "sm_75 gfx90a"),
                        .repack = bytes.size() > EI_PAD && bytes[EI_PAD] != 0,
                        .pack = {.compression = Compression::kNone, .jobs = 1},
                        .shim = shim.bytes()};
  const TemporaryDirectory directory;
  try {
    shrink_file(fuzzed_map(), bytes, "libk.so", options, directory.path());
  } catch (const Failure& failure) {
    check(failure.fault() == Fault::kBadInput || failure.fault() == Fault::kFailed);
  }
}

void fuzz_selectors(std::string_view text) {
  const TargetMap& map = fuzzed_map();
  try {
    for (const Request& request : expand_selectors(map, text)) {
      check(map.find_target(request.target.name) == request.target);
      check(map.target_of_file_name(image_file_name(request.target)) == request.target);
      map.rule(request.target);
    }
  } catch (const Failure&) {
    expand_devices(map, text);
  }
}

/// The first line is a symbol or a typed name; the rest is a source that may declare it.
void fuzz_names(std::string_view text) {
  const std::string name(text.substr(0, text.find('\n')));
  std::array kernels = {ImageKernel{{name, {{0, 4}, {8, 8}}}}};
  add_signatures_from_text({std::string(text)}, {}, kernels);
  const KernelInfo& kernel = kernels[0].info;
  for (const Param& param : kernel.params) spell_for_c(param.type, false);
  TypedName(name).match(text, &kernel.params);
  split_function_name(name);
  check(is_c_identifier(flat_identifier(name)));
}

void fuzz_source_list(std::string_view text) { parse_source_list(text); }

void fuzz_host_stubs(std::string_view text) { write_host_stubs(text); }

// Form feeds separate the files.
void fuzz_ptx_link(std::string_view text) {
  std::vector<PtxFile> files;
  for (const std::string_view part : split(text, "\f"))
    files.push_back({"input", std::string(part)});
  if (files.empty()) return;
  const PtxHead head = read_ptx_head(files[0]);
  with_ptx_head(files[0], head);
  link_ptx(files, head);
}

struct FuzzedParser {
  std::string_view name;
  void (*run)(std::string_view input);
};

// Those that share an entry differ in their seeds.
constexpr FuzzedParser kFuzzedParsers[] = {
    {"bundle", fuzz_file},
    {"elf", fuzz_elf},
    {"fatbin", fuzz_file},
    {"pack", fuzz_pack},
    {"ptx", fuzz_file},
    {"names", fuzz_names},
    {"zip", fuzz_file},
    {"pe", fuzz_file},
    {"columns", fuzz_streams},
    {"selectors", fuzz_selectors},
    {"shrink", fuzz_shrink},
    {"source_list", fuzz_source_list},
    {"host_stubs", fuzz_host_stubs},
    {"ptx_link", fuzz_ptx_link},
};

const FuzzedParser* chosen_parser = nullptr;

}  // namespace
}  // namespace devbin

extern "C" __attribute__((visibility("default"))) int LLVMFuzzerInitialize(int* count,
                                                                           char*** arguments) {
  for (const devbin::FuzzedParser& parser : devbin::kFuzzedParsers) {
    const std::string flag = devbin::concat("--parser=", parser.name);
    if (std::count(*arguments, *arguments + *count, flag) != 0) devbin::chosen_parser = &parser;
  }
  if (devbin::chosen_parser != nullptr) return 0;
  std::fputs("pass --parser=NAME, with a name from 'test/fuzz/run.py --help'\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    devbin::chosen_parser->run({reinterpret_cast<const char*>(data), size});
  } catch (const devbin::Failure& failure) {
    devbin::check(*failure.what() != '\0');
  }
  return 0;
}

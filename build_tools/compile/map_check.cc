#include "build_tools/compile/map_check.h"

#include <fmt/core.h>

#include <map>

#include "build_tools/compile/llvm/clang.h"
#include "build_tools/vendors/nvidia/cuda.h"
#include "support/error.h"
#include "targets/amdgpu.h"
#include "targets/nvidia.h"

namespace devbin {
namespace {

/// Learns the row from the e_flags of an empty object, and from what clang rejects.
std::string amdgpu_row_from(const Clang& clang, const std::string& processor,
                            const fs::path& directory) {
  const fs::path object = directory / "empty.o";
  const auto compile = [&](const CommandLine& flags) {
    CommandLine command = {clang.place.path,
                           concat("--target=", kAmdgpuTriple),
                           "-nogpulib",
                           "-mcode-object-version=6",
                           "-x",
                           "c",
                           "/dev/null"};
    append(command, flags);
    return run_process(command);
  };
  std::string row = concat("[amdgpu.", processor, "]\n");
  constexpr size_t kMachByte = 48;
  if (compile({"-mcpu=" + processor, "-c", "-o", object}).status == 0) {
    row +=
        fmt::format("elf_mach = {:#04x}\n", static_cast<uint8_t>(read_file(object).at(kMachByte)));
  }
  std::vector<std::string> features;
  for (const std::string feature : {"sramecc", "xnack"}) {
    if (compile({concat("-mcpu=", processor, ':', feature, '+'), "-fsyntax-only"}).status == 0) {
      features.push_back('"' + feature + '"');
    }
  }
  if (!features.empty()) row += concat("features = [", join(features, ", "), "]\n");
  if (processor.starts_with("gfx9")) row += "wave_sizes = [64]\n";
  if (!processor.ends_with("-generic")) row += "# Add its generic, if it has one.\n";
  return row + "\n";
}

/// The minimum ISA version in which ptxas takes a file for this SM.
std::optional<Version> minimum_isa_of(const CudaToolkit& toolkit, const std::string& sm,
                                      const fs::path& directory) {
  const fs::path file = directory / "empty.ptx";
  for (uint32_t isa = 60; isa < 150; ++isa) {
    const Version version{isa / 10, isa % 10};
    write_file(file, concat(".version ", version.text(), "\n.target ", sm, "\n.address_size 64\n"));
    if (run_process({toolkit.ptxas, "-arch", sm, file, "-o", directory / "empty.cubin"}).status ==
        0) {
      return version;
    }
  }
  return std::nullopt;
}

std::string nvidia_rows_from(const NvidiaVendor& vendor, const CudaToolkit& toolkit,
                             const fs::path& directory) {
  std::map<uint32_t, std::string> fields;
  for (const std::string& sm : toolkit.sms) {
    const std::optional<NvidiaName> name = parse_nvidia_name(sm);
    const NvidiaSm* known = name ? vendor.find(name->number) : nullptr;
    if (!name || (known != nullptr && known->minimum_ptx.contains(name->suffix))) continue;
    const std::optional<Version> isa = minimum_isa_of(toolkit, sm, directory);
    if (!isa) continue;
    fields[name->number] +=
        concat("ptx", name->suffix.empty() ? "" : "_", name->suffix, " = \"", isa->text(), "\"\n");
    if (known == nullptr && name->suffix.empty()) {
      fields[name->number] += concat("first_cuda = \"", parse_version(toolkit.version)->text(),
                                     "\"  # Or an earlier release.\n");
    }
  }
  std::string rows;
  for (const auto& [number, text] : fields)
    rows += concat("[nvidia.sm_", number, "]\n", text, "\n");
  return rows;
}

}  // namespace

MapCheck check_map(const TargetMap& map, Toolchains& toolchains) {
  toolchains.check_options();
  MapCheck check;
  const TemporaryDirectory scratch;
  std::vector<std::string> added;
  for (const Clang& clang : usable_clangs(toolchains, kAmdgpuTriple)) {
    check.compared.push_back(clang.description());
    for (const std::string& processor : clang.processors) {
      if (!processor.starts_with("gfx") || has_name(added, processor) ||
          map.vendor<AmdgpuVendor>().find(processor) != nullptr) {
        continue;
      }
      added.push_back(processor);
      check.missing_rows += amdgpu_row_from(clang, processor, scratch.path());
    }
  }
  if (const std::optional<CudaToolkit> toolkit = find_cuda(toolchains)) {
    check.compared.push_back("ptxas " + toolkit->version);
    check.missing_rows += nvidia_rows_from(map.vendor<NvidiaVendor>(), *toolkit, scratch.path());
  }
  if (check.compared.empty()) {
    fail(Fault::kNoToolchain, "there is no compiler to compare the map with; ", kHowToGetClang);
  }
  return check;
}

}  // namespace devbin

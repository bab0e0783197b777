#include "build_tools/embed/module_kernels.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/pack/cxx_name.h"
#include "runtime/pack/payload.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/process.h"

namespace devbin {
namespace {

/// `copies` are of one kernel. The second of each pair tells its image.
MergedKernel merge_kernel(const std::vector<std::pair<const KernelInfo*, uint64_t>>& copies) {
  MergedKernel merged{*copies.front().first};
  std::vector<Param>& params = merged.info.params;
  std::set<uint64_t> images;
  std::vector<std::set<std::string>> types(params.size());
  for (const auto& [copy, image] : copies) {
    if (!images.insert(image).second) merged.conflict = "several files define it";
    if (!std::ranges::equal(copy->params, params, {}, &Param::size, &Param::size)) {
      merged.conflict = "its parameters differ between images";
      break;
    }
    for (size_t i = 0; i < params.size(); ++i) {
      const Param& param = copy->params[i];
      if (!param.type.empty()) types[i].insert(cxx_key(param.type));
      if (params[i].type.empty()) params[i].type = param.type;
      if (params[i].name.empty()) params[i].name = param.name;
      if (params[i].kind.empty()) params[i].kind = param.kind;
    }
  }
  for (size_t i = 0; i < params.size(); ++i) {
    if (types[i].size() > 1) params[i].type.clear();
  }
  return merged;
}

}  // namespace

std::vector<ModuleKernels> read_module_kernels(const fs::path& pack) {
  const MappedFile file(pack);
  const Toc toc(file.bytes());
  if (toc.version() == 1) {
    fail(Fault::kUsage, "a pack of format 1 has no names or types for launchers; pack it again");
  }
  const std::string directory = fs::canonical(pack).parent_path();
  std::vector<std::vector<KernelInfo>> tables(toc.entry_count());
  run_in_parallel(tables.size(), 0, [&](size_t index) {
    tables[index] =
        decode_kernel_table(read_payload(toc, index, directory).kernel_table, toc.version());
  });

  std::vector<ModuleKernels> modules;
  for (uint64_t index = 0; index < toc.entry_count();) {
    const TocEntry entry = toc.entry(index);
    std::map<std::string, std::vector<std::pair<const KernelInfo*, uint64_t>>> by_identity;
    const uint64_t end = std::max(index + 1, toc.find_variant(entry.module, entry.variant).second);
    for (; index < end; ++index) {
      for (const KernelInfo& kernel : tables[index]) {
        by_identity[kernel_identity(kernel)].emplace_back(&kernel, index);
      }
    }
    ModuleKernels& module =
        modules.emplace_back(ModuleKernels{std::string(entry.module), std::string(entry.variant)});
    for (const auto& [identity, copies] : by_identity)
      module.kernels.push_back(merge_kernel(copies));
  }
  return modules;
}

}  // namespace devbin

// devbin_time PACK KERNEL...: times launches on `host`. It uses only the first release's API.
#include <devbin/devbin.hpp>

#include "workloads.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const auto pack = devbin::Pack::open_file(argv[1]).value();
  const auto module = devbin::Device::get("host").value().load(pack.handle()).value();
  for (const Workload& work : named_workloads(argc, argv)) {
    Arrays arrays(work.elements);
    const auto kernel =
        module.kernel<void(const float*, const float*, float*, uint32_t)>(work.kernel).value();
    compare_with_loop(work, arrays, [&] {
      kernel({.grid = {work.grid[0], work.grid[1]}, .block = {work.block[0], work.block[1]}},
             arrays.x.data(), arrays.y.data(), arrays.out.data(), work.n)
          .value();
    });
  }
}

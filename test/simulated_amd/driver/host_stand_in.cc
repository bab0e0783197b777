#include "test/simulated_amd/driver/host_stand_in.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <set>

#include "runtime/host/block_runner.h"
#include "test/simulated_amd/driver/machine.h"

namespace simulated_amd {
namespace {

std::vector<void*> open_host_images() {
  const std::filesystem::directory_iterator directory(machine_directory() / "host_images");
  std::vector<void*> images;
  for (const auto& file : std::set<std::filesystem::path>(begin(directory), end(directory))) {
    images.push_back(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL));
    if (images.back() == nullptr) give_up(dlerror());
  }
  return images;
}

bool has_kernel(void* image, const KernelMetadata& kernel) {
  const auto* params =
      static_cast<const uint32_t*>(dlsym(image, ("devbin_params_" + kernel.name).c_str()));
  if (params == nullptr) return false;
  uint32_t count = 0;
  for (const Argument& argument : kernel.arguments) {
    if (argument.is_hidden()) continue;
    if (count == params[0] || params[2 + 2 * count] != argument.size) return false;
    ++count;
  }
  return count == params[0];
}

/// Two modules may have kernels of one name, so take the image most like the code object.
void* find_host_image(const LoadedKernel& kernel) {
  static const auto& images = *new std::vector(open_host_images());
  void* best = nullptr;
  ptrdiff_t best_likeness = 0;
  for (void* image : images) {
    if (!has_kernel(image, *kernel.metadata)) continue;
    const ptrdiff_t likeness = std::ranges::count_if(
        kernel.siblings, [&](const KernelMetadata& sibling) { return has_kernel(image, sibling); });
    if (likeness > best_likeness) std::tie(best, best_likeness) = std::pair(image, likeness);
  }
  return best;
}

/// Gives the host image the values of the GPU's globals, and later takes back what it changed.
class MirroredGlobals {
 public:
  MirroredGlobals(void* image, const LoadedKernel& kernel) {
    for (const Variable& variable : kernel.variables) {
      auto* mirror = static_cast<std::byte*>(dlsym(image, variable.name.c_str()));
      if (mirror == nullptr) continue;
      std::ranges::copy(variable.bytes, mirror);
      globals_.push_back({variable.bytes, mirror, {variable.bytes.begin(), variable.bytes.end()}});
    }
  }

  ~MirroredGlobals() {
    for (const auto& [on_gpu, mirror, before] : globals_) {
      for (size_t i = 0; i < before.size(); ++i) {
        if (mirror[i] != before[i]) on_gpu[i] = mirror[i];
      }
    }
  }

 private:
  struct Global {
    std::span<std::byte> on_gpu;
    const std::byte* mirror;
    std::vector<std::byte> before;
  };
  std::vector<Global> globals_;
};

struct Dispatch {
  devbin::HostEntry entry = nullptr;
  std::vector<const void*> args;
  std::array<uint32_t, 3> block_size{};
  std::array<uint32_t, 3> block_count{};
};

/// The hardware numbers threads and blocks from the packet, but machine code reads their counts
/// from the hidden arguments. So the kernel sees a copy of its thread that holds those.
struct ThreadView {
  devbin_host_thread seen;
  const devbin_host_thread* real;

  static const devbin_host_thread* behind(const devbin_host_thread* seen) {
    return reinterpret_cast<const ThreadView*>(seen)->real;
  }
};

void run_thread(const devbin_host_thread* thread, const void* const* context) {
  const auto& dispatch = *static_cast<const Dispatch*>(context[0]);
  ThreadView view{*thread, thread};
  std::ranges::copy(dispatch.block_size, view.seen.block_size);
  std::ranges::copy(dispatch.block_count, view.seen.block_count);
  view.seen.barrier = [](const devbin_host_thread* seen) {
    ThreadView::behind(seen)->barrier(ThreadView::behind(seen));
  };
  view.seen.exchange = [](const devbin_host_thread* seen, uint64_t value, uint32_t* lanes) {
    return ThreadView::behind(seen)->exchange(ThreadView::behind(seen), value, lanes);
  };
  dispatch.entry(&view.seen, dispatch.args.data());
}

/// Where the metadata does not list `kind`, the machine code uses the packet or needs no value.
uint32_t hidden_value(const KernelMetadata& kernel, const std::byte* block, const std::string& kind,
                      uint32_t from_packet) {
  const auto argument = std::ranges::find(kernel.arguments, kind, &Argument::kind);
  return argument == kernel.arguments.end() ? from_packet : argument->read(block);
}

}  // namespace

bool run_host_stand_in(const LoadedKernel& kernel, const hsa_kernel_dispatch_packet_t& packet) {
  void* image = find_host_image(kernel);
  if (image == nullptr) return false;
  const KernelMetadata& metadata = *kernel.metadata;
  const auto* block = static_cast<const std::byte*>(packet.kernarg_address);

  Dispatch dispatch{
      reinterpret_cast<devbin::HostEntry>(dlsym(image, ("devbin_entry_" + metadata.name).c_str()))};
  for (const Argument& argument : metadata.arguments) {
    if (!argument.is_hidden()) dispatch.args.push_back(block + argument.offset);
  }

  devbin_launch_config config{
      .grid = {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
      .block = {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z},
      .shared_bytes = packet.group_segment_size - metadata.static_shared_bytes};
  for (size_t d = 0; d < 3; ++d) {
    if (config.grid[d] % config.block[d] != 0) give_up("a grid with partial blocks");
    config.grid[d] /= config.block[d];
    const std::string axis(1, "xyz"[d]);
    dispatch.block_size[d] =
        hidden_value(metadata, block, "hidden_group_size_" + axis, config.block[d]);
    dispatch.block_count[d] =
        hidden_value(metadata, block, "hidden_block_count_" + axis, config.grid[d]);
  }

  const MirroredGlobals globals(image, kernel);
  const void* const context[] = {&dispatch};
  devbin::run_grid({run_thread}, config, context);
  return true;
}

}  // namespace simulated_amd

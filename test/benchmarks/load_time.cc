// Times the way from bytes in memory to a usable kernel, through devbin and through the driver
// alone. Each sample opens the pack again, gets fresh pages, and unloads what it loaded.
// Prints medians, in µs.
//
//   load_time                                      prints the GPU's model
//   load_time KERNEL BEST FATBIN PLAIN CUBIN
#include <devbin/devbin.h>
#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "support/mapped_file.h"

namespace {

using Clock = std::chrono::steady_clock;

void check(devbin_status status) {
  if (status == DEVBIN_OK) return;
  std::fprintf(stderr, "%s\n", devbin_last_error());
  std::exit(1);
}

/// The symbol is looked up at once, so that a call costs no more than a linked one.
template <typename... Arguments>
auto driver_function(const char* name) {
  void* symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  return [name, function = reinterpret_cast<int (*)(Arguments...)>(symbol)](Arguments... values) {
    if (const int result = function(values...); result != 0) {
      std::fprintf(stderr, "%s failed with error %d\n", name, result);
      std::exit(1);
    }
  };
}

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

double load_with_driver(std::string_view image, const char* kernel) {
  static const auto load = driver_function<void**, const void*>("cuModuleLoadData");
  static const auto find = driver_function<void**, void*, const char*>("cuModuleGetFunction");
  static const auto unload = driver_function<void*>("cuModuleUnload");
  void* module = nullptr;
  void* function = nullptr;
  const auto start = Clock::now();
  load(&module, image.data());
  find(&function, module, kernel);
  const double time = microseconds_since(start);
  unload(module);
  return time;
}

double load_with_devbin(devbin_device* device, std::string_view bytes, const char* name) {
  devbin_pack* pack = nullptr;
  devbin_module* module = nullptr;
  devbin_kernel* kernel = nullptr;
  const auto start = Clock::now();
  check(devbin_pack_open_memory(bytes.data(), bytes.size(), nullptr, &pack));
  check(devbin_module_load(device, pack, nullptr, &module));
  check(devbin_module_kernel(module, name, &kernel));
  const double time = microseconds_since(start);
  devbin_pack_close(pack);
  return time;
}

double expand_image(devbin_pack* pack, size_t index) {
  devbin_image* image = nullptr;
  const void* data = nullptr;
  check(devbin_pack_image(pack, index, &image));
  const auto start = Clock::now();
  check(devbin_image_data(image, &data));
  const double time = microseconds_since(start);
  devbin_image_release(image);
  return time;
}

struct Trial {
  std::string name;
  std::function<double()> sample;
  std::vector<double> times;
};

/// Takes the samples in turns, so that noise falls on all alike, and prints JSON members.
void print_medians(std::vector<Trial> trials) {
  constexpr int kSamples = 101;
  for (int i = 0; i < kSamples; ++i) {
    for (Trial& trial : trials) {
      malloc_trim(0);  // A real first load finds no free pages in the heap.
      trial.times.push_back(trial.sample());
    }
  }
  const char* separator = "";
  for (Trial& trial : trials) {
    std::ranges::sort(trial.times);
    std::printf("%s\"%s\": %.1f", separator, trial.name.c_str(), trial.times[kSamples / 2]);
    separator = ", ";
  }
}

void print_expansion_medians(std::string_view bytes) {
  devbin_pack* pack = nullptr;
  size_t count = 0;
  check(devbin_pack_open_memory(bytes.data(), bytes.size(), nullptr, &pack));
  check(devbin_pack_image_count(pack, &count));
  std::vector<Trial> trials;
  for (size_t index = 0; index < count; ++index) {
    devbin_image* image = nullptr;
    check(devbin_pack_image(pack, index, &image));
    trials.push_back(
        {devbin_image_get_info(image)->target, [=] { return expand_image(pack, index); }});
    devbin_image_release(image);
  }
  print_medians(trials);
  devbin_pack_close(pack);
}

}  // namespace

int main(int argc, char** argv) {
  // The initial threshold. Unless it is set, glibc raises it once a large block is freed.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  devbin_device* device = nullptr;
  check(devbin_device_get("cuda", &device));
  const devbin_device_info& info = *devbin_device_get_info(device);
  if (argc != 6) {
    std::puts(info.model);
    return 0;
  }
  driver_function<void*>("cuCtxSetCurrent")(info.native);

  const char* kernel = argv[1];
  const devbin::MappedFile best(argv[2]);
  const devbin::MappedFile fatbin(argv[3]);
  const devbin::MappedFile plain(argv[4]);
  const devbin::MappedFile cubin(argv[5]);
  std::printf("{");
  print_medians({{"best", [&] { return load_with_devbin(device, best.bytes(), kernel); }},
                 {"fatbin", [&] { return load_with_driver(fatbin.bytes(), kernel); }}});
  std::printf(", ");
  print_medians({{"plain", [&] { return load_with_devbin(device, plain.bytes(), kernel); }},
                 {"cubin", [&] { return load_with_driver(cubin.bytes(), kernel); }}});
  std::printf(", \"expand\": {");
  print_expansion_medians(best.bytes());
  std::printf("}}\n");
}

#include "runtime/pack/kernel_table.h"

#include <algorithm>
#include <cstring>

#include "runtime/pack/layout.h"
#include "targets/error.h"

namespace devbin {
namespace {

class KernelTableWriter {
 public:
  void number(size_t value) { bytes_ += record_bytes(static_cast<uint32_t>(value)); }

  void text(std::string_view value) {
    number(value.size());
    bytes_ += value;
  }

  void params(const std::vector<Param>& list) {
    number(list.size());
    for (const Param& param : list) {
      number(param.offset);
      number(param.size);
      text(param.kind);
    }
  }

  std::string finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class KernelTableReader {
 public:
  explicit KernelTableReader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  uint32_t number() {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string text() { return std::string(take(number())); }

  /// The list grows as it is read, so a false count takes no memory.
  std::vector<Param> params() {
    std::vector<Param> list;
    for (uint32_t count = number(); count > 0; --count)
      list.push_back({number(), number(), text()});
    return list;
  }

 private:
  std::string_view take(size_t size) {
    if (size > rest_.size()) fail(Fault::kBadInput, "the kernel table is cut short; pack it again");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

/// Launchers copy arguments to these offsets.
void check_params_lie_in_block(const KernelInfo& kernel, const std::vector<Param>& params) {
  for (const Param& param : params) {
    if (uint64_t{param.offset} + param.size > kernel.args_size) {
      fail(Fault::kBadInput, "kernel '", kernel.name, "' has a parameter outside its ",
           kernel.args_size, " bytes of arguments; build it again");
    }
  }
}

}  // namespace

std::string encode_kernel_table(std::span<const KernelInfo> kernels) {
  std::vector<const KernelInfo*> sorted;
  for (const KernelInfo& kernel : kernels) sorted.push_back(&kernel);
  std::ranges::stable_sort(sorted, {}, &KernelInfo::name);

  KernelTableWriter table;
  for (const KernelInfo* kernel : sorted) {
    table.text(kernel->name);
    table.params(kernel->params);
    table.params(kernel->hidden);
    table.number(kernel->args_size);
    table.number(kernel->args_align);
    table.number(kernel->max_threads);
    for (const uint32_t size : kernel->required_block) table.number(size);
  }
  return table.finish();
}

std::vector<KernelInfo> decode_kernel_table(std::string_view bytes) {
  std::vector<KernelInfo> kernels;
  for (KernelTableReader table(bytes); !table.at_end();) {
    KernelInfo kernel{.name = table.text(),
                      .params = table.params(),
                      .hidden = table.params(),
                      .args_size = table.number(),
                      .args_align = table.number(),
                      .max_threads = table.number(),
                      .required_block = {table.number(), table.number(), table.number()}};
    check_params_lie_in_block(kernel, kernel.params);
    check_params_lie_in_block(kernel, kernel.hidden);
    if (!kernels.empty() && kernel.name < kernels.back().name) {
      fail(Fault::kBadInput, "the kernel table is out of order; pack it again");
    }
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

}  // namespace devbin

#include "runtime/pack/kernel_table.h"

#include <algorithm>
#include <cstring>

#include "runtime/pack/layout.h"
#include "support/error.h"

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

  size_t left() const { return rest_.size(); }

  uint32_t number() {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view text() { return take(number()); }

  std::vector<Param> params() {
    std::vector<Param> list(number());
    for (Param& param : list) param = {number(), number(), std::string(text())};
    return list;
  }

  /// Returns the end offset of the last argument byte.
  uint64_t skip_params() {
    uint64_t end = 0;
    for (uint32_t count = number(); count > 0; --count) {
      const uint64_t offset = number();
      end = std::max(end, offset + number());
      text();
    }
    return end;
  }

 private:
  std::string_view take(size_t size) {
    if (size > rest_.size()) fail(Fault::kBadInput, "the kernel table is truncated; pack it again");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

/// Validates and skips one kernel, and returns its name.
std::string_view skip_checked_kernel(KernelTableReader& table) {
  const std::string_view name = table.text();
  const uint64_t params_end = table.skip_params();
  const uint64_t hidden_end = table.skip_params();
  const uint32_t args_size = table.number();
  // Launchers copy arguments to these offsets.
  if (std::max(params_end, hidden_end) > args_size) {
    fail(Fault::kBadInput, "kernel '", name, "' has a parameter outside its ", args_size,
         " bytes of arguments; build it again");
  }
  constexpr int kLaterNumbers = 5;  // args_align, max_threads and required_block.
  for (int i = 0; i < kLaterNumbers; ++i) table.number();
  return name;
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

KernelTable::KernelTable(std::string_view bytes) : bytes_(bytes) {
  std::string_view previous;
  for (KernelTableReader table(bytes); table.left() > 0;) {
    starts_.push_back(bytes.size() - table.left());
    const std::string_view next = skip_checked_kernel(table);
    if (next < previous) fail(Fault::kBadInput, "the kernel table is out of order; pack it again");
    previous = next;
  }
}

std::string_view KernelTable::name(size_t index) const {
  return KernelTableReader(std::string_view(bytes_).substr(starts_[index])).text();
}

KernelInfo KernelTable::kernel(size_t index) const {
  KernelTableReader table(std::string_view(bytes_).substr(starts_[index]));
  return {.name = std::string(table.text()),
          .params = table.params(),
          .hidden = table.params(),
          .args_size = table.number(),
          .args_align = table.number(),
          .max_threads = table.number(),
          .required_block = {table.number(), table.number(), table.number()}};
}

std::optional<size_t> KernelTable::find(std::string_view name) const {
  const auto name_at = [&](const size_t& start) { return this->name(&start - starts_.data()); };
  const auto found = std::ranges::lower_bound(starts_, name, {}, name_at);
  if (found == starts_.end() || name_at(*found) != name) return std::nullopt;
  return found - starts_.begin();
}

std::vector<KernelInfo> decode_kernel_table(std::string_view bytes) {
  const KernelTable table(bytes);
  std::vector<KernelInfo> kernels;
  kernels.reserve(table.size());
  for (size_t index = 0; index < table.size(); ++index) kernels.push_back(table.kernel(index));
  return kernels;
}

}  // namespace devbin

#include "runtime/pack/kernel_table.h"

#include <algorithm>
#include <bit>

#include "runtime/pack/byte_reader.h"
#include "runtime/pack/layout.h"
#include "support/error.h"

namespace devbin {
namespace {

/// Later releases may add records of other kinds, which this one skips.
constexpr uint32_t kKernelRecord = 0;
constexpr uint32_t kVariableRecord = 1;

/// A field with an odd tag changes how the kernel must be launched, so it cannot be skipped.
enum KernelField : uint8_t {
  kClusterField = 1,
  kCxxNameField = 2,
  kDefaultsField = 3,
  kTypesField = 4,
  kMultiplesField = 5,
  kNamesField = 6
};

class KernelTableWriter {
 public:
  explicit KernelTableWriter(uint32_t version) : version_(version) {}

  void number(size_t value) {
    if (version_ == 1) {
      bytes_ += record_bytes(static_cast<uint32_t>(value));
    } else {
      append_varint(bytes_, value);
    }
  }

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

  void kernel(const KernelInfo& info) {
    text(info.name);
    params(info.params);
    params(info.hidden);
    number(info.args_size);
    number(info.args_align);
    number(info.max_threads);
    for (const uint32_t size : info.required_block) number(size);
  }

  void optional_fields(const KernelInfo& info) {
    if (info.needs_cluster) {
      KernelTableWriter cluster(version_);
      for (const uint32_t size : info.required_cluster) cluster.number(size);
      field(kClusterField, cluster.finish());
    }
    if (!info.cxx_name.empty()) field(kCxxNameField, info.cxx_name);
    for (const auto& [tag, member] :
         {std::pair(kTypesField, &Param::type), std::pair(kNamesField, &Param::name)}) {
      if (std::ranges::all_of(info.params, &std::string::empty, member)) continue;
      KernelTableWriter list(version_);
      for (const Param& param : info.params) list.text(param.*member);
      field(tag, list.finish());
    }
    if (info.has_launch_rules()) launch_rules(info);
  }

  void launch_rules(const KernelInfo& info) {
    KernelTableWriter defaults(version_);
    for (const uint32_t size : info.defaults.block) defaults.number(size);
    defaults.number(info.defaults.shared_bytes);
    for (const auto& [offset, size, value, scratch] : info.defaults.trailing) {
      for (const uint32_t number :
           {offset, size, uint32_t(value), uint32_t(value >> 32), scratch}) {
        defaults.number(number);
      }
    }
    field(kDefaultsField, defaults.finish());
    KernelTableWriter multiples(version_);
    for (const Param& param : info.params) multiples.number(param.multiple_of);
    field(kMultiplesField, multiples.finish());
  }

  void field(uint32_t tag, std::string_view value) {
    number(tag);
    text(value);
  }

  std::string finish() { return std::move(bytes_); }

 private:
  uint32_t version_;
  std::string bytes_;
};

class KernelTableReader {
 public:
  KernelTableReader(std::string_view bytes, uint32_t version)
      : reader_(bytes, "the kernel table is truncated; pack it again"), version_(version) {}

  std::string_view rest() const { return reader_.rest(); }

  uint32_t number() {
    const uint64_t value = version_ == 1 ? reader_.fixed<uint32_t>() : reader_.varint();
    if (value > UINT32_MAX) fail(Fault::kBadInput, "the kernel table is damaged; pack it again");
    return static_cast<uint32_t>(value);
  }

  std::string_view text() { return reader_.take(number()); }

  std::vector<Param> params() {
    std::vector<Param> list;
    for (uint32_t count = number(); count > 0; --count) {
      list.push_back({number(), number(), std::string(text())});
    }
    return list;
  }

  /// A record of format 1 does not state its length.
  std::string_view kernel_without_length() {
    const char* const start = rest().data();
    text();
    for (int list = 0; list < 2; ++list) {
      for (uint32_t count = number(); count > 0; --count) {
        reader_.take(2 * sizeof(uint32_t));
        text();
      }
    }
    reader_.take(6 * sizeof(uint32_t));
    return {start, rest().data()};
  }

 private:
  ByteReader reader_;
  uint32_t version_;
};

void read_launch_defaults(KernelTableReader& value, KernelInfo& kernel) {
  LaunchDefaults& defaults = kernel.defaults;
  defaults = {{value.number(), value.number(), value.number()}, value.number()};
  while (!value.rest().empty()) {
    TrailingArgument argument{value.number(), value.number(), value.number()};
    argument.value |= uint64_t{value.number()} << 32;
    argument.scratch_per_block = value.number();
    defaults.trailing.push_back(argument);
    if (argument.size > sizeof argument.value ||
        uint64_t{argument.offset} + argument.size > kernel.args_size ||
        kernel.params.size() + defaults.trailing.size() > kMaxParamsWithTrailing) {
      fail(Fault::kBadInput, "kernel '", kernel.name,
           "' has invalid launch defaults; pack it again");
    }
  }
}

void read_optional_field(KernelTableReader& record, bool for_launch, KernelInfo& kernel) {
  const uint32_t tag = record.number();
  KernelTableReader value(record.text(), kPackVersion);
  if (tag == kClusterField) {
    kernel.needs_cluster = true;
    for (uint32_t& size : kernel.required_cluster) size = value.number();
  } else if (tag == kDefaultsField) {
    read_launch_defaults(value, kernel);
  } else if (tag == kMultiplesField) {
    for (Param& param : kernel.params) param.multiple_of = std::bit_floor(value.number());
  } else if (tag == kCxxNameField) {
    kernel.cxx_name = value.rest();
  } else if (tag == kTypesField || tag == kNamesField) {
    for (Param& param : kernel.params)
      (tag == kTypesField ? param.type : param.name) = value.text();
  } else if (tag % 2 == 1 && for_launch) {
    fail(Fault::kBadInput, "kernel '", kernel.name, "' has a launch requirement (field ", tag,
         ") that this devbin does not know; upgrade devbin");
  }
}

/// Launchers copy arguments to these offsets.
void check_params_fit(const KernelInfo& kernel, const std::vector<Param>& params) {
  for (const Param& param : params) {
    if (uint64_t{param.offset} + param.size <= kernel.args_size) continue;
    fail(Fault::kBadInput, "kernel '", kernel.name, "' has a parameter outside its ",
         kernel.args_size, " bytes of arguments; build it again");
  }
}

}  // namespace

bool KernelInfo::has_launch_rules() const {
  return defaults != LaunchDefaults{} ||
         std::ranges::any_of(params, [](const Param& param) { return param.multiple_of > 1; });
}

std::string encode_kernel_table(std::span<const KernelInfo> kernels, uint32_t version,
                                std::span<const VariableInfo> variables) {
  std::vector<const KernelInfo*> sorted;
  for (const KernelInfo& kernel : kernels) sorted.push_back(&kernel);
  std::ranges::stable_sort(sorted, {}, &KernelInfo::name);

  KernelTableWriter table(version);
  for (const KernelInfo* kernel : sorted) {
    if (version == 1 && kernel->has_launch_rules()) {
      fail(Fault::kUsage, "kernel '", kernel->name, "' has launch defaults, which pack format 1 ",
           "cannot hold; leave out --format-version");
    }
    if (version == 1) {
      table.kernel(*kernel);
      continue;
    }
    KernelTableWriter record(version);
    record.kernel(*kernel);
    record.optional_fields(*kernel);
    table.field(kKernelRecord, record.finish());
  }
  for (const VariableInfo& variable : variables.first(version == 1 ? 0 : variables.size())) {
    KernelTableWriter record(version);
    record.text(variable.symbol);
    record.text(variable.cxx_name);
    table.field(kVariableRecord, record.finish());
  }
  return table.finish();
}

KernelTable::KernelTable(std::string_view bytes, uint32_t version)
    : bytes_(bytes), version_(version) {
  std::string_view previous;
  for (KernelTableReader table(bytes, version); !table.rest().empty();) {
    const uint32_t kind = version == 1 ? kKernelRecord : table.number();
    const std::string_view record = version == 1 ? table.kernel_without_length() : table.text();
    const Record place{static_cast<uint32_t>(record.data() - bytes.data()),
                       static_cast<uint32_t>(record.size())};
    if (kind == kVariableRecord) variable_records_.push_back(place);
    if (kind != kKernelRecord) continue;
    const std::string_view next = KernelTableReader(record, version).text();
    if (next < previous) fail(Fault::kBadInput, "the kernel table is out of order; pack it again");
    previous = next;
    records_.push_back(place);
  }
}

std::string_view KernelTable::name(size_t index) const {
  return KernelTableReader(std::string_view(bytes_).substr(records_[index].start), version_).text();
}

KernelInfo KernelTable::kernel(size_t index) const { return decode(index, /*for_launch=*/true); }

KernelInfo KernelTable::describe(size_t index) const { return decode(index, /*for_launch=*/false); }

std::vector<VariableInfo> KernelTable::variables() const {
  std::vector<VariableInfo> variables;
  for (const auto [start, size] : variable_records_) {
    KernelTableReader record(std::string_view(bytes_).substr(start, size), version_);
    variables.push_back({std::string(record.text()), std::string(record.text())});
  }
  return variables;
}

KernelInfo KernelTable::decode(size_t index, bool for_launch) const {
  const auto [start, size] = records_[index];
  KernelTableReader record(std::string_view(bytes_).substr(start, size), version_);
  KernelInfo kernel{.name = std::string(record.text()),
                    .params = record.params(),
                    .hidden = record.params(),
                    .args_size = record.number(),
                    .args_align = record.number(),
                    .max_threads = record.number(),
                    .required_block = {record.number(), record.number(), record.number()}};
  while (!record.rest().empty()) read_optional_field(record, for_launch, kernel);
  check_params_fit(kernel, kernel.params);
  check_params_fit(kernel, kernel.hidden);
  return kernel;
}

std::optional<size_t> KernelTable::find(std::string_view name) const {
  const auto name_at = [&](const Record& record) { return this->name(&record - records_.data()); };
  const auto found = std::ranges::lower_bound(records_, name, {}, name_at);
  if (found == records_.end() || name_at(*found) != name) return std::nullopt;
  return found - records_.begin();
}

std::vector<KernelInfo> decode_kernel_table(std::string_view bytes, uint32_t version) {
  const KernelTable table(bytes, version);
  std::vector<KernelInfo> kernels;
  kernels.reserve(table.size());
  for (size_t index = 0; index < table.size(); ++index) kernels.push_back(table.kernel(index));
  return kernels;
}

}  // namespace devbin

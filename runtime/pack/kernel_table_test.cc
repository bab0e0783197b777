#include "runtime/pack/kernel_table.h"

#include <gmock/gmock.h>

#include "support/error.h"

namespace devbin {
namespace {

using testing::ElementsAre;

TEST(KernelTable, IsSortedAndRejectsWhatALauncherCouldNotTrust) {
  const KernelInfo b{"b", {{0, 4, "value"}}, {}, 4};
  const KernelInfo a{"a"};
  const KernelInfo overflowing{"c", {{UINT32_MAX, 4, ""}}, {}, 4};
  for (const uint32_t version : {1, 2}) {
    const auto encode = [&](const std::vector<KernelInfo>& kernels) {
      return encode_kernel_table(kernels, version);
    };
    EXPECT_THAT(decode_kernel_table(encode({b, a}), version), ElementsAre(a, b));
    const std::string one = encode({b});
    for (size_t size = 1; size < one.size(); ++size) {
      EXPECT_THROW(decode_kernel_table(one.substr(0, size), version), Failure);
    }
    EXPECT_THROW(decode_kernel_table(one + encode({a}), version), Failure);
    EXPECT_THROW(decode_kernel_table(encode({overflowing}), version), Failure);
  }
}

/// The record of `kernel`, with a field of three bytes.
std::string record_with_field(const KernelInfo& kernel, char tag) {
  std::string record = concat(encode_kernel_table({&kernel, 1}, 2), tag, '\3', "new");
  record[1] = static_cast<char>(record.size() - 2);
  return record;
}

TEST(KernelTable, SkipsWhatALaterReleaseAddsUnlessALaunchDependsOnIt) {
  const KernelInfo described{"a", {{0, 4, "value"}}, {}, 4};
  const std::string other_kind = "\x7f\x02zz";
  const KernelTable table(
      other_kind + record_with_field(described, 100) + record_with_field({"b"}, 101), 2);
  ASSERT_EQ(table.size(), 2);
  EXPECT_EQ(table.kernel(0), described);
  EXPECT_THAT([&] { table.kernel(1); },
              testing::ThrowsMessage<Failure>(testing::HasSubstr("upgrade devbin")));
}

}  // namespace
}  // namespace devbin

// The encoder and the runtime's decoder together, on bytes that no layout describes rightly.
#include "build_tools/pack/column_encoder.h"

#include <gmock/gmock.h>

#include <random>

#include "runtime/pack/columns.h"
#include "support/error.h"

namespace devbin {
namespace {

Instruction decode_any_width(std::span<const uint32_t, 4> words) {
  return {words[0] & 0xffff, 4 + 4 * (words[0] & 3)};
}

constexpr std::array<uint16_t, 2> kOverlappingClasses = {0x00f2, 0x0f30};
constexpr InstructionSet kAnyWidth = {decode_any_width, kOverlappingClasses};

/// Words from an alphabet of `variety` values, with runs of zeros and repeats of earlier runs.
std::string patterned_words(std::mt19937& random, size_t words, uint32_t variety) {
  std::vector<uint32_t> all;
  while (all.size() < words) {
    const size_t count = 1 + random() % 200;
    const size_t distance = 1 + random() % (all.size() + 1);
    const auto pattern = random() % 4;
    for (size_t i = 0; i < count; ++i) {
      uint32_t word = random() % variety * 0x9E3779B1;
      if (pattern == 0) word = 0;
      if (pattern == 1 && distance <= all.size()) word = all[all.size() - distance];
      all.push_back(word);
    }
  }
  return {reinterpret_cast<const char*>(all.data()), 4 * words};
}

std::string decode_streams(std::string_view data, const std::string& code, size_t size) {
  std::string payload(size + kColumnSlack, '?');
  const CodeExtent extent = decode_data_stream(data, std::span(payload).first(size));
  const std::string padded = code + std::string(kColumnSlack, '?');
  if (extent.size != 0) {
    decode_code_stream(std::string_view(padded).substr(0, code.size()),
                       std::span(payload).subspan(extent.offset, extent.size));
  }
  EXPECT_EQ(payload.substr(size), std::string(kColumnSlack, '?'));
  return payload.substr(0, size);
}

TEST(Columns, AnyBytesComeBackWhateverTheLayout) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const std::string payload =
        patterned_words(random, 1 + random() % 3000, 1U << random() % 20) + "end";
    const uint64_t code_offset = random() % payload.size();
    const ImageRange code{code_offset, random() % (payload.size() - code_offset) / 4 * 4};
    std::vector<ImageTable> tables;
    for (int i = 0; i < 8; ++i) {
      const uint32_t record_size = 2 * (random() % 20);
      tables.push_back({{random() % payload.size(), record_size * (random() % 60)}, record_size});
    }
    const Stream code_stream =
        encode_code_stream(payload.substr(code.offset, code.size), kAnyWidth);
    const Stream data_stream = encode_data_stream(payload, code, tables);
    EXPECT_TRUE(decode_streams(data_stream.bytes, code_stream.bytes, payload.size()) == payload)
        << "seed " << seed;
  }
}

TEST(Columns, RepeatedCodeAndRegularTablesLeaveLittleToCompress) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const std::string once = patterned_words(random, 500, 1000);
  EXPECT_LT(encode_code_stream(once + once + once + once, kAnyWidth).bytes.size(),
            encode_code_stream(once, kAnyWidth).bytes.size() + 100);

  std::vector<uint32_t> sections;  // An offset, zeros and a size; each begins where the last ends.
  for (uint32_t i = 0, offset = 0; i < 1000; ++i, offset += sections.back()) {
    sections.insert(sections.end(), {offset, 0, static_cast<uint32_t>(random() % 256)});
  }
  const std::string_view table(reinterpret_cast<const char*>(sections.data()), 12000);
  EXPECT_LT(encode_data_stream(table, {}, {{{0, 12000}, 12}}).bytes.size(), 1020);
}

TEST(Columns, ADamagedStreamIsRejectedOrStaysWithinThePayload) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const std::string payload = patterned_words(random, 600, 5);
  const std::string code = encode_code_stream(payload.substr(800), kAnyWidth).bytes;
  const std::string data = encode_data_stream(payload, {800, 1600}, {{{0, 480}, 12}}).bytes;
  for (const bool in_code : {false, true}) {
    const auto decode = [&](const std::string& stream) {
      return decode_streams(in_code ? data : stream, in_code ? stream : code, payload.size());
    };
    const std::string& intact = in_code ? code : data;
    ASSERT_EQ(decode(intact), payload);
    size_t rejected = 0;
    for (size_t at = 0; at < intact.size(); ++at) {
      EXPECT_THROW(decode(intact.substr(0, at)), Failure) << at;
      std::string damaged = intact;
      damaged[at] = static_cast<char>(~damaged[at]);
      try {
        decode(damaged);
      } catch (const Failure&) {
        ++rejected;
      }
    }
    EXPECT_GT(rejected, 0);
  }
}

}  // namespace
}  // namespace devbin

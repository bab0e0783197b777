// The writer and the runtime's reader together: round trips, damage, and false claims.
#include "build_tools/pack/pack_writer.h"

#include <elf.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "runtime/pack/payload.h"
#include "runtime/pack/streams.h"
#include "support/error.h"

namespace devbin {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array kCompressions = {Compression::kNone, Compression::kFast, Compression::kBest};

std::string noise(uint32_t seed, size_t size) {
  std::mt19937 random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

DeviceImage image_of(const std::string& module, size_t number, const std::string& bytes) {
  const std::string name = concat("sm_", number);
  const auto held = std::make_shared<std::string>(bytes);
  return {.module = module,
          .target = {.name = name, .format = "cubin", .family = concat("f", number % 2)},
          .rule = {name + "..", "generic", "xnack+", "sm_103", {"cuda", {12, 4}}, "a reason", 7},
          .attributes = {{"core", "cube"}, {"empty", ""}},
          .kernels = {{{"k", {{0, 8, "pointer"}}, {{8, 4, "hidden_x"}}, 12, 8, 256, {64, 2, 1}}}},
          .read_bytes = [held] { return SharedBytes{*held, held}; }};
}

/// Each shares most with the one before, so that an unbounded chain would be smallest.
std::vector<DeviceImage> drifting_images(const std::string& module, size_t count, size_t step) {
  const std::string source = noise(module[0], (count + 8) * step);
  std::vector<DeviceImage> images;
  images.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    images.push_back(image_of(module, 10 + i, source.substr(i * step, 8 * step)));
  }
  return images;
}

size_t longest_chain(const Toc& toc) {
  size_t longest = 0;
  for (uint64_t index = 0; index < toc.entry_count(); ++index) {
    longest = std::max(longest, read_chains(toc, toc.entry(index), toc.bytes())[0].size());
  }
  return longest;
}

/// An ELF file that has only what the layout of a cubin reads. `seed` changes a few instructions.
std::string cubin_like(uint32_t seed) {
  constexpr size_t kRows = 150;
  std::string code(16 * kRows, '\0');
  const std::string operands = noise(1, 2 * kRows);
  for (size_t row = 0; row < kRows; ++row) {
    code[16 * row] = static_cast<char>(operands[2 * row] & 3);
    code[16 * row + 2] = operands[2 * row + 1];
  }
  code[16 * seed + 2] ^= 1;
  std::array<Elf64_Shdr, 20> sections{};
  sections[1] = {.sh_type = SHT_PROGBITS,
                 .sh_flags = SHF_EXECINSTR,
                 .sh_offset = sizeof(Elf64_Ehdr),
                 .sh_size = code.size()};
  const Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
                          .e_machine = EM_CUDA,
                          .e_shoff = sizeof header + code.size(),
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = sections.size()};
  return concat(record_bytes(header), code, record_bytes(sections));
}

class PackTest : public testing::Test {
 protected:
  std::string pack(std::vector<DeviceImage> images, const PackOptions& options = {}) {
    fs::remove(path_);
    write_pack(std::move(images), options, path_);
    return read_file(path_);
  }

  /// Whether a search finds `image` with every field and byte right.
  bool holds(const Toc& toc, const DeviceImage& image) const {
    const auto [first, last] = toc.find_module(image.module);
    for (uint64_t index = first; index < last; ++index) {
      const TocEntry entry = toc.entry(index);
      if (entry.target != image.target.name || entry.variant != image.variant) continue;
      const Payload payload = read_payload(toc, index, directory_.path());
      return entry.rule == image.rule && entry.format == image.target.format &&
             Attributes(entry.attributes.begin(), entry.attributes.end()) == image.attributes &&
             payload.image == image.read_bytes().view && *payload.image.end() == '\0' &&
             reinterpret_cast<uintptr_t>(payload.image.data()) % 64 == 0 &&
             std::ranges::equal(decode_kernel_table(payload.kernel_table, toc.version()),
                                image.kernels, {}, {}, &ImageKernel::info);
    }
    return false;
  }

  /// Returns how many of the images were rejected.
  size_t expect_right_or_rejected(std::string_view bytes,
                                  std::span<const DeviceImage> images) const {
    size_t rejected = 0;
    for (const DeviceImage& image : images) {
      try {
        EXPECT_TRUE(holds(Toc(bytes), image)) << image.module << ' ' << image.target.name;
      } catch (const Failure& failure) {
        EXPECT_EQ(failure.fault(), Fault::kBadInput) << failure.what();
        ++rejected;
      }
    }
    return rejected;
  }

  TemporaryDirectory directory_;
  fs::path path_ = directory_.path() / "test.dbpack";
};

TEST_F(PackTest, AnyImagesComeBackWhateverTheirOrder) {
  setenv("RC_PARAMS", "seed=1 max_success=40 max_size=24", /*overwrite=*/0);
  EXPECT_TRUE(rc::check([&](const std::vector<std::string>& contents, uint32_t seed) {
    std::mt19937 random(seed);
    std::vector<DeviceImage> images;
    for (const std::string& content : contents) {
      const std::string shared = random() % 2 == 0 ? noise(random() % 3, 2000) : "";
      images.push_back(image_of(concat("m", random() % 3), images.size(), shared + content));
      images.back().variant = random() % 2 == 0 ? "" : "tile";
    }
    PackOptions options{kCompressions[random() % 3], /*side_files=*/random() % 2 == 0};
    options.jobs = 1;
    options.format_version = 1 + random() % 2;
    const std::string bytes = pack(images, options);
    const Toc toc(bytes);
    RC_ASSERT(toc.entry_count() == images.size());
    for (const DeviceImage& image : images) RC_ASSERT(holds(toc, image));
    const auto [first, last] = toc.find_module("m");
    RC_ASSERT(first == last);

    std::ranges::shuffle(images, random);
    options.jobs = 3;
    RC_ASSERT(pack(images, options) == bytes);
  }));
}

TEST_F(PackTest, EveryTruncationAndFlippedByteGivesAnErrorOrTheRightBytes) {
  std::vector<DeviceImage> images = drifting_images("b", 4, 24);
  images.push_back(image_of("a", 1, "first"));
  images.push_back(image_of("c", 1, "last"));
  for (const PackOptions& options :
       {PackOptions{Compression::kNone}, PackOptions{.format_version = 1},
        PackOptions{Compression::kBest}}) {
    if (options.compression == Compression::kBest) {
      images.insert(images.end(),
                    {image_of("d", 1, cubin_like(1)), image_of("e", 1, cubin_like(2))});
    }
    const std::string intact = pack(images, options);
    ASSERT_EQ(expect_right_or_rejected(intact, images), 0);
    const uint64_t toc_size = Toc(intact).entry(0).payload.offset / 64 * 64 - 64;
    for (size_t at = 0; at < intact.size(); ++at) {
      EXPECT_EQ(expect_right_or_rejected(intact.substr(0, at), images), images.size()) << at;
      for (const int bits : {0x01, 0xff}) {
        std::string damaged = intact;
        damaged[at] = static_cast<char>(damaged[at] ^ bits);
        EXPECT_GE(expect_right_or_rejected(damaged, images), at < toc_size ? 1 : 0) << at;
      }
    }
  }
}

TEST_F(PackTest, CodeHasItsOwnStreamAndItsOwnBase) {
  const std::string bytes =
      pack({image_of("a", 1, cubin_like(1)), image_of("b", 1, cubin_like(2))});
  const Toc toc(bytes);
  EXPECT_EQ(toc.entry(0).payload.codec, PayloadCodec::kColumns);
  EXPECT_EQ(toc.entry(0).payload.offset, toc.entry(1).payload.offset);  // Only the code differs.
  EXPECT_EQ(read_chains(toc, toc.entry(0), bytes).at(1).size() +
                read_chains(toc, toc.entry(1), bytes).at(1).size(),
            3);
}

TEST_F(PackTest, EveryTruncationAndFlippedByteOfASideFileGivesAnErrorOrTheRightBytes) {
  const std::vector<DeviceImage> images = drifting_images("m", 4, 24);
  const std::string bytes = pack(images, {.side_files = true});
  const fs::path side_file = directory_.path() / "test.f0.dbside";
  const std::string intact = read_file(side_file);
  for (size_t at = 0; at < intact.size(); ++at) {
    write_file(side_file, intact.substr(0, at));
    EXPECT_THAT(expect_right_or_rejected(bytes, images), testing::AnyOf(1, 2)) << at;
    std::string damaged = intact;
    damaged[at] = static_cast<char>(~damaged[at]);
    write_file(side_file, damaged);
    EXPECT_LE(expect_right_or_rejected(bytes, images), 2) << at;
  }
}

TEST_F(PackTest, ChainsAreUsedUpToTheFormatsLimit) {
  for (const uint32_t version : {1, 2}) {
    const std::string bytes = pack(drifting_images("m", 40, 2000), {.format_version = version});
    EXPECT_EQ(longest_chain(Toc(bytes)), max_chain_length(version));
    EXPECT_LT(bytes.size(), 40 * 8 * 2000 / 3);
  }
}

TEST_F(PackTest, LargeImagesTakeNoBaseThatWouldSlowTheirLoad) {
  const auto pack_sharing = [&](size_t shared) {
    const auto image = [&](uint32_t seed) {
      return image_of("m", seed, noise(0, shared) + noise(seed, 100'000 - shared));
    };
    return pack({image(1), image(2)});
  };
  EXPECT_EQ(longest_chain(Toc(pack_sharing(90'000))), 2);
  EXPECT_EQ(longest_chain(Toc(pack_sharing(50'000))), 1);
}

TEST_F(PackTest, LargeImagesThatCompressWellStillShareWithTheirNearCopies) {
  std::string text;
  for (uint32_t line = 0; line < 20'000; ++line) text += noise(line, 2) + std::string(38, 'x');
  std::vector<DeviceImage> images;
  images.reserve(10);
  for (size_t i = 0; i < 10; ++i) images.push_back(image_of("m", i, concat(text, i)));
  for (const uint32_t version : {1, 2}) {
    const PackOptions options{.format_version = version};
    EXPECT_LT(pack(images, options).size(), 2 * pack({images[0]}, options).size());
  }
}

TEST_F(PackTest, FamiliesAreFoundAcrossModulesAndWithinEachSideFile) {
  std::vector<DeviceImage> images;
  images.reserve(600);
  for (uint32_t i = 0; i < 600; ++i) {
    images.push_back(image_of(concat("m", i), i, noise(i % 25, 3000) + noise(100 + i, 20)));
  }
  const std::string bytes = pack(images, {.side_files = true});
  EXPECT_EQ(expect_right_or_rejected(bytes, images), 0);
  for (const char* name : {"test.f0.dbside", "test.f1.dbside"}) {
    EXPECT_LT(fs::file_size(directory_.path() / name), 25 * 3100 + 300 * 80);
  }
}

TEST_F(PackTest, AnImageThatBeginsLikeAZstdDictionaryIsNoBase) {
  const std::string start = "\x37\xa4\x30\xec" + noise(1, 3000);
  const std::vector images = {image_of("m", 1, start + "a"), image_of("m", 2, start + "b")};
  EXPECT_EQ(expect_right_or_rejected(pack(images), images), 0);
}

TEST_F(PackTest, AnImageTakesTheSiblingThatIsMostLikeIt) {
  const std::string bytes =
      pack({image_of("m", 1, noise(1, 9000) + "a"), image_of("m", 2, noise(2, 9000) + "b"),
            image_of("m", 3, "c" + noise(1, 9000)), image_of("m", 4, "d" + noise(2, 9000))});
  EXPECT_LT(bytes.size(), 2 * 9000 + 1000);
}

TEST_F(PackTest, EqualImagesAreStoredOnce) {
  for (const Compression compression : kCompressions) {
    const std::vector images = {image_of("a", 1, noise(1, 9000)), image_of("b", 2, noise(1, 9000))};
    const std::string bytes = pack(images, {compression});
    EXPECT_LT(bytes.size(), 10000);
    EXPECT_EQ(expect_right_or_rejected(bytes, images), 0);
  }
}

TEST_F(PackTest, UnalignedMemoryGivesAlignedImages) {
  const std::vector<DeviceImage> images = drifting_images("m", 2, 10);
  const std::string bytes = "x" + pack(images, {Compression::kNone}) + "more";
  EXPECT_EQ(expect_right_or_rejected(std::string_view(bytes).substr(1), images), 0);
}

TEST_F(PackTest, OnlyAChangedImageAndItsDependentsAreCompressedAgain) {
  for (const PackOptions& options :
       {PackOptions{}, PackOptions{.side_files = true}, PackOptions{.format_version = 1}}) {
    std::vector<DeviceImage> images = drifting_images("kept", 6, 500);
    // Each of these has a part of the base, so only the base can serve both.
    const std::string whole = noise(1, 4100);
    images.push_back(image_of("base", 2, whole.substr(0, 4000)));
    images.push_back(image_of("first", 2, whole.substr(0, 1900)));
    images.push_back(image_of("second", 2, whole.substr(2000, 1900)));
    pack(images, options);
    EXPECT_EQ(write_pack(images, options, path_).compressed_streams, 0);

    images[7] = image_of("first", 2, whole.substr(0, 1800));
    EXPECT_EQ(write_pack(images, options, path_).compressed_streams, 1);
    images[6] = image_of("base", 2, whole);
    EXPECT_EQ(write_pack(images, options, path_).compressed_streams, 3);
    const std::string updated = read_file(path_);
    EXPECT_EQ(updated, pack(images, options));
  }
}

TEST_F(PackTest, DamageAndOtherSettingsAreNotTakenFromThePreviousPack) {
  const std::vector<DeviceImage> images = drifting_images("m", 3, 500);
  const std::string fresh = pack(images);
  std::string damaged = fresh;
  damaged[damaged.size() - 100] ^= 1;
  for (const std::string& previous : {damaged, pack(images, {Compression::kNone}),
                                      pack(images, {.format_version = 1}), noise(1, 99)}) {
    write_file(path_, previous);
    write_pack(images, {}, path_);
    EXPECT_EQ(read_file(path_), fresh);
  }
}

TEST_F(PackTest, OneTargetMayHaveAnImageForEachMinimumDriver) {
  std::vector images = {image_of("m", 120, "old"), image_of("m", 120, "new")};
  EXPECT_THAT([&] { pack(images); }, ThrowsMessage<Failure>(HasSubstr("two images for sm_120")));
  images[1].rule.minimum_driver.version = {13, 0};
  EXPECT_EQ(Toc(pack(images)).entry_count(), 2);
}

/// A pack of one entry with no strings, whose checksums are right whatever it claims.
std::string forge_pack(PayloadRecord payload, std::string_view stored, uint64_t entry_count = 1) {
  PackHeader header{.version = 1,
                    .entries_offset = sizeof(PackHeader),
                    .entry_count = entry_count,
                    .strings_offset = sizeof(PackHeader) + sizeof(PackEntry),
                    .strings_size = 1};
  payload.offset += header.strings_offset + 1;
  header.size = header.strings_offset + 1 + stored.size();
  header.checksum = header_checksum(header);
  PackEntry entry{.payload = payload};
  entry.checksum = entry_checksum(0, entry, {});
  return concat(record_bytes(header), record_bytes(entry), '\0', stored);
}

TEST_F(PackTest, FalseClaimsUnderRightChecksumsAreRejected) {
  const std::string real =
      pack({image_of("m", 1, std::string(1 << 20, 'z'))}, {.format_version = 1});
  PayloadRecord honest = Toc(real).entry(0).payload;
  const std::string frame = real.substr(std::exchange(honest.offset, 0));
  const auto rejection = [&](auto change, uint64_t entry_count = 1) -> std::string {
    PayloadRecord record = honest;
    change(record);
    try {
      read_payload(Toc(forge_pack(record, frame, entry_count)), 0, "");
    } catch (const Failure& failure) {
      return failure.what();
    }
    return "accepted";
  };
  EXPECT_EQ(rejection([](auto&) {}), "accepted");
  EXPECT_THAT(rejection([](auto& r) { r.image_size = 10; }), HasSubstr("size is wrong"));
  EXPECT_THAT(rejection([](auto& r) { r.image_size = 1U << 31; }), HasSubstr("size is wrong"));
  EXPECT_THAT(rejection([](auto& r) { r.image_size = ~0U; }), HasSubstr("limit of 2 GiB"));
  EXPECT_THAT(rejection([](auto& r) { r.table_size = ~0U; }), HasSubstr("limit of 256 MiB"));
  EXPECT_THAT(rejection([](auto& r) { r.stored_size += 1; }), HasSubstr("out of bounds"));
  EXPECT_THAT(rejection([](auto& r) { r.offset = uint64_t{1} << 63; }), HasSubstr("out of bounds"));
  EXPECT_THAT(rejection([](auto& r) { r.link = 0; }), HasSubstr("too many bases"));
  EXPECT_THAT(rejection([](auto& r) { r.link = 1; }), HasSubstr("no entry 1"));
  EXPECT_THAT(rejection([](auto& r) { r.codec = PayloadCodec::kNone; }),
              HasSubstr("size is wrong"));
  EXPECT_THAT(rejection([](auto& r) { r.codec = PayloadCodec{9}; }), HasSubstr("unknown"));
  EXPECT_THAT(rejection([](auto&) {}, 1'000'001), HasSubstr("limit is 1000000"));
  EXPECT_THAT(rejection([](auto&) {}, 1000), HasSubstr("out of bounds"));
}

}  // namespace
}  // namespace devbin

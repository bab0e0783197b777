// The format is PKWARE's APPNOTE.TXT. minizip writes it. The reader parses the directory itself,
// because Debian 12's minizip misreads zip64 entries, which Python writes for files over 2 GiB.
#include "build_tools/formats/zip_file.h"

#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "build_tools/formats/bytes.h"
#include "build_tools/formats/decompressor.h"
#include "support/mapped_file.h"
#include "support/report.h"

namespace devbin {
namespace {

constexpr uint64_t kZipPieceSize = 1 << 20;
constexpr uint64_t kZipSmallSize = 256 << 20;
constexpr unsigned kZipEncryptedFlag = 1;
constexpr unsigned kZipUtf8Flag = 1 << 11;
constexpr unsigned kZipUnixHost = 3;

constexpr std::string_view kZipHeaderMagic = "PK\3\4";
constexpr std::string_view kZipEntryMagic = "PK\1\2";
constexpr std::string_view kZipEndMagic = "PK\5\6";
constexpr std::string_view kZip64EndMagic = "PK\6\6";
constexpr std::string_view kZip64LocatorMagic = "PK\6\7";

// Each of these records follows its magic number.
#pragma pack(push, 1)
struct ZipLocalHeader {
  uint16_t version, flags, method;
  uint32_t time, crc, stored_size, size;
  uint16_t name_size, extra_size;
};

struct ZipDirectoryEntry {
  uint16_t made_by, version, flags, method;
  uint32_t time, crc, stored_size, size;
  uint16_t name_size, extra_size, comment_size, disk, internal_attributes;
  uint32_t external_attributes, header_offset;
};

struct ZipEnd {
  uint16_t disk, directory_disk, count_on_disk, count;
  uint32_t directory_size, directory_offset;
  uint16_t comment_size;
};

struct Zip64End {
  uint64_t record_size;
  uint16_t made_by, version;
  uint32_t disk, directory_disk;
  uint64_t count_on_disk, count, directory_size, directory_offset;
};

struct Zip64Locator {
  uint32_t disk;
  uint64_t end_offset;
  uint32_t disk_count;
};
#pragma pack(pop)

template <typename Record>
constexpr size_t kZipRecordSize = 4 + sizeof(Record);

template <typename Record>
Record load_zip_record(std::string_view bytes, uint64_t offset, std::string_view magic,
                       std::string_view what) {
  if (slice(bytes, offset, magic.size(), what) != magic) fail_damaged(what, " is invalid");
  return load_at<Record>(bytes, offset + magic.size(), what);
}

bool has_zip64_locator(std::string_view bytes, uint64_t end_offset) {
  return end_offset >= kZipRecordSize<Zip64Locator> &&
         bytes.substr(end_offset - kZipRecordSize<Zip64Locator>).starts_with(kZip64LocatorMagic);
}

// The end record is followed only by a comment. Its count of members is ignored, as Python does.
std::string_view find_zip_directory(std::string_view bytes) {
  constexpr std::string_view kWhat = "the zip file's directory";
  const size_t tail = bytes.size() - std::min(bytes.size(), kZipRecordSize<ZipEnd> + UINT16_MAX);
  const size_t found = bytes.substr(tail).rfind(kZipEndMagic);
  if (found == bytes.npos) fail_damaged(kWhat, " is missing");
  uint64_t end_offset = tail + found;
  const auto end = load_zip_record<ZipEnd>(bytes, end_offset, kZipEndMagic, kWhat);
  std::string_view directory;
  if (has_zip64_locator(bytes, end_offset)) {
    end_offset = load_at<Zip64Locator>(bytes, end_offset - sizeof(Zip64Locator), kWhat).end_offset;
    const auto end64 = load_zip_record<Zip64End>(bytes, end_offset, kZip64EndMagic, kWhat);
    directory = slice(bytes, end64.directory_offset, end64.directory_size, kWhat);
  } else {
    directory = slice(bytes, end.directory_offset, end.directory_size, kWhat);
  }
  // Programs disagree about which members such a file has.
  if (directory.end() != bytes.begin() + end_offset) fail_damaged(kWhat, " is misplaced");
  return directory;
}

// The zip64 field holds, in order, those of the `values` that did not fit in the entry.
void read_zip64_field(std::string_view extra, std::initializer_list<uint64_t*> values) {
  constexpr std::string_view kWhat = "an extra field";
  constexpr uint16_t kZip64Field = 1;
  while (extra.size() >= 4) {
    std::string_view field = slice(extra, 4, load_at<uint16_t>(extra, 2, kWhat), kWhat);
    const bool is_zip64 = load_at<uint16_t>(extra, 0, kWhat) == kZip64Field;
    extra.remove_prefix(4 + field.size());
    for (uint64_t* value : values) {
      if (!is_zip64 || *value != UINT32_MAX) continue;
      *value = load_at<uint64_t>(field, 0, kWhat);
      field.remove_prefix(sizeof *value);
    }
  }
}

// Backslashes and drive letters count, because the file may be unpacked on Windows.
bool is_safe_zip_name(std::string_view name) {
  if (name.empty() || name.find('\0') != name.npos) return false;
  if (name.starts_with('/') || name.starts_with('\\') || name.substr(1).starts_with(':')) {
    return false;
  }
  return std::ranges::count(split(name, "/\\"), "..") == 0;
}

// Takes the first entry off `directory`.
ZipMember take_zip_member(std::string_view bytes, std::string_view& directory) {
  constexpr std::string_view kWhat = "an entry of the zip file's directory";
  constexpr size_t kEntrySize = kZipRecordSize<ZipDirectoryEntry>;
  const auto entry = load_zip_record<ZipDirectoryEntry>(directory, 0, kZipEntryMagic, kWhat);
  const std::string_view rest =
      slice(directory, kEntrySize,
            uint64_t{entry.name_size} + entry.extra_size + entry.comment_size, kWhat);
  directory.remove_prefix(kEntrySize + rest.size());
  ZipMember member{.name = std::string(rest.substr(0, entry.name_size)),
                   .size = entry.size,
                   .mode = entry.made_by >> 8 == kZipUnixHost ? entry.external_attributes >> 16 : 0,
                   .crc = entry.crc,
                   .is_deflated = entry.method == Z_DEFLATED,
                   .has_utf8_name = (entry.flags & kZipUtf8Flag) != 0};
  about(printable(member.name), [&] {
    if (!is_safe_zip_name(member.name)) {
      fail(Fault::kBadInput, "the name is not a path inside the zip file; do not unpack this file");
    }
    if ((entry.flags & kZipEncryptedFlag) != 0) {
      fail(Fault::kBadInput, "it is encrypted; unpack the zip file first");
    }
    if (!member.is_deflated && entry.method != 0) {
      fail(Fault::kBadInput, "it uses compression method ", +entry.method,
           ", and only deflate is supported; unpack the zip file first");
    }
    uint64_t stored_size = entry.stored_size;
    uint64_t offset = entry.header_offset;
    read_zip64_field(rest.substr(entry.name_size, entry.extra_size),
                     {&member.size, &stored_size, &offset});
    const auto header =
        load_zip_record<ZipLocalHeader>(bytes, offset, kZipHeaderMagic, "its header");
    offset += kZipRecordSize<ZipLocalHeader>;
    member.stored =
        slice(bytes, offset + header.name_size + header.extra_size, stored_size, "its content");
    constexpr uint64_t kHighestDeflateRatio = 1032;
    if (member.is_deflated ? member.size / kHighestDeflateRatio > member.stored.size()
                           : member.size != member.stored.size()) {
      fail_damaged(member.stored.size(), " stored bytes cannot hold its ", member.size, " bytes");
    }
  });
  return member;
}

// Older releases of minizip write the zip64 end records for a large file, but not for many members.
void add_zip64_end_records(OutputFile& output, uint64_t count) {
  constexpr uint16_t kZip64Version = 45;
  const MappedFile file(output.temporary_path());
  const uint64_t offset = file.bytes().size() - kZipRecordSize<ZipEnd>;
  if (has_zip64_locator(file.bytes(), offset)) return;
  const auto end = load_zip_record<ZipEnd>(file.bytes(), offset, kZipEndMagic, "the end record");
  const Zip64End end64{.record_size = sizeof end64 - sizeof(uint64_t),
                       .made_by = kZip64Version,
                       .version = kZip64Version,
                       .count_on_disk = count,
                       .count = count,
                       .directory_size = end.directory_size,
                       .directory_offset = end.directory_offset};
  const Zip64Locator locator{.end_offset = offset, .disk_count = 1};
  output.seek(offset);
  output.write(concat(kZip64EndMagic, record_bytes(end64), kZip64LocatorMagic,
                      record_bytes(locator), kZipEndMagic, record_bytes(end)));
}

// The smallest bombs have many members that share their compressed bytes.
void reject_zip_overlaps(std::vector<ZipMember> members) {
  std::ranges::sort(members, {}, [](const ZipMember& member) { return member.stored.data(); });
  for (size_t i = 1; i < members.size(); ++i) {
    const ZipMember& before = members[i - 1];
    if (members[i].stored.data() - before.stored.end() >= ptrdiff_t{kZipRecordSize<ZipLocalHeader>})
      continue;
    fail_damaged("the members '", printable(before.name), "' and '", printable(members[i].name),
                 "' overlap");
  }
}

}  // namespace

bool starts_with_zip(std::string_view bytes) {
  return bytes.starts_with(kZipHeaderMagic) || bytes.starts_with(kZipEndMagic);
}

void reject_zip_bomb(uint64_t stored_size, uint64_t decompressed_size) {
  constexpr uint64_t kHighestRatio = 100;
  if (decompressed_size <= std::max(kZipSmallSize, stored_size * kHighestRatio)) return;
  fail(Fault::kBadInput, "the zip file would grow over ", kHighestRatio, " times, to ",
       decompressed_size, " bytes, as a zip bomb does; if you trust it, unpack it first");
}

ZipReader::ZipReader(std::string_view bytes, bool is_mapped) : mapped_(is_mapped ? bytes : "") {
  std::set<fs::path> names;
  uint64_t total = 0;
  for (std::string_view directory = find_zip_directory(bytes); !directory.empty();) {
    const ZipMember& member = members_.emplace_back(take_zip_member(bytes, directory));
    if (!names.insert(fs::path(member.name).lexically_normal()).second) {
      fail_damaged("it has two members named '", printable(member.name), "'");
    }
    total += member.size;
  }
  reject_zip_overlaps(members_);
  reject_zip_bomb(bytes.size(), total);
}

void ZipReader::stream_head(const ZipMember& member, uint64_t size,
                            const std::function<void(std::string_view)>& take) const {
  constexpr uint64_t kReleaseInterval = 16 * kZipPieceSize;
  const auto inflater = member.is_deflated ? Decompressor::deflate(member.stored) : nullptr;
  uLong crc = 0;
  for (uint64_t done = 0; done < size;) {
    const uint64_t count = std::min(size - done, kZipPieceSize);
    const std::string inflated = inflater ? inflater->read(count) : "";
    const std::string_view piece = inflater ? inflated : member.stored.substr(done, count);
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    take(piece);
    done += count;
    if (done % kReleaseInterval == 0 && !mapped_.empty()) release_pages(mapped_);
  }
  if (size < member.size) return;
  if (inflater && !member.stored.empty()) inflater->finish();
  if (crc != member.crc) fail_damaged("its content does not match its CRC");
}

void ZipReader::stream(const ZipMember& member,
                       const std::function<void(std::string_view)>& take) const {
  stream_head(member, member.size, take);
}

std::string ZipReader::read_head(const ZipMember& member, uint64_t size) const {
  std::string bytes;
  stream_head(member, std::min(size, member.size), [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

std::string ZipReader::read(const ZipMember& member) const {
  if (member.size > kZipSmallSize) fail_damaged("it is too large, at ", member.size, " bytes");
  return read_head(member, member.size);
}

void ZipReader::extract(const ZipMember& member, const fs::path& path) const {
  OutputFile file(path);
  stream(member, [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

ZipWriter::ZipWriter(const fs::path& path)
    : path_(path),
      output_(path),
      zip_(zipOpen64(output_.temporary_path().c_str(), APPEND_STATUS_CREATE),
           [](void* zip) { return zipClose(zip, nullptr); }) {
  if (zip_ == nullptr) check(ZIP_ERRNO);
}

void ZipWriter::copy(const ZipMember& member) {
  begin_member(member, /*is_raw=*/true);
  write(member.stored);
  check(zipCloseFileInZipRaw64(zip_.get(), member.size, member.crc));
}

void ZipWriter::add(const std::string& name, std::string_view bytes, uint32_t mode) {
  begin_member({.name = name,
                .size = bytes.size(),
                .mode = mode,
                .is_deflated = true,
                .has_utf8_name = true},
               /*is_raw=*/false);
  write(bytes);
  check(zipCloseFileInZip(zip_.get()));
}

void ZipWriter::add_file(const std::string& name, const fs::path& file, uint32_t mode) {
  add(name, MappedFile(file).bytes(), mode);
}

void ZipWriter::commit() {
  check(zipClose(zip_.release(), nullptr));
  if (member_count_ >= UINT16_MAX) add_zip64_end_records(output_, member_count_);
  output_.commit();
}

void ZipWriter::begin_member(const ZipMember& member, bool is_raw) {
  // The header comes first, so the choice allows for content that grows when it is compressed.
  constexpr uint64_t kZip64Size = 0xf0000000;
  constexpr unsigned kZipVersion = 20;
  ++member_count_;
  const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980},
                          .external_fa = uLong{member.mode} << 16};
  check(zipOpenNewFileInZip4_64(
      zip_.get(), member.name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
      member.is_deflated ? Z_DEFLATED : 0, Z_DEFAULT_COMPRESSION, is_raw, -MAX_WBITS, DEF_MEM_LEVEL,
      Z_DEFAULT_STRATEGY, nullptr, 0, (member.mode != 0 ? kZipUnixHost << 8 : 0) | kZipVersion,
      member.has_utf8_name ? kZipUtf8Flag : 0,
      std::max<uint64_t>(member.size, member.stored.size()) >= kZip64Size));
}

void ZipWriter::write(std::string_view bytes) {
  for (size_t done = 0; done < bytes.size(); done += kZipPieceSize) {
    const std::string_view piece = bytes.substr(done, kZipPieceSize);
    check(zipWriteInFileInZip(zip_.get(), piece.data(), static_cast<unsigned>(piece.size())));
  }
}

void ZipWriter::check(int status) const {
  if (status == ZIP_OK) return;
  const std::string cause =
      status == ZIP_ERRNO ? std::strerror(errno) : concat("minizip returned ", status);
  fail(Fault::kSystem, "cannot write '", path_.string(), "': ", cause);
}

}  // namespace devbin

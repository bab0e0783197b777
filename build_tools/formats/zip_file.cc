// minizip parses and writes the format (PKWARE's APPNOTE.TXT). This file adds the checks.
#include "build_tools/formats/zip_file.h"

#include <unzip.h>
#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "build_tools/formats/bytes.h"
#include "support/mapped_file.h"
#include "support/report.h"

namespace devbin {
namespace {

constexpr uint64_t kZipPieceSize = 1 << 20;
constexpr uint64_t kZipSmallSize = 256 << 20;
constexpr size_t kZipEndRecordSize = 22;
constexpr unsigned kZipEncryptedFlag = 1;
constexpr unsigned kZipUtf8Flag = 1 << 11;
constexpr unsigned kZipUnixHost = 3;

// minizip's reader, on bytes in memory.
class Unzipper {
 public:
  explicit Unzipper(std::string_view bytes) : bytes_(bytes) {
    zlib_filefunc64_def calls = {.zopen64_file = [](void* self, const void*, int) { return self; },
                                 .zread_file = read,
                                 .ztell64_file = tell,
                                 .zseek64_file = seek,
                                 .zclose_file = [](void*, void*) { return 0; },
                                 .zerror_file = [](void*, void*) { return 0; },
                                 .opaque = this};
    handle_ = unzOpen2_64("", &calls);
    if (handle_ == nullptr) fail_damaged("the zip file's directory is missing or invalid");
  }
  ~Unzipper() { unzClose(handle_); }
  Unzipper(const Unzipper&) = delete;
  Unzipper& operator=(const Unzipper&) = delete;

  unzFile handle() const { return handle_; }

 private:
  static uLong read(void* opaque, void*, void* buffer, uLong size) {
    auto& self = *static_cast<Unzipper*>(opaque);
    const size_t count = self.bytes_.copy(static_cast<char*>(buffer), size, self.position_);
    self.position_ += count;
    return count;
  }

  static ZPOS64_T tell(void* opaque, void*) { return static_cast<Unzipper*>(opaque)->position_; }

  static long seek(void* opaque, void*, ZPOS64_T offset, int origin) {
    auto& self = *static_cast<Unzipper*>(opaque);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += self.position_;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += self.bytes_.size();
    if (offset > self.bytes_.size()) return -1;
    self.position_ = offset;
    return 0;
  }

  std::string_view bytes_;
  uint64_t position_ = 0;
  unzFile handle_ = nullptr;
};

// Backslashes and drive letters count, because the file may be unpacked on Windows.
bool is_safe_zip_name(std::string_view name) {
  if (name.empty() || name.find('\0') != name.npos) return false;
  if (name.starts_with('/') || name.starts_with('\\') || name.substr(1).starts_with(':')) {
    return false;
  }
  return std::ranges::count(split(name, "/\\"), "..") == 0;
}

// Describes the member that `zip` is at. `name_buffer` has room for the longest name.
ZipMember describe_zip_member(unzFile zip, std::string_view bytes, std::string& name_buffer) {
  unz_file_info64 info{};
  if (unzGetCurrentFileInfo64(zip, &info, name_buffer.data(), name_buffer.size(), nullptr, 0,
                              nullptr, 0) != UNZ_OK) {
    fail_damaged("an entry of the zip file's directory is invalid");
  }
  ZipMember member{.name = name_buffer.substr(0, info.size_filename),
                   .size = info.uncompressed_size,
                   .mode = info.version >> 8 == kZipUnixHost ? uint32_t(info.external_fa >> 16) : 0,
                   .crc = static_cast<uint32_t>(info.crc),
                   .is_deflated = info.compression_method == Z_DEFLATED,
                   .has_utf8_name = (info.flag & kZipUtf8Flag) != 0};
  about(printable(member.name), [&] {
    if (!is_safe_zip_name(member.name)) {
      fail(Fault::kBadInput, "the name is not a path inside the zip file; do not unpack this file");
    }
    if ((info.flag & kZipEncryptedFlag) != 0) {
      fail(Fault::kBadInput, "it is encrypted; unpack the zip file first");
    }
    if (!member.is_deflated && info.compression_method != 0) {
      fail(Fault::kBadInput, "it uses compression method ", info.compression_method,
           ", and only deflate is supported; unpack the zip file first");
    }
    if (unzOpenCurrentFile2(zip, nullptr, nullptr, /*raw=*/1) != UNZ_OK) {
      fail_damaged("its header does not match the zip file's directory");
    }
    const uint64_t offset = unzGetCurrentFileZStreamPos64(zip);
    unzCloseCurrentFile(zip);
    member.stored = slice(bytes, offset, info.compressed_size, "its content");
    constexpr uint64_t kHighestDeflateRatio = 1032;
    if (member.is_deflated ? member.size / kHighestDeflateRatio > member.stored.size()
                           : member.size != member.stored.size()) {
      fail_damaged(member.stored.size(), " stored bytes cannot hold its ", member.size, " bytes");
    }
  });
  return member;
}

uint64_t size_of_zip_entry(unzFile zip) {
  constexpr uint64_t kFixedSize = 46;
  unz_file_info64 info{};
  unzGetCurrentFileInfo64(zip, &info, nullptr, 0, nullptr, 0, nullptr, 0);
  return kFixedSize + info.size_filename + info.size_file_extra + info.size_file_comment;
}

// Older releases of minizip write the zip64 end records for a large file, but not for many members.
void add_zip64_end_records(OutputFile& output, uint64_t count) {
  constexpr size_t kLocatorSize = 20;
  const MappedFile file(output.temporary_path());
  const uint64_t position = file.bytes().size() - kZipEndRecordSize;
  if (file.bytes().substr(position - kLocatorSize).starts_with("PK\6\7")) return;
  const std::string end(file.bytes().substr(position));
  const uint64_t size = load_at<uint32_t>(end, 12, "the directory's size");
  const auto write = [&](auto... fields) { (output.write(record_bytes(fields)), ...); };
  output.seek(position);
  output.write("PK\6\6");
  write(uint64_t{44}, uint16_t{45}, uint16_t{45}, uint64_t{0}, count, count, size, position - size);
  output.write("PK\6\7");
  write(uint32_t{0}, position, uint32_t{1});
  output.write(end);
}

// The smallest bombs have many members that share their compressed bytes.
void reject_zip_overlaps(std::vector<ZipMember> members) {
  constexpr ptrdiff_t kLocalHeaderSize = 30;
  std::ranges::sort(members, {}, [](const ZipMember& member) { return member.stored.data(); });
  for (size_t i = 1; i < members.size(); ++i) {
    const ZipMember& before = members[i - 1];
    if (members[i].stored.data() - before.stored.end() >= kLocalHeaderSize) continue;
    fail_damaged("the members '", printable(before.name), "' and '", printable(members[i].name),
                 "' overlap");
  }
}

}  // namespace

bool starts_with_zip(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

void reject_zip_bomb(uint64_t stored_size, uint64_t decompressed_size) {
  constexpr uint64_t kHighestRatio = 100;
  if (decompressed_size <= std::max(kZipSmallSize, stored_size * kHighestRatio)) return;
  fail(Fault::kBadInput, "the zip file would grow over ", kHighestRatio, " times, to ",
       decompressed_size, " bytes, as a zip bomb does; if you trust it, unpack it first");
}

ZipReader::ZipReader(std::string_view bytes) : bytes_(bytes) {
  // minizip cannot open a zip file with no members.
  if (bytes.size() == kZipEndRecordSize && bytes.starts_with("PK\5\6")) return;
  const Unzipper unzipper(bytes);
  unzFile zip = unzipper.handle();
  unz_global_info64 info{};
  unzGetGlobalInfo64(zip, &info);
  std::string name_buffer(1 << 16, '\0');
  std::set<fs::path> names;
  uint64_t total = 0;
  // Python reads entries past the stated number, so they must not be hidden from devbin.
  for (uint64_t offset = unzGetOffset64(zip); unzSetOffset64(zip, offset) == UNZ_OK;) {
    ZipMember& member = members_.emplace_back(describe_zip_member(zip, bytes, name_buffer));
    member.directory_offset = offset;
    offset += size_of_zip_entry(zip);
    if (!names.insert(fs::path(member.name).lexically_normal()).second) {
      fail_damaged("it has two members named '", printable(member.name), "'");
    }
    total += member.size;
  }
  if (members_.size() < std::max<uint64_t>(info.number_entry, 1)) {
    fail_damaged("entry ", members_.size() + 1, " of the zip file's directory is invalid");
  }
  reject_zip_overlaps(members_);
  reject_zip_bomb(bytes.size(), total);
}

void ZipReader::stream_head(const ZipMember& member, uint64_t size,
                            const std::function<void(std::string_view)>& take) const {
  const Unzipper unzipper(bytes_);
  unzFile zip = unzipper.handle();
  if (unzSetOffset64(zip, member.directory_offset) != UNZ_OK || unzOpenCurrentFile(zip) != UNZ_OK) {
    fail_damaged("its header is invalid");
  }
  std::string piece(std::min(size, kZipPieceSize), '\0');
  for (uint64_t done = 0; done < size;) {
    const auto wanted = static_cast<unsigned>(std::min(size - done, kZipPieceSize));
    const int count = unzReadCurrentFile(zip, piece.data(), wanted);
    if (count <= 0) fail_damaged("it does not decompress to its ", member.size, " bytes");
    take({piece.data(), static_cast<size_t>(count)});
    done += static_cast<uint64_t>(count);
  }
  if (unzCloseCurrentFile(zip) != UNZ_OK) fail_damaged("its content does not match its CRC");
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

#include "build_tools/formats/zip_scan.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "build_tools/formats/format.h"
#include "build_tools/formats/module_images.h"
#include "build_tools/formats/zip_file.h"
#include "support/mapped_file.h"
#include "support/report.h"

namespace devbin {
namespace {

// A zip file, and the side files that were taken out of it. Images use it after the scan.
class OpenZip {
 public:
  OpenZip(SharedBytes bytes, bool is_mapped)
      : bytes_(std::move(bytes)), reader_(bytes_.view, is_mapped) {
    for (const ZipMember& member : reader_.members()) {
      const fs::path name = fs::path(member.name).lexically_normal();
      if (!member.is_directory()) files_[{name.parent_path(), name.filename()}] = &member;
    }
  }

  const ZipReader& reader() const { return reader_; }
  // By directory and name, so that the files of a directory are adjacent.
  const auto& files() const { return files_; }

  // Extracts a side file of the pack in `member`, and returns the directory that it is now in.
  std::string side_directory(const fs::path& member, const fs::path& side_file) {
    const fs::path installed = (member.parent_path() / side_file).lexically_normal();
    auto found = files_.find({member.parent_path(), side_file.filename()});
    if (found == files_.end()) found = files_.find({installed.parent_path(), installed.filename()});
    if (found == files_.end()) {
      fail(Fault::kNoMatch, "the side file '", installed.string(), "' is not in this zip file; ",
           "install it with the package that has that file, and pass the directory");
    }
    const std::lock_guard lock(mutex_);
    const fs::path& directory = extracted_[found->second].path();
    if (const fs::path file = directory / side_file.filename(); !fs::exists(file)) {
      about(found->second->name, [&] { reader_.extract(*found->second, file); });
    }
    return directory;
  }

 private:
  SharedBytes bytes_;
  ZipReader reader_;
  std::map<std::pair<fs::path, fs::path>, const ZipMember*> files_;
  std::mutex mutex_;
  std::map<const ZipMember*, TemporaryDirectory> extracted_;
};

class ZipScan {
 public:
  ZipScan(const TargetMap& map, uint64_t size, const VisitImage& visit)
      : map_(map), size_(size), visit_(visit) {}

  void scan(const SharedBytes& bytes, const FileSource& source) {
    const auto zip = about(printable(source.shown_name), [&] {
      check_container_depth(source.depth);
      return std::make_shared<OpenZip>(bytes, source.is_mapped);
    });
    // The limit is for all levels together, or each level would multiply it.
    for (const ZipMember& member : zip->reader().members()) decompressed_ += member.size;
    about(printable(source.shown_name), [&] { reject_zip_bomb(size_, decompressed_); });

    for (const auto& [key, member] : zip->files()) {
      const fs::path name = key.first / key.second;
      FileSource inner{.file = source.file,
                       .name = source.name / name,
                       .shown_name = concat(source.shown_name, ": ", name.string()),
                       .depth = source.depth + 1,
                       .side_directory = [zip, name](std::string_view side_file) {
                         return zip->side_directory(name, side_file);
                       }};
      const std::optional<SharedBytes> content = about(
          printable(inner.shown_name), [&] { return read_member(zip->reader(), *member, inner); });
      if (source.is_mapped) release_pages(bytes.view);
      if (!content) continue;
      if (starts_with_zip(content->view)) {
        scan(*content, inner);
      } else {
        // The files that `devbin extract` writes into one directory are one module.
        const std::optional<ImageLabel> label = label_of_file_name(map_, name.string());
        const std::string input = label && label->exact
                                      ? concat(source.shown_name, ": ", key.first.string(), '/')
                                      : inner.shown_name;
        scan_source(map_, *content, inner, [&](DeviceImage image) {
          image.origin.input = input;
          modules_.keep_apart(image);
          visit_(std::move(image));
        });
      }
    }
  }

 private:
  // A large member goes through a temporary file, so that it need not fit in memory.
  static std::optional<SharedBytes> read_member(const ZipReader& zip, const ZipMember& member,
                                                FileSource& source) {
    constexpr uint64_t kLargestInMemory = 16 << 20;
    if (!may_hold_images(source.name, zip.read_head(member, kMemberHeadSize))) return std::nullopt;
    if (member.size <= kLargestInMemory) return share_bytes(zip.read(member));
    const TemporaryDirectory directory;
    zip.extract(member, directory.path() / "member");
    const auto mapped = std::make_shared<const MappedFile>(directory.path() / "member");
    source.is_mapped = true;
    return SharedBytes{mapped->bytes(), mapped};
  }

  const TargetMap& map_;
  const uint64_t size_;
  const VisitImage& visit_;
  uint64_t decompressed_ = 0;
  DistinctModules modules_;
};

}  // namespace

void scan_zip(const TargetMap& map, const SharedBytes& bytes, const FileSource& source,
              const VisitImage& visit) {
  ZipScan(map, bytes.view.size(), visit).scan(bytes, source);
}

}  // namespace devbin

#include "build_tools/shrink/wheel.h"

#include <sha2.h>

#include <algorithm>
#include <array>

#include "build_tools/formats/elf_file.h"
#include "build_tools/formats/format.h"
#include "build_tools/formats/zip_file.h"
#include "build_tools/shrink/wheel_metadata.h"
#include "support/mapped_file.h"
#include "support/report.h"

namespace devbin {
namespace {

class WheelDigest {
 public:
  explicit WheelDigest(std::string_view bytes = "") {
    SHA256Init(&context_);
    add(bytes);
  }

  void add(std::string_view bytes) {
    SHA256Update(&context_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }

  std::string finish() {
    std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
    SHA256Final(digest.data(), &context_);
    return {digest.begin(), digest.end()};
  }

 private:
  SHA2_CTX context_{};
};

// A zip file that lists its members in RECORD.
class WheelWriter {
 public:
  explicit WheelWriter(fs::path path) : path_(std::move(path)), zip_(path_) {}

  // The digest is computed again, because the input's RECORD may be wrong. That checks the CRC too.
  void copy(const ZipReader& source, const ZipMember& member) {
    WheelDigest digest;
    source.stream(member, [&](std::string_view piece) { digest.add(piece); });
    if (member.is_directory() || record(member.name, digest.finish(), member.size)) {
      zip_.copy(member);
    }
  }

  void add(const std::string& name, std::string_view bytes, uint32_t mode = ZipWriter::kFileMode) {
    if (record(name, WheelDigest(bytes).finish(), bytes.size())) zip_.add(name, bytes, mode);
  }

  void finish(const std::string& dist_info, const fs::path& path) {
    const std::string name = dist_info + "RECORD";
    zip_.add(name, record_ + wheel_record_line(name, "", 0));
    zip_.commit();
    fs::rename(path_, path);
  }

 private:
  // Returns false if the wheel has this file already.
  bool record(const std::string& name, const std::string& digest, uint64_t size) {
    const auto [known, is_new] = digests_.try_emplace(name, digest);
    if (known->second != digest) {
      fail(Fault::kUnsupported, "two different files would be named '", name,
           "'; start from a wheel that was not repacked, or rename a library");
    }
    if (is_new) record_ += wheel_record_line(name, digest, size);
    return is_new;
  }

  fs::path path_;
  ZipWriter zip_;
  std::map<std::string, std::string> digests_;
  std::string record_;
};

// Cubins and AMD code objects have these ELF types too.
bool is_linked_wheel_member(std::string_view head) {
  if (!elf_machine(head) || find_device_format(head) != nullptr) return false;
  const uint16_t type = load_at<Elf64_Ehdr>(head, 0, "its header").e_type;
  return type == ET_EXEC || type == ET_DYN;
}

std::string top_wheel_directory(const std::string& name) {
  return name.substr(0, name.find('/') + 1);
}

std::string find_dist_info(const ZipReader& zip) {
  std::vector<std::string> found;
  for (const ZipMember& member : zip.members()) {
    const std::string top = top_wheel_directory(member.name);
    if (top.ends_with(".dist-info/") && member.name == top + "WHEEL") found.push_back(top);
  }
  if (found.size() != 1) {
    fail(Fault::kBadInput, "it has ", found.size(), " files named *.dist-info/WHEEL, and a wheel ",
         "has one; pass a wheel, or unpack it and pass a library");
  }
  return found[0];
}

// The wheels are written as the members are read, so only one library is on disk at a time. They
// get their names and their metadata at the end, when the tags and the families are known.
class WheelRewrite {
 public:
  WheelRewrite(const fs::path& input, std::string_view bytes, const fs::path& directory)
      : input_(input),
        directory_(directory),
        file_name_(parse_wheel_file_name(input.filename().string())),
        zip_(bytes, /*is_mapped=*/true),
        dist_info_(find_dist_info(zip_)),
        metadata_(read_headers("METADATA")),
        wheel_(read_headers("WHEEL")),
        project_(normalize_python_name(metadata_.value("Name"))),
        version_(metadata_.value("Version")),
        work_(directory),
        base_(work_.path() / "base") {}

  std::vector<fs::path> run(const RewriteMember& rewrite) {
    for (const ZipMember& member : zip_.members()) {
      if (member.name.starts_with(dist_info_)) continue;
      about(printable(member.name), [&] { add_member(member, rewrite); });
    }
    raise_tags();
    add_extras();
    std::vector<fs::path> wheels = {finish_base()};
    for (auto& [family, writer] : families_) wheels.push_back(finish_family(family, writer));
    return wheels;
  }

 private:
  WheelHeaders read_headers(std::string_view file) const {
    const std::string name = concat(dist_info_, file);
    const auto member = std::ranges::find(zip_.members(), name, &ZipMember::name);
    if (member == zip_.members().end()) fail_damaged("it has no ", printable(name));
    return WheelHeaders(about(printable(name), [&] { return zip_.read(*member); }));
  }

  void add_member(const ZipMember& member, const RewriteMember& rewrite) {
    if (member.is_directory() ||
        !is_linked_wheel_member(zip_.read_head(member, sizeof(Elf64_Ehdr)))) {
      return base_.copy(zip_, member);
    }
    const TemporaryDirectory extracted(work_.path());
    const TemporaryDirectory scratch(work_.path());
    const fs::path file = extracted.path() / fs::path(member.name).filename();
    zip_.extract(member, file);
    const auto package_of = [this](std::string_view family) {
      return concat(project_, '[', normalize_python_name(family), "]==", version_);
    };
    const std::optional<RewrittenFile> result =
        rewrite({member.name, file, scratch.path(), package_of});
    if (!result) return base_.copy(zip_, member);

    base_.add(member.name, MappedFile(result->file).bytes(), member.mode);
    const fs::path parent = fs::path(member.name).parent_path();
    for (const fs::path& companion : result->companions) {
      const MappedFile content(companion);
      constexpr uint32_t kExecutable = 0111;
      base_.add(parent / companion.filename(), content.bytes(),
                ZipWriter::kFileMode | (elf_machine(content.bytes()) ? kExecutable : 0));
    }
    for (const auto& [family, side_file] : result->side_files) {
      WheelWriter& writer = families_.try_emplace(family, work_.path() / family).first->second;
      writer.add(name_in_family(family, parent / side_file.filename()),
                 MappedFile(side_file).bytes());
    }
    glibc_ = std::max(glibc_, result->glibc);
  }

  WheelFileName family_file_name(std::string_view family) const {
    return {normalize_python_name(concat(file_name_.name, '_', family), "_"), file_name_.version,
            file_name_.tags};
  }

  std::string family_directory(std::string_view family, std::string_view suffix) const {
    return concat(family_file_name(family).name, '-', file_name_.version, suffix, '/');
  }

  // NAME-VERSION.data/SCHEME/ is named for its wheel, but is installed where SCHEME says.
  std::string name_in_family(std::string_view family, const std::string& name) const {
    const std::string top = top_wheel_directory(name);
    if (!top.ends_with(".data/")) return name;
    if (name.starts_with(top + "headers/")) {
      fail(Fault::kUnsupported, "it is installed among the project's headers, where another wheel ",
           "cannot add a file; leave out --side-files");
    }
    return family_directory(family, ".data") + name.substr(top.size());
  }

  void raise_tags() {
    const std::string tags = raise_manylinux_tags(file_name_.tags, glibc_);
    if (tags == file_name_.tags) return;
    report_note(concat(input_.string(), ": the tags change from ", file_name_.tags, " to ", tags,
                       ", because the added libraries need glibc ", glibc_.text(),
                       "; a devbin that was built on the older system keeps the tags"));
    file_name_.tags = tags;
    std::vector<std::string> raised;
    for (const std::string& old : wheel_.values("Tag")) {
      const std::string tag = raise_manylinux_tags(old, glibc_);
      if (!has_name(raised, tag)) raised.push_back(tag);
    }
    wheel_.set("Tag", raised);
  }

  void add_extras() {
    if (families_.empty()) return;
    constexpr Version kFirstWithExtras{2, 1};
    if (parse_version(metadata_.value("Metadata-Version")) < kFirstWithExtras) {
      metadata_.set("Metadata-Version", std::array{kFirstWithExtras.text()});
    }
    for (const auto& [family, writer] : families_) {
      const std::string own = normalize_python_name(family);
      for (const std::string& extra : {own, std::string("all-gpus")}) {
        metadata_.add("Provides-Extra", extra);
        metadata_.add("Requires-Dist",
                      concat(project_, '-', own, "==", version_, "; extra == \"", extra, '"'));
      }
    }
  }

  fs::path finish_base() {
    for (const ZipMember& member : zip_.members()) {
      if (!member.name.starts_with(dist_info_)) continue;
      const std::string file = member.name.substr(dist_info_.size());
      if (file == "METADATA") {
        base_.add(member.name, metadata_.text(), member.mode);
      } else if (file == "WHEEL") {
        base_.add(member.name, wheel_.text(), member.mode);
      } else if (file == "RECORD.jws" || file == "RECORD.p7s") {
        report_note(concat(input_.string(), ": dropped the signature ", file,
                           ", because RECORD changes; sign the new wheel"));
      } else if (file != "RECORD") {
        about(printable(member.name), [&] { base_.copy(zip_, member); });
      }
    }
    fs::path path = directory_ / file_name_.text();
    base_.finish(dist_info_, path);
    return path;
  }

  fs::path finish_family(const std::string& family, WheelWriter& writer) const {
    WheelHeaders metadata;
    metadata.add("Metadata-Version", "2.1");
    metadata.add("Name", concat(project_, '-', normalize_python_name(family)));
    metadata.add("Version", version_);
    metadata.add("Summary", concat("The ", family, " GPU code of ", project_));
    metadata.set("Requires-Python", metadata_.values("Requires-Python"));
    WheelHeaders wheel;
    wheel.add("Wheel-Version", "1.0");
    wheel.add("Generator", "devbin");
    for (const char* key : {"Root-Is-Purelib", "Build", "Tag"}) wheel.set(key, wheel_.values(key));

    const std::string dist_info = family_directory(family, ".dist-info");
    writer.add(dist_info + "METADATA", metadata.text());
    writer.add(dist_info + "WHEEL", wheel.text());
    fs::path path = directory_ / family_file_name(family).text();
    writer.finish(dist_info, path);
    return path;
  }

  const fs::path input_;
  const fs::path directory_;
  WheelFileName file_name_;
  const ZipReader zip_;
  const std::string dist_info_;  // With its slash.
  WheelHeaders metadata_;
  WheelHeaders wheel_;
  const std::string project_;
  const std::string version_;
  const TemporaryDirectory work_;
  WheelWriter base_;
  std::map<std::string, WheelWriter> families_;
  Version glibc_;
};

}  // namespace

std::vector<fs::path> rewrite_wheel(const fs::path& input, const fs::path& directory,
                                    const RewriteMember& rewrite) {
  const MappedFile file(input);
  return about(input.string(),
               [&] { return WheelRewrite(input, file.bytes(), directory).run(rewrite); });
}

}  // namespace devbin

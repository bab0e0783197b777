#include "support/files.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/mapped_file.h"

namespace devbin {
namespace {

void make_directory(const fs::path& directory) {
  std::error_code error;
  if (!directory.empty()) fs::create_directories(directory, error);
  if (error) {
    fail(Fault::kSystem, "cannot make the directory '", directory.string(), "': ", error.message());
  }
}

}  // namespace

std::string read_file(const fs::path& path) { return std::string(MappedFile(path).bytes()); }

std::string read_text_file(const fs::path& path) {
  const std::string text = read_file(path);
  if (text.find('\0') != std::string::npos) {
    fail(Fault::kBadInput, "'", path.string(),
         "' contains NUL bytes, as UTF-16 does; save it as UTF-8");
  }
  return std::string(without_byte_order_mark(text));
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (!path_.has_filename() || (fs::exists(path_) && !fs::is_regular_file(path_))) {
    fail(Fault::kUsage, "'", path_.string(), "' is a directory or a device; name a file to write");
  }
  make_directory(path_.parent_path());
  try {
    temporary_.emplace(path_.parent_path(), TemporaryPath::Kind::kFile);
  } catch (const std::system_error& error) {
    fail(Fault::kSystem, "cannot write '", path_.string(), "': ", error.code().message());
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void write_file_if_changed(const fs::path& path, std::string_view bytes) {
  remove_abandoned_temporaries(path.parent_path());
  if (!fs::is_regular_file(path) || MappedFile(path).bytes() != bytes) write_file(path, bytes);
}

void check_output_is_not_source(const fs::path& output, std::string_view flag) {
  const auto sources =
      split(".c .cc .cpp .cxx .cu .hip .ll .bc .ptx .s .h .hh .hpp .cuh .inc .py", " ");
  if (!fs::exists(output) ||
      std::ranges::count(sources, lower_case(output.extension().native())) == 0)
    return;
  fail(Fault::kUsage, flag, " would overwrite the source file '", output.string(),
       "'; give it the name of the file to write");
}

TemporaryDirectory::TemporaryDirectory(const fs::path& parent) {
  make_directory(parent);
  try {
    temporary_.emplace(parent, TemporaryPath::Kind::kDirectory);
  } catch (const std::system_error& error) {
    fail(Fault::kSystem, "cannot make a directory in '", parent.string(),
         "': ", error.code().message());
  }
}

}  // namespace devbin

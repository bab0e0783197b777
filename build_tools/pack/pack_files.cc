#include "build_tools/pack/pack_files.h"

#include "runtime/pack/layout.h"

namespace devbin {

PackFiles::PackFiles(const fs::path& pack, uint64_t toc_size)
    : directory_(pack.parent_path()), pack_(pack) {
  pack_.output.seek(toc_size);
  pack_.size = toc_size;
}

void PackFiles::File::write(std::string_view bytes) {
  output.write(bytes);
  size += bytes.size();
}

PackFiles::File& PackFiles::file_named(const std::string& side_file) {
  if (side_file.empty()) return pack_;
  const auto [known, is_new] = side_files_.try_emplace(side_file, directory_ / side_file);
  if (is_new) known->second.write(record_bytes(SideFileHeader{}));
  return known->second;
}

uint64_t PackFiles::append(const std::string& side_file, bool aligned,
                           std::initializer_list<std::string_view> parts) {
  File& file = file_named(side_file);
  if (aligned) file.write(std::string(pack_aligned(file.size) - file.size, '\0'));
  const uint64_t offset = file.size;
  for (const std::string_view part : parts) file.write(part);
  return offset;
}

void PackFiles::commit(std::string_view toc) {
  pack_.output.seek(0);
  pack_.output.write(toc);
  // The pack comes last: a build system that finds it new may take its side files to be so too.
  for (auto& [name, file] : side_files_) file.output.commit();
  pack_.output.commit();
}

}  // namespace devbin

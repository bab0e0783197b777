#include "build_tools/cli/reports/shrink_summary.h"

#include <fmt/core.h>

#include "build_tools/formats/names.h"
#include "support/report.h"

namespace devbin {
std::string rounded_size(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? fmt::format("{:.1f} kB", size / 1e3) : fmt::format("{:.1f} MB", size / 1e6);
}

std::string size_change(uint64_t before, uint64_t after) {
  return fmt::format("{} -> {} ({:.0f}%)", rounded_size(before), rounded_size(after),
                     100.0 * static_cast<double>(after) / static_cast<double>(before));
}

std::string shrink_summary(const std::string& name, const ShrunkFile& shrunk) {
  std::string text =
      concat(printable(name), ": ", size_change(shrunk.size_before, fs::file_size(shrunk.file)));
  const auto add = [&](const auto&... parts) { text += "\n  " + printable(concat(parts...)); };
  add("device code: ", count_of(shrunk.images_before.count, "image"), " in ",
      rounded_size(shrunk.images_before.bytes), " -> ",
      count_of(shrunk.images_after.count, "image"), " in ",
      rounded_size(shrunk.images_after.bytes));
  const auto add_file = [&](std::string_view role, const fs::path& file) {
    add(role, file.filename().string(), ", ", rounded_size(fs::file_size(file)));
  };
  if (shrunk.shim) add_file("shim: ", *shrunk.shim);
  for (const auto& [family, file] : shrunk.side_files) add_file("side file: ", file);
  if (!shrunk.not_repacked_because.empty()) add("not repacked: ", shrunk.not_repacked_because);
  for (const auto& [reason, size] : shrunk.left) {
    add("left in place: ", count_of(size.count, "container"), ", ", rounded_size(size.bytes), ": ",
        reason);
  }
  if (shrunk.without_image != 0) {
    add("no image for these devices, as before: ", count_of(shrunk.without_image, "container"));
  }
  if (shrunk.registered_at_load != 0) {
    add("decompressed when the file is loaded: ", count_of(shrunk.registered_at_load, "container"),
        " with exported kernels or variables; hide them with a version script");
  }
  return text;
}

}  // namespace devbin

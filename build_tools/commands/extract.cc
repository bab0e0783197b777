// devbin extract: a file's images, laid out as folders that `pack` and PREBUILT_DIR take.
#include <fmt/core.h>

#include <map>
#include <set>

#include "build_tools/commands/scanned_file.h"
#include "build_tools/formats/printable.h"
#include "build_tools/system/files.h"
#include "build_tools/system/report.h"

namespace devbin {
namespace {

// One short, visible path component, which no shell or program takes for more than a name.
std::string harmless_file_name(std::string_view name) {
  constexpr size_t kLongest = 200;
  constexpr std::string_view kInnerPunctuation = "._+-";
  std::string harmless = printable(name.substr(0, 4 * kLongest)).substr(0, kLongest);
  for (char& c : harmless) {
    const bool plain = uint8_t(c) > 0x7f || is_spelled_with(lower_case({&c, 1}), kInnerPunctuation);
    if (!plain) c = '_';
  }
  if (harmless.empty() || harmless[0] == '.' || harmless[0] == '-') return concat('_', harmless);
  return harmless;
}

// Gives each image a path of its own. A file's name may carry its target, so it is the folder that
// is numbered where two would meet: "gemm", "gemm-2".
class ExtractedPaths {
 public:
  fs::path take(const FoundImage& image) {
    fs::path rest = harmless_file_name(image_file_name(image.target));
    if (!image.variant.empty()) rest = harmless_file_name(image.variant) / rest;
    const std::string module = harmless_file_name(image.module);
    uint64_t& number = last_numbers_[module + '/' + rest.string()];
    while (true) {
      const std::string folder = ++number == 1 ? module : concat(module, '-', number);
      const Owner owner{image.container, image.module};
      if (owners_.try_emplace(folder, owner).first->second != owner) continue;
      if (taken_.insert(folder / rest).second) return folder / rest;
    }
  }

 private:
  using Owner = std::pair<uint64_t, std::string>;

  std::map<std::string, Owner> owners_;
  std::map<std::string, uint64_t> last_numbers_;
  std::set<fs::path> taken_;
};

class ExtractCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    file_.declare(flags);
    flags.option("-o,--output", folder_, "Gets a folder for each module",
                 {.value_name = "DIR", .required = true});
  }

  void run(const TargetMap& map) override {
    ExtractedPaths paths;
    uint64_t missing = 0;
    file_.scan_some(map, [&](const FoundImage& image) {
      const fs::path path = folder_ / paths.take(image);
      try {
        write_file(path, image.read_bytes().view);
        fmt::print("{}\n", path.string());
      } catch (const Failure& failure) {
        if (failure.fault() != Fault::kNoMatch) throw;
        report_note(failure.what());
        ++missing;
      }
    });
    if (missing != 0) {
      fail(Fault::kBadInput, "missing side files hold ", missing,
           " of the images; put those files beside ", file_.path);
    }
  }

 private:
  ScannedFile file_;
  std::string folder_;
};

const bool kExtractRegistered = register_command<ExtractCommand>(
    {"extract",
     "Write the images in a file, byte for byte, and print their paths",
     {"devbin extract blas.dbpack -o images",
      "devbin extract libcurand.so --module libcurand.4 -o images"}});

}  // namespace
}  // namespace devbin

// devbin cmake-configure: checks a call, and answers with the variables that kernels.cmake reads.
#include <algorithm>
#include <set>

#include "build_tools/cli/cmake/cmake_step.h"
#include "build_tools/cli/cmake/depfile.h"
#include "build_tools/formats/names.h"
#include "build_tools/manifest/freshness.h"
#include "build_tools/pack/pack_writer.h"
#include "support/error.h"
#include "support/paths.h"
#include "targets/selectors.h"

namespace devbin {
namespace {

class CmakeConfigureCommand final : public CmakeStep {
 public:
  CmakeConfigureCommand() : CmakeStep(false) {}

 private:
  void run_step(const TargetMap& map, Toolchains& toolchains) override {
    answer_for_library(map);
    if (call_.has_module || !stage_.is_library) {
      check_call();
      const ImageChooser chooser(map, call_, stage_, library_);
      const ImageChoice choice = chooser.choose_all(requests(map), toolchains);
      log_choice(choice);
      if (choice.images.empty()) write_manifest(directory_ / "none", {});
      for (const ChosenImage& image : choice.images) {
        discard_if_outdated(image);
        if (!image.offer.warning.empty()) call_.warnings.push_back(image.offer.warning);
      }
      answer_for_images(choice.images);
      answer_for_inputs(chooser.supply(), choice.images);
    }
    answer("warnings", {join(call_.warnings, "\n")});
    write_file(directory_ / "answer.cmake", answer_);
  }

  /// Sets a list. Its items are bracket arguments, which hold any text that lacks their end.
  void answer(std::string_view variable, const std::vector<std::string>& values) {
    answer_ += concat("set(answer_", variable);
    for (const std::string& value : values) {
      std::string equals = "=";
      while (value.find("]" + equals) != std::string::npos) equals += '=';
      if (!value.empty()) answer_ += concat(" [", equals, '[', value, ']', equals, ']');
    }
    answer_ += ")\n";
  }

  void answer_for_library(const TargetMap& map) {
    const LibrarySettings& library = call_.library;
    if (library.side_file_hosts.empty() &&
        !(library.side_file_directory + library.side_file_destination).empty()) {
      fail(Fault::kUsage, "SIDE_FILE_DIR and SIDE_FILE_DESTINATION need SIDE_FILES; add it");
    }
    if (!library.required.empty()) about("REQUIRE", [&] { expand_devices(map, library.required); });
    answer("has_module", {call_.has_module ? "ON" : "OFF"});
    answer("required", {library.required});
    answer("pack_flags", library.pack_flags);
    answer("embed_flags", library.embed_flags);
    answer("embed_method", {library.embed_method});
    answer("side_file_hosts", library.side_file_hosts);
    answer("side_file_dir", {library.side_file_directory});
    answer("side_file_destination", {library.side_file_destination});
  }

  void check_call() const {
    check_module(call_.spec);
    check_module_name(module_);
    if (!call_.has_sources() && call_.named_images.empty() && call_.prebuilt_directory.empty()) {
      fail(Fault::kUsage, "the module is empty; give SOURCES, SOURCE_LIST, PRODUCER, PREBUILT_DIR ",
           "or IMAGES");
    }
    for (const fs::path& source : call_.sources()) {
      if (fs::is_regular_file(source) || is_stand_in(source) || trees_.is_generated(source))
        continue;
      fail(Fault::kBadInput, "the source '", source.string(), "' is missing; correct its path, or ",
           "if the build generates it, give its full path in the build tree");
    }
    if (call_.has_sources() || call_.prebuilt_directory.empty()) return;
    if (call_.mode == "source") {
      fail(Fault::kUsage, "the mode is source, and the module has no SOURCES; give them, or give ",
           "it MODE prebuilt");
    }
  }

  void log_choice(const ImageChoice& choice) const {
    if (choice.images.empty() && !call_.has_sources() && choice.notes.empty()) {
      fail(Fault::kBadInput, "PREBUILT_DIR '", call_.prebuilt_directory.string(),
           "' is missing or holds no images; `devbin build -o` writes them");
    }
    for (const std::string& note : choice.notes) say(note);
    std::vector<ChosenImage> images = choice.images;
    for (ChosenImage& image : images) {
      image.offer.verdict =
          concat(image.is_compiled() ? "from source (" : "prebuilt (", image.offer.verdict, ")");
    }
    for (const std::string& line : group_by_verdict(images)) say(line);
  }

  /// Make and Ninja miss a new header that hides another, and a file that is replaced by an older
  /// one.
  void discard_if_outdated(const ChosenImage& image) const {
    const fs::path directory = directory_ / image_directory_name(image.job);
    const std::optional<Manifest> last =
        image.is_compiled() ? read_manifest(directory) : std::nullopt;
    if (last && std::ranges::any_of(last->images, [](const ImageRecord& record) {
          const bool was_taken = record.file.starts_with(kTakenDirectory);
          return was_taken || !check_freshness(record).changes.empty();
        })) {
      fs::remove(directory / kManifestName);
    }
  }

  void answer_for_images(const std::vector<ChosenImage>& images) {
    std::vector<std::string> labels, directories, is_compiled, side_files, families;
    for (const ChosenImage& image : images) {
      labels.push_back(image_label(image.job));
      directories.push_back(image_directory_name(image.job));
      is_compiled.emplace_back(image.is_compiled() ? "ON" : "OFF");
      side_files.push_back(side_file_name(library_ + ".dbpack", image.job.target));
      families.push_back(image.job.target.family);
    }
    answer("images", labels);
    answer("image_directories", directories);
    answer("image_is_compiled", is_compiled);
    answer("side_files", side_files);
    answer("families", families);
    const bool can_update = call_.has_sources() && !call_.prebuilt_directory.empty();
    const fs::path manifest = resolved_path(call_.prebuilt_directory / kManifestName);
    answer("updated_directory", {can_update ? manifest.parent_path().string() : ""});
  }

  void answer_for_inputs(const Supply& supply, const std::vector<ChosenImage>& images) {
    // Depfiles name all other sources; these have to be made first.
    std::vector<std::string> depends = call_.unevaluated_dependencies;
    for (const fs::path& source : call_.sources()) {
      if (trees_.is_generated(source)) depends.push_back(source);
    }
    answer("depends", depends);

    std::vector<fs::path> inputs = supply.listing_inputs();
    inputs.insert(inputs.end(), call_.source_lists.begin(), call_.source_lists.end());
    // An image that turns stale may need other targets of the toolchain. In prebuilt mode it is the
    // build that fails, so that the project stays configured and can update the directory.
    for (const ChosenImage& image : images) {
      if (call_.mode != "auto" || image.is_compiled()) continue;
      std::ranges::copy(image.offer.inputs, std::back_inserter(inputs));
    }
    std::set<std::string> settled;
    for (const fs::path& input : trees_.with_link_directories(inputs))
      settled.insert(spellable_path(input, directory_));
    answer("configure_depends", {settled.begin(), settled.end()});
  }

  std::string answer_;
};

}  // namespace

const CommandInfo kCmakeConfigureCommand = {"cmake-configure", make_command<CmakeConfigureCommand>};

}  // namespace devbin

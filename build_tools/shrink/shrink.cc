#include "build_tools/shrink/shrink.h"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "build_tools/formats/host_file.h"
#include "build_tools/formats/names.h"
#include "build_tools/shrink/elf_editor.h"
#include "build_tools/shrink/read_back.h"
#include "build_tools/shrink/shim_imports.h"
#include "build_tools/shrink/unit_plan.h"
#include "runtime/pack/toc.h"
#include "runtime/shim/repacked_library.h"
#include "support/mapped_file.h"
#include "support/process.h"
#include "support/progress.h"

namespace devbin {
namespace {

class FileShrinker {
 public:
  FileShrinker(const TargetMap& map, std::string_view bytes, const ShrinkOptions& options,
               fs::path output)
      : map_(map), options_(options), input_(bytes), units_(find_units(input_)), editor_(input_) {
    result_.file = std::move(output);
    result_.size_before = bytes.size();
  }

  ShrunkFile run() {
    if (imports_shim(input_)) fail(Fault::kFailed, "it is already repacked; shrink the original");
    if (options_.repack) find_served_runtimes();
    plan_units();
    count_images();
    count_other_code();
    pack_moved_units();
    compact_sections();
    OutputFile output(result_.file);
    editor_.write(output);
    output.commit();
    read_back_shrunk_file(map_, input_, units_, options_, result_.file);
    if (pack_) fs::remove(pack_path());
    return result_;
  }

 private:
  fs::path pack_path() const { return concat(result_.file.string(), ".dbpack"); }

  std::string module_name(size_t unit) const {
    const std::string name = result_.file.filename();
    const std::string stem = harmless_module_name(name.substr(0, name.find('.', 1)));
    return unit == 0 ? stem : concat(stem, '.', unit + 1);
  }

  void find_served_runtimes() {
    const LinkedFile shim(options_.shim);
    for (const VendorTools& vendor : all_vendor_tools()) {
      if (std::ranges::count(units_, vendor.host_runtime, &Unit::runtime) == 0) continue;
      const std::string reason = why_shim_cannot_serve(input_, *vendor.host_runtime, shim);
      if (reason.empty()) {
        served_runtimes_.push_back(vendor.host_runtime);
      } else {
        result_.not_repacked_because = reason;
      }
    }
  }

  void plan_units() {
    std::vector<std::string_view> exports;
    for (const ElfSymbol& symbol : input_.dynamic_symbols()) {
      if (symbol.defined()) exports.push_back(symbol.name);
    }
    std::ranges::sort(exports);
    plans_.resize(units_.size());
    Progress progress("reading the images", units_.size());
    run_in_parallel(units_.size(), options_.pack.jobs, [&](size_t index) {
      const Unit& unit = units_[index];
      const bool may_move = std::ranges::count(served_runtimes_, unit.runtime) != 0;
      plans_[index] = about(concat(unit.section->name, ": container ", index + 1),
                            [&] { return plan_unit(map_, unit, options_, may_move, exports); });
      progress.advance(1);
    });
  }

  std::string_view bytes_in_file(size_t unit) const {
    const UnitPlan& plan = plans_[unit];
    if (plan.moves) return {};
    return plan.container.empty() ? units_[unit].bytes : plan.container;
  }

  void count_images() {
    for (size_t index = 0; index < units_.size(); ++index) {
      const UnitPlan& plan = plans_[index];
      result_.images_before.count += plan.images_before;
      result_.images_before.bytes += units_[index].bytes.size();
      result_.images_after.count += plan.images_after;
      result_.images_after.bytes += bytes_in_file(index).size();
      result_.served.insert(plan.served.begin(), plan.served.end());
      result_.registered_at_load += plan.exports_names ? 1 : 0;
      result_.without_image += !options_.keep.empty() && plan.served.empty() ? 1 : 0;
      if (!plan.left_because.empty()) count_left(plan.left_because, bytes_in_file(index));
    }
  }

  void count_other_code() {
    for (const HostRegion& region : find_host_regions(input_.bytes())) {
      if (region.kind == HostRegion::Kind::kEmbedded || region.content.name == kPackSection) {
        count_left(concat("it is in ", region.content.name, ", so the program loads it by itself"),
                   region.content.bytes);
      }
    }
  }

  void count_left(const std::string& reason, std::string_view bytes) {
    ++result_.left[reason].count;
    result_.left[reason].bytes += bytes.size();
  }

  std::vector<DeviceImage> take_moved_images() {
    std::vector<DeviceImage> images;
    for (size_t index = 0; index < plans_.size(); ++index) {
      for (DeviceImage& image : std::exchange(plans_[index].packed, {})) {
        image.module = module_name(index);
        image.origin.file = result_.file.filename();
        if (options_.pack.side_files) {
          const std::string& family = image.target.family;
          result_.side_files[family] =
              result_.file.parent_path() / side_file_name(pack_path(), image.target);
          if (options_.package_of) {
            image.attributes.emplace_back(kPackageAttribute, options_.package_of(family));
          }
        }
        images.push_back(std::move(image));
      }
    }
    return images;
  }

  void pack_moved_units() {
    std::vector<DeviceImage> images = take_moved_images();
    if (images.empty()) return;
    write_pack(std::move(images), options_.pack, pack_path());
    const Toc toc(pack_.emplace(pack_path()).bytes());
    result_.images_after.bytes += toc.bytes().size();
    for (const auto& [family, path] : result_.side_files) {
      result_.images_after.bytes += fs::file_size(path);
    }
    const uint64_t address = editor_.add_section(kPackSection, toc.bytes());
    for (size_t index = 0; index < units_.size(); ++index) {
      if (!plans_[index].moves) continue;
      const auto first_entry = static_cast<uint32_t>(toc.find_module(module_name(index)).first);
      for (const DataPointer& pointer : units_[index].wrappers) {
        rewrite_wrapper(pointer, first_entry, plans_[index].exports_names);
        editor_.set_pointer(pointer, address);
      }
    }

    const LinkedFile shim(options_.shim);
    for (const HostRuntime* runtime : served_runtimes_) {
      redirect_imports(input_, *runtime, shim, editor_);
    }
    const std::string name = shim_file_name(options_.shim);
    editor_.need_sibling_library(name);
    const fs::path& path = result_.shim.emplace(result_.file.parent_path() / name);
    write_file(path, options_.shim);
    constexpr auto kExecutable =
        fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec;
    fs::permissions(path, kExecutable, fs::perm_options::add);
  }

  void rewrite_wrapper(const DataPointer& pointer, uint32_t first_entry, bool register_at_load) {
    static_assert(offsetof(RepackedWrapper, pack) == kWrapperPointerOffset);
    const uint64_t address = pointer.address - kWrapperPointerOffset;
    const RepackedWrapper wrapper{
        .magic = RepackedWrapper::kMagic,
        .vendor_version = load_at<uint8_t>(input_.loaded_at(address), 4, "a wrapper"),
        .flags = register_at_load ? uint8_t{RepackedWrapper::kRegisterAtLoad} : uint8_t{0},
        .first_entry = first_entry};
    editor_.overwrite(address, {reinterpret_cast<const char*>(&wrapper), kWrapperPointerOffset});
  }

  // Moves each container down to the one before it. A pinned container ends the free range.
  void compact_sections() {
    uint64_t next = 0;
    for (size_t index = 0; index < units_.size(); ++index) {
      const Unit& unit = units_[index];
      const bool is_first = index == 0 || units_[index - 1].section != unit.section;
      if (is_first) next = unit.range.start;
      if (unit.pinned_because.empty()) {
        next = place_container(index, next);
      } else {
        editor_.release(*unit.section, {next, unit.range.start});
        next = unit.range.end;
      }
      if (index + 1 == units_.size() || units_[index + 1].section != unit.section) {
        editor_.release(*unit.section, {next, addresses_of(unit.section->header).end});
      }
    }
  }

  // Returns the end of the container.
  uint64_t place_container(size_t index, uint64_t next) {
    const Unit& unit = units_[index];
    const Elf64_Shdr& section = unit.section->header;
    const std::string_view bytes = bytes_in_file(index);
    if (bytes.empty()) {
      editor_.move_symbols(unit.range, {section.sh_addr, section.sh_addr});
      if (next != section.sh_addr) return next;
      // Tools drop an empty section, and then find a segment that begins with none.
      editor_.overwrite(next, std::string(8, '\0'));
      return next + 8;
    }
    const uint64_t alignment = std::min(std::bit_floor(std::max<uint64_t>(section.sh_addralign, 1)),
                                        unit.range.start & -unit.range.start);
    const uint64_t address =
        std::min(padded_to(next, std::max<uint64_t>(alignment, 1)), unit.range.start);
    editor_.overwrite(next, std::string(address - next, '\0').append(bytes));
    editor_.move_symbols(unit.range, {address, address + bytes.size()});
    for (const DataPointer& pointer : unit.wrappers) editor_.set_pointer(pointer, address);
    return address + bytes.size();
  }

  const TargetMap& map_;
  const ShrinkOptions& options_;
  const LinkedFile input_;
  const std::vector<Unit> units_;
  ElfEditor editor_;
  std::vector<const HostRuntime*> served_runtimes_;
  std::vector<UnitPlan> plans_;  // Parallel to units_.
  std::optional<MappedFile> pack_;
  ShrunkFile result_;
};

}  // namespace

std::optional<ShrunkFile> shrink_file(const TargetMap& map, std::string_view bytes,
                                      const std::string& name, const ShrinkOptions& options,
                                      const fs::path& directory) {
  const ElfFile elf(bytes);
  if (!has_unit_section(elf)) return std::nullopt;
  return FileShrinker(map, bytes, options, directory / name).run();
}

}  // namespace devbin

#include "build_tools/shrink/unit_images.h"

#include <algorithm>

namespace devbin {
namespace {

// `device`, with those of `features` that it does not state.
DeviceModel with_unstated_features(DeviceModel device, std::string_view features) {
  for (const std::string_view setting : split(features, " ")) {
    const std::string_view name = setting.substr(0, setting.size() - 1);
    if (!has_name(device.features, concat(name, '+')) &&
        !has_name(device.features, concat(name, '-'))) {
      device.features.emplace_back(setting);
    }
  }
  return device;
}

}  // namespace

SharedBytes read_member_image(const Member& member) {
  SharedBytes bytes = member.decompress ? member.decompress() : SharedBytes{member.bytes};
  const ImageFormat* format = find_device_format(bytes.view);
  if (format != nullptr && format->trim != nullptr) bytes.view = format->trim(bytes.view);
  return bytes;
}

UnitImages::UnitImages(const TargetMap& map, std::string_view container) : map_(map) {
  const ContainerFormat* format = find_container_format(container);
  if (format == nullptr) fail_damaged("a wrapper does not point at a container");
  members_ = format->open(container).members;
  images_.resize(members_.size());
  for (const Member& member : members_) {
    const bool is_other = !member.other_code.empty() || !member.foreign_code.empty() ||
                          (!member.decompress && find_device_format(member.bytes) == nullptr);
    const auto& label =
        labels_.emplace_back(is_other ? std::nullopt : parse_label(map, member.label));
    candidates_.push_back(label ? Candidate{label->target.name, map.rule(label->target)}
                                : Candidate{});
  }
}

const DeviceImage& UnitImages::image(size_t index) {
  std::optional<DeviceImage>& cached = images_[index];
  if (cached) return *cached;
  const Member& member = members_[index];
  const SharedBytes bytes = read_member_image(member);
  const ImageFormat* format = find_device_format(bytes.view);
  if (format == nullptr) fail_unrecognized(bytes.view);
  DeviceImage image{.size = bytes.view.size(), .stored_size = member.bytes.size()};
  format->read({map_, bytes.view, labels_[index]}, image);
  if (image.target.name != candidates_[index].target) {
    // The vendor's runtime chooses by the label.
    const Driver driver = image.rule.minimum_driver;
    set_target(map_, candidates_[index].target, image);
    image.rule.minimum_driver = std::max(image.rule.minimum_driver, driver);
  }
  image.read_bytes = [member] { return read_member_image(member); };
  return cached.emplace(std::move(image));
}

void UnitImages::add_loaded_by(const DeviceModel& device, std::vector<size_t>& loaded) {
  const std::vector<size_t> ranked = rank_candidates(candidates_, device);
  const std::optional<Target> own_target = map_.find_target(device.name);
  const Version first_driver =
      own_target ? map_.rule(*own_target).minimum_driver.version : Version{};
  std::optional<Version> oldest_served;
  for (const size_t index : ranked) {
    const DeviceImage& chosen = image(index);
    const Version driver = std::max(minimum_driver(chosen.rule, device).version, first_driver);
    if (oldest_served && driver >= *oldest_served) continue;
    oldest_served = driver;
    for (const size_t other : ranked) {
      const Target& target = image(other).target;
      if (target.format == chosen.target.format && target.processor == chosen.target.processor) {
        loaded.push_back(other);
      }
    }
  }
}

std::vector<size_t> UnitImages::loaded_by(const DeviceModel& device) {
  std::vector<size_t> loaded;
  add_loaded_by(device, loaded);
  for (const Candidate& candidate : candidates_) {
    if (candidate.rule.features.empty()) continue;
    add_loaded_by(with_unstated_features(device, candidate.rule.features), loaded);
  }
  std::ranges::sort(loaded);
  loaded.erase(std::ranges::unique(loaded).begin(), loaded.end());
  return loaded;
}

std::string UnitImages::unloadable() const {
  for (const std::optional<DeviceImage>& image : images_) {
    if (image && !image->unloadable.empty()) return image->unloadable;
  }
  return "";
}

}  // namespace devbin

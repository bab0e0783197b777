#include "build_tools/formats/pack_images.h"

#include "build_tools/formats/image_format.h"
#include "runtime/pack/payload.h"

namespace devbin {

FoundImage image_in_pack(const TargetMap& map, const Toc& toc, uint64_t index,
                         const std::shared_ptr<const void>& storage, const std::string& directory) {
  const TocEntry entry = toc.entry(index);
  // A pack describes itself, so it can be read with a map that lacks its targets.
  const std::optional<ImageLabel> label = parse_label(map, entry.target);
  const Target unknown{.name = std::string(entry.target),
                       .processor = std::string(entry.target),
                       .format = std::string(entry.format),
                       .triple = std::string(entry.format)};
  FoundImage image{.module = std::string(entry.module),
                   .variant = std::string(entry.variant),
                   .target = label ? label->target : unknown,
                   .rule = entry.rule,
                   .size = entry.size,
                   .stored_size = entry.stored_size,
                   .side_file = std::string(entry.side_file),
                   .stored_offset = entry.payload.offset,
                   .has_module_name = true};
  for (const auto& [key, value] : entry.attributes) image.attributes.emplace_back(key, value);

  const auto payload = [toc, index, directory] { return read_payload(toc, index, directory); };
  image.read_bytes = [payload, storage] {
    const Payload read = payload();
    return SharedBytes{read.image, read.storage ? read.storage : storage};
  };
  image.read_info = [&map, payload, storage, label, target = image.target, rule = image.rule] {
    const Payload read = payload();
    ImageInfo info{.target = target};
    if (label) {
      info = read_image({map, read.image, label});
    } else {
      for (KernelInfo& kernel : decode_kernel_table(read.kernel_table)) {
        info.kernels.push_back({std::move(kernel)});
      }
    }
    info.rule = rule;
    return info;
  };
  return image;
}

}  // namespace devbin

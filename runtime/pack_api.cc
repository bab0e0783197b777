// The C API for packs and images. Nothing here touches a driver.
#include <mutex>

#include "runtime/boundary.h"
#include "runtime/module.h"
#include "runtime/name_lookup.h"
#include "runtime/open_pack.h"
#include "runtime/process_state.h"

using namespace devbin;

struct devbin_image {
  devbin_image(const OpenPack& pack, const TocEntry& entry)
      : pack(pack), entry(entry), info(image_info_of(entry)) {}

  const void* data() {
    const ForkSafeLock lock(mutex);
    if (!payload) payload = pack.payload(entry);
    return payload->image.data();
  }

  const OpenPack& pack;
  const TocEntry entry;
  const devbin_image_info info;
  std::mutex mutex;
  std::optional<Payload> payload;
};

namespace {

devbin_image* select_image(const OpenPack& pack, const char* module, const DeviceModel& device) {
  std::unique_ptr<devbin_image> best;
  use_best_image(pack, pack.parse_name(module), device, [&](const TocEntry& entry) {
    require_known_codec(entry);
    best = std::make_unique<devbin_image>(pack, entry);
    if (!entry.side_file.empty()) best->data();  // Detects a missing side file.
  });
  return best.release();
}

}  // namespace

devbin_status devbin_pack_open_file(const char* path, devbin_pack** pack) {
  return guarded([&] {
    devbin_pack*& opened = cleared(pack, "pack");
    opened = &(new OpenPack(&non_null(path, "path")))->handle;
  });
}

devbin_status devbin_pack_open_memory(const void* bytes, size_t size, const char* side_directory,
                                      devbin_pack** pack) {
  return guarded([&] {
    devbin_pack*& opened = cleared(pack, "pack");
    const std::string_view view(&non_null(static_cast<const char*>(bytes), "bytes"), size);
    const auto directory =
        side_directory ? std::optional<std::string>(side_directory) : std::nullopt;
    opened = &(new OpenPack(view, directory))->handle;
  });
}

void devbin_pack_close(devbin_pack* pack) {
  OpenPack* open = pack != nullptr ? OpenPack::if_open(*pack) : nullptr;
  if (open == nullptr) return;
  guarded([&] {
    if (pack != &open->handle) return unload_modules_of(*open);
    destroy_modules_of(*open);
    delete open;
  });
}

devbin_status devbin_pack_image_count(devbin_pack* pack, size_t* count) {
  return guarded([&] {
    size_t& counted = cleared(count, "count");
    counted = OpenPack::of(non_null(pack, "pack")).toc().entry_count();
  });
}

devbin_status devbin_pack_image(devbin_pack* pack, size_t index, devbin_image** image) {
  return guarded([&] {
    devbin_image*& found = cleared(image, "image");
    const OpenPack& open = OpenPack::of(non_null(pack, "pack"));
    if (index >= open.toc().entry_count()) {
      fail(Fault::kUsage, "there is no image ", index, " in a pack of ", open.toc().entry_count());
    }
    found = new devbin_image(open, open.toc().entry(index));
  });
}

devbin_status devbin_pack_select(devbin_pack* pack, const char* module, const char* model,
                                 const char* driver, devbin_image** image) {
  return guarded([&] {
    devbin_image*& chosen = cleared(image, "image");
    const OpenPack& open = OpenPack::of(non_null(pack, "pack"));
    chosen = select_image(open, module,
                          parse_device_model(&non_null(model, "model"), driver ? driver : ""));
  });
}

devbin_status devbin_device_select(devbin_device* device, devbin_pack* pack, const char* module,
                                   devbin_image** image) {
  return guarded([&] {
    devbin_image*& chosen = cleared(image, "image");
    chosen = select_image(OpenPack::of(non_null(pack, "pack")), module,
                          non_null(device, "device").description.model);
  });
}

const devbin_image_info* devbin_image_get_info(const devbin_image* image) {
  return image != nullptr ? &image->info : nullptr;
}

const char* devbin_image_attribute(const devbin_image* image, const char* key) {
  if (image == nullptr || key == nullptr) return nullptr;
  for (const auto& [name, value] : image->entry.attributes) {
    if (name == key) return value.data();
  }
  return nullptr;
}

const char* devbin_image_attribute_key(const devbin_image* image, size_t index) {
  if (image == nullptr || index >= image->entry.attributes.size()) return nullptr;
  return image->entry.attributes[index].first.data();
}

devbin_status devbin_image_has_kernel(devbin_image* image, const char* name, int* found) {
  return guarded([&] {
    int& answer = cleared(found, "found");
    const std::string_view wanted = &non_null(name, "name");
    const OpenPack& pack = non_null(image, "image").pack;
    // Not kept, so that a search through a whole pack holds one image at a time.
    const Payload payload = pack.payload(image->entry);
    const KernelTable table(payload.kernel_table, pack.toc().version());
    try {
      find_kernel(table, wanted, image->info.module, image->info.target);
    } catch (const Failure& failure) {
      if (failure.fault() == Fault::kNotFound) return;
      if (failure.fault() != Fault::kUsage) throw;  // An ambiguous name fits several.
    }
    answer = 1;
  });
}

devbin_status devbin_image_data(devbin_image* image, const void** data) {
  return guarded([&] {
    const void*& bytes = cleared(data, "data");
    bytes = non_null(image, "image").data();
  });
}

void devbin_image_release(devbin_image* image) { delete image; }

#include "python/native/pack.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <optional>

namespace devbin::python {
namespace {

struct Pack {
  std::shared_ptr<OpenedPack> opened = std::make_shared<OpenedPack>();

  devbin_pack* handle() const { return opened->handle; }
};

struct Image {
  std::shared_ptr<OpenedPack> pack;  ///< First, so that it outlives the image.
  std::shared_ptr<devbin_image> handle;
};

struct Module {
  std::shared_ptr<OpenedPack> pack;
  Device device;
  devbin_module* handle;
};

using OptionalText = std::optional<std::string>;

const char* text_or_null(const OptionalText& text) { return text ? text->c_str() : nullptr; }

template <typename Find>
Image find_image(const Pack& pack, const Find& find) {
  devbin_image* image = nullptr;
  check_without_gil([&] { return find(&image); });
  return {pack.opened, {image, devbin_image_release}};
}

nb::list list_images(const Pack& pack) {
  size_t count = 0;
  check(devbin_pack_image_count(pack.handle(), &count));
  nb::list images;
  for (size_t i = 0; i < count; ++i) {
    images.append(find_image(
        pack, [&](devbin_image** image) { return devbin_pack_image(pack.handle(), i, image); }));
  }
  return images;
}

nb::object describe_image(const Image& image) {
  const devbin_image* handle = image.handle.get();
  nb::dict attributes;
  for (size_t i = 0; const char* key = devbin_image_attribute_key(handle, i); ++i)
    attributes[key] = devbin_image_attribute(handle, key);
  const devbin_image_info& info = *devbin_image_get_info(handle);
  return nb::make_tuple(info.module, info.variant, info.target, info.format, info.size, attributes);
}

nb::bytes read_image(const Image& image) {
  const void* data = nullptr;
  check_without_gil([&] { return devbin_image_data(image.handle.get(), &data); });
  return nb::bytes(data, devbin_image_get_info(image.handle.get())->size);
}

bool has_kernel(const Image& image, const char* name) {
  int found = 0;
  check_without_gil([&] { return devbin_image_has_kernel(image.handle.get(), name, &found); });
  return found != 0;
}

Module load_module(const Pack& pack, const Device& device, const OptionalText& name) {
  devbin_module* module = nullptr;
  check_without_gil([&] {
    return devbin_module_load(device.handle, pack.handle(), text_or_null(name), &module);
  });
  if (device.location.backend != Location::kHost) pack.opened->is_on_gpu = true;
  return {pack.opened, device, module};
}

LoadedKernel load_kernel(const Module& module, const char* name, nb::object attributes) {
  LoadedKernel kernel = {module.pack, module.device, nullptr, {}, std::move(attributes)};
  check_without_gil([&] { return devbin_module_kernel(module.handle, name, &kernel.handle); });
  const devbin_kernel_info& info = kernel.info();
  for (size_t i = 0; i < info.param_count; ++i) kernel.parameters.emplace_back(*info.params[i]);
  return kernel;
}

nb::list list_kernel_symbols(const Module& module) {
  size_t count = 0;
  check(devbin_module_kernel_count(module.handle, &count));
  nb::list symbols;
  for (size_t i = 0; i < count; ++i) {
    devbin_kernel* kernel = nullptr;
    check_without_gil([&] { return devbin_module_kernel_at(module.handle, i, &kernel); });
    symbols.append(devbin_kernel_get_info(kernel)->symbol);
  }
  return symbols;
}

Buffer find_variable(const Module& module, const char* name) {
  Buffer buffer = {module.device, nullptr, 0, {}, module.pack};
  check_without_gil(
      [&] { return devbin_module_global(module.handle, name, &buffer.address, &buffer.size); });
  return buffer;
}

nb::list list_parameters(const LoadedKernel& kernel) {
  const devbin_kernel_info& info = kernel.info();
  nb::list parameters;
  for (size_t i = 0; i < info.param_count; ++i) {
    const devbin_param_info& parameter = *info.params[i];
    parameters.append(nb::make_tuple(parameter.name, parameter.type, parameter.size));
  }
  return parameters;
}

}  // namespace

void bind_packs(nb::module_& module) {
  nb::class_<Image>(module, "Image")
      .def("describe", describe_image)
      .def("read", read_image)
      .def("has_kernel", has_kernel);

  nb::class_<LoadedKernel>(module, "LoadedKernel")
      .def("name", [](const LoadedKernel& self) { return self.info().name; })
      .def("parameters", list_parameters);

  nb::class_<Module>(module, "Module")
      .def("identify",
           [](const Module& self) {
             const devbin_image_info& info = *devbin_module_get_info(self.handle);
             return nb::make_tuple(info.module, info.variant, info.target, info.format);
           })
      .def("kernel", load_kernel)
      .def("kernel_symbols", list_kernel_symbols)
      .def("variable", find_variable);

  nb::class_<Pack>(module, "Pack")
      .def_static(
          "open",
          [](const nb::bytes& path) {
            const Pack pack;
            const char* text = path.c_str();
            check_without_gil([&] { return devbin_pack_open_file(text, &pack.opened->handle); });
            return pack;
          })
      .def("images", list_images)
      .def("load", load_module, nb::arg(), nb::arg().none())
      .def(
          "select",
          [](const Pack& self, const char* model, const OptionalText& name,
             const OptionalText& driver) {
            return find_image(self, [&](devbin_image** image) {
              return devbin_pack_select(self.handle(), text_or_null(name), model,
                                        text_or_null(driver), image);
            });
          },
          nb::arg(), nb::arg().none(), nb::arg().none())
      .def(
          "select_for",
          [](const Pack& self, const Device& device, const OptionalText& name) {
            return find_image(self, [&](devbin_image** image) {
              return devbin_device_select(device.handle, self.handle(), text_or_null(name), image);
            });
          },
          nb::arg(), nb::arg().none());
}

}  // namespace devbin::python

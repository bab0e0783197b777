"""The macros for kernel libraries and their modules."""

load(":library.bzl", "embedding")
load(":module.bzl", "keep_characters", "module_images")
load(":settings.bzl", "section", "settings_attributes")
load(":update.bzl", "updater")

visibility("private")

# Bazel's own attributes, which every target of a macro gets.
_COMMON = [
    "compatible_with",
    "exec_compatible_with",
    "exec_properties",
    "tags",
    "target_compatible_with",
    "testonly",
    "visibility",
]
_MODULE = ["deps", "mode", "prebuilt_dir", "sections", "targets"]

def _take_common(arguments):
    return {name: arguments.pop(name) for name in _COMMON if name in arguments}

def _hidden(common):
    """For a target that is built only if another needs it."""
    tags = [tag for tag in common.get("tags", []) if tag != "manual"]
    return common | {"tags": tags + ["manual"], "visibility": ["//visibility:private"]}

def _check_names(subject, arguments, known):
    for name in arguments:
        if name not in known:
            fail("%s has no attribute '%s'; the settings are %s" % (subject, name, ", ".join(sorted(known))))

def devbin_for(targets, **settings):
    """A section: settings that apply only to some targets. Put it in `sections`.

    Args:
      targets: A list of selectors. `sm_90@big` is that target of one variant.
      **settings: `srcs`, `hdrs`, `data`, `tools`, and the settings of a CMake section in lower
        case: `definitions`, `compile_options`, `wave_size` and so on.

    Returns:
      A value for `sections`.
    """
    _check_names("devbin_for", settings, settings_attributes(is_for_module = False))
    return settings | {"targets": targets}

def devbin_variant(name, **settings):
    """A section for a variant: one more image of each target, loaded as `module@name`.

    Args:
      name: The variant's name.
      **settings: As for `devbin_for`, and `images`.

    Returns:
      A value for `sections`.
    """
    _check_names("devbin_variant", settings, settings_attributes(is_for_module = False))
    return settings | {"variant": name}

def _add_module(target, name, common, sections = [], prebuilt_dir = "", **arguments):
    _check_names(name, arguments, settings_attributes(is_for_module = True).keys() + _MODULE)
    labels = []
    for index, attributes in enumerate(sections):
        labels.append("%s.section%d" % (name, index))
        section(name = labels[-1], **(attributes | _hidden(common)))
    update = name + ".update_prebuilt"
    arguments |= {"module_name": name, "sections": labels}
    module_images(
        name = target,
        prebuilt_dir = prebuilt_dir,
        prebuilt_files = native.glob([prebuilt_dir.rstrip("/") + "/**"], allow_empty = True) if prebuilt_dir else [],
        update_target = "//%s:%s" % (native.package_name(), update),
        **(arguments | common)
    )
    if prebuilt_dir:
        # Actions of its own, since the module's fail while its prebuilt images are stale.
        arguments |= {"is_for_update": True, "mode": "source"}
        module_images(name = update + ".images", **(arguments | _hidden(common)))
        updater(name = update, module = update + ".images", prebuilt_dir = prebuilt_dir, **_hidden(common))

def devbin_module(
        name,
        srcs = [],
        hdrs = [],
        deps = [],
        data = [],
        tools = [],
        targets = [],
        mode = "",
        prebuilt_dir = "",
        images = [],
        sections = [],
        **settings):
    """A module, for the `modules` of a `devbin_kernels`. Building it alone gives its images.

    Args:
      name: The name of the target, and of the module in the pack.
      srcs: The kernels' sources.
      hdrs: The headers that they include.
      deps: `cc_library` targets. Their headers and include directories reach the sources; their
        `defines` do not.
      data: Other files that a compiler reads. An option names one with `$(execpath)`.
      tools: Programs that the `producer` runs, named with `$(execpath)`.
      targets: The selectors to build for. The default is `--@devbin//:targets`, or else devbin's
        default list.
      mode: `auto`, `prebuilt` or `source`. The default is `--@devbin//:mode`.
      prebuilt_dir: A directory of checked-in images, in this package. `bazel run
        NAME.update_prebuilt` rebuilds it.
      images: Prebuilt images or containers, which are packed in every mode.
      sections: Values of `devbin_for` and `devbin_variant`, which apply in this order.
      **settings: The other settings of a CMake module, in lower case: `definitions`,
        `include_directories`, `compile_options`, `wave_size`, `supports` and so on. Also Bazel's
        common attributes, such as `visibility`.
    """
    common = _take_common(settings)
    _add_module(
        name,
        name,
        common,
        srcs = srcs,
        hdrs = hdrs,
        deps = deps,
        data = data,
        tools = tools,
        targets = targets,
        mode = mode,
        prebuilt_dir = prebuilt_dir,
        images = images,
        sections = sections,
        **settings
    )

def _flags(**values):
    """`compress = "best"` gives --compress=best. False and empty values give nothing."""
    flags = []
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        if type(value) == "list":
            flags += [flag + "=" + one for one in value]
        elif value:
            flags.append(flag + "=" + value if type(value) == "string" else flag)
    return flags

def devbin_kernels(
        name,
        modules = [],
        compress = "",
        require = [],
        allow_different_params = False,
        override_variable = "",
        embed_method = "assembly",
        launchers = False,
        launcher_includes = [],
        standalone = False,
        **module):
    """A `cc_library` that holds one pack.

    `NAME.h` declares `NAME_pack()`; in both, `-` and `.` become `_`. The target `NAME.dbpack` is
    the same pack as a file.

    Args:
      name: The name of the library, and of its own module.
      modules: `devbin_module` targets to add to the pack.
      compress: `none`, `fast` or `best`. The default is `fast`.
      require: Devices. The build fails if a module has no image for one of them.
      allow_different_params: Accepts a kernel whose parameters differ among a module's images.
      override_variable: Lets this environment variable name a pack file to use instead.
      embed_method: `assembly`, or `array` for a portable C array.
      launchers: Also generates `NAME_launchers.h`, with a typed launcher for each kernel. The
        library then exports `hdrs` and `deps`, for the types of the parameters.
      launcher_includes: Headers that declare those types, spelled as in an `#include`.
      standalone: Embeds uncompressed images and `NAME_select()`, in plain C, in place of a pack
        and the runtime.
      **module: The attributes of `devbin_module`, for a module named like the library. With
        `modules`, there may be none.
    """
    common = _take_common(module)
    if not modules or [key for key in module if key not in ("hdrs", "deps")]:
        _add_module(name + ".module", name, _hidden(common), **module)
        modules = [name + ".module"] + modules
    if standalone and compress not in ("", "none"):
        fail("compress needs the runtime, which standalone does not use; remove one")

    identifier = keep_characters(("_" if name[0].isdigit() else "") + name, "")
    directory = name + ".devbin/include"
    stem = directory + "/" + identifier
    is_assembly = embed_method.lower() != "array"
    sources = [stem + ".c"] + ([stem + "_data.S"] if is_assembly else [])
    headers = [stem + ".h"] + ([stem + "_launchers.h"] if launchers else [])
    images = [stem + "_data.bin"] if standalone and is_assembly else []
    embedding(
        name = name + ".embedding",
        modules = modules,
        require = require,
        pack = name + ".dbpack",
        outs = sources + headers + images,
        pack_flags = _flags(compress = compress, allow_different_params = allow_different_params),
        embed_flags = ["--name=" + identifier] + _flags(
            method = embed_method,
            override_variable = override_variable,
            launchers = launchers,
            launcher_include = launcher_includes,
            standalone = standalone,
        ),
        **common
    )
    native.cc_library(
        name = name,
        srcs = sources,
        hdrs = headers + (module.get("hdrs", []) if launchers else []),
        deps = ([] if standalone else [Label("//:runtime")]) + (module.get("deps", []) if launchers else []),
        additional_compiler_inputs = images or [name + ".dbpack"],  # For .incbin.
        includes = [directory],
        linkstatic = True,  # Its symbols are hidden.
        **common
    )

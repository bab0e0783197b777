"""The actions of one module: a plan, and one for each image.

Bazel wants its actions before any program has run, so this file only estimates them, from the
tool's table of selectors. The plan action decides which images there are and which are prebuilt,
and writes a job file for each image action. A wrong estimate costs parallelism, and nothing else.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@devbin_package//:tables.bzl", "TABLES")
load(":flags.bzl", "FlagInfo")
load(":settings.bzl", "SettingsInfo", "directory_paths", "join_path", "read_settings", "settings_attributes")

visibility("private")

_TOOLCHAIN_TYPE = Label("//:toolchain_type")

ModuleInfo = provider(
    doc = "The images of a module.",
    fields = {
        "directories": "Directories of images, each with a manifest.",
        "name": "The module's name in a pack.",
        "sources": "A depset of the files that the manifests may name.",
    },
)

TOOL_ATTRIBUTES = {
    "_target_map": attr.label(default = Label("//:target_map"), allow_files = True),
    "_tool": attr.label(
        default = Label("@devbin_package//:bin/devbin"),
        allow_single_file = True,
        executable = True,
        cfg = "exec",
    ),
}

def map_flags(ctx):
    """The flags for `--@devbin//:target_map`."""
    return ["--map=" + file.path for file in ctx.files._target_map]

def keep_characters(text, punctuation):
    """Replaces all but ASCII letters, digits and `punctuation` with underscores."""
    return "".join([c if c.isalnum() or c in punctuation else "_" for c in text.elems()])

def _expected_images(selectors, variants, mode):
    """Returns (selector, variant) by a name for its files. An unlisted selector counts as one target."""
    for separator in TABLES["separators"].elems():
        selectors = selectors.replace(separator, " ")
    targets = []
    for selector in [word for word in selectors.lower().split(" ") if word]:
        targets += TABLES["selectors"].get(selector, [selector])
    return {
        keep_characters(target + ("@" + variant if variant else ""), "-+@"): (target, variant)
        for target in targets or TABLES["default_targets"]
        if mode != "prebuilt" or target in TABLES["never_prebuilt"]
        for variant in variants or [""]
    }

def _host_options(ctx, cc_toolchain):
    """Those of the C toolchain's options that say which machine it builds for."""
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = cc_toolchain)
    words = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c-compile",
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = cc_toolchain,
        ),
    )
    options = []
    for previous, word in zip([""] + words, words):
        if previous in ("-target", "--sysroot"):
            options += [previous, word]
        elif word.startswith(("--target=", "--sysroot=")):
            options.append(word)
    return options, cc_common.get_tool_for_action(feature_configuration = features, action_name = "c-compile")

def _write_module_file(ctx, own, mode, selectors, context, host_options, actions):
    file = ctx.actions.declare_file(ctx.label.name + ".devbin/module.json")
    directory = ctx.attr.prebuilt_dir
    roots = depset(directory_paths(ctx, ""), transitive = [context.quote_includes], order = "preorder")
    linked = [context.includes, context.system_includes, context.external_includes]
    ctx.actions.write(file, json.encode(own.description | {
        "actions": actions,
        "host_options": host_options,
        "linked_includes": depset(transitive = linked).to_list(),
        "mode": mode,
        "name": ctx.attr.module_name,
        "prebuilt_dir": directory and join_path(ctx.label.workspace_root, ctx.label.package, directory),
        "repository_roots": roots.to_list(),
        "sections": [section[SettingsInfo].description for section in ctx.attr.sections],
        "targets": selectors,
        "update_target": ctx.attr.update_target,
    }))
    return file

def _module_impl(ctx):
    own = read_settings(ctx)
    sections = [section[SettingsInfo] for section in ctx.attr.sections]
    parts = [own] + sections
    mode = (ctx.attr.mode or ctx.attr._mode[FlagInfo].value).lower()
    has_input = any([part.has_input for part in parts])
    selectors = " ".join(ctx.attr.targets)
    if not selectors and (has_input or ctx.attr.prebuilt_dir):
        selectors = ctx.attr._targets[FlagInfo].value

    toolchain = ctx.toolchains[_TOOLCHAIN_TYPE]
    cc_toolchain = find_cpp_toolchain(ctx)
    host_options, cc = _host_options(ctx, cc_toolchain)
    flags = ["--tool=cc=" + cc] + map_flags(ctx) + (["--for-update"] if ctx.attr.is_for_update else [])
    compilers = [cc_toolchain.all_files]
    if mode != "prebuilt":
        flags += toolchain.flags
        compilers.append(toolchain.files)

    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
    )
    sources = depset(transitive = [part.files for part in parts] + [context.headers] + compilers)
    declared = ctx.actions.declare_file(ctx.label.name + ".devbin/inputs")
    listing = ctx.actions.args().set_param_file_format("multiline")
    ctx.actions.write(declared, listing.add_all(sources, expand_directories = False))

    def run(command, file, name, inputs = [], outputs = [], **options):
        directory = ctx.actions.declare_directory("%s.devbin/%s" % (ctx.label.name, name))
        ctx.actions.run(
            executable = ctx.executable._tool,
            arguments = [command, file.path, "--output=" + directory.path, "--inputs=" + declared.path] + flags,
            inputs = depset([file, declared] + inputs + ctx.files._target_map, transitive = [sources]),
            tools = [tool for part in parts for tool in part.tools],
            outputs = [directory] + outputs,
            env = toolchain.env,
            toolchain = _TOOLCHAIN_TYPE,
            **options
        )
        return directory

    variants = [one.description["variant"] for one in sections if one.description["variant"]]
    actions, job_files, directories = [], [], []
    for name, (selector, variant) in (_expected_images(selectors, variants, mode) if has_input else {}).items():
        job_file = ctx.actions.declare_file("%s.devbin/jobs/%s.json" % (ctx.label.name, name))
        job_files.append(job_file)
        actions.append({"job_file": job_file.path, "selector": selector, "variant": variant})
        directories.append(run(
            "bazel-image",
            job_file,
            "images/" + name,
            mnemonic = "DevbinImage",
            progress_message = "Building the %s image of %s" % (name, ctx.attr.module_name),
        ))
    directories.append(run(
        "bazel-plan",
        _write_module_file(ctx, own, mode, selectors, context, host_options, actions),
        "prebuilt",
        inputs = [file for part in parts for file in part.images] + ctx.files.prebuilt_files,
        outputs = job_files,
        mnemonic = "DevbinPlan",
        progress_message = "Planning the images of " + ctx.attr.module_name,
        # It writes the identity of the compilers into the job files, so it must see them itself.
        execution_requirements = {"no-cache": "1"},
    ))
    return [
        DefaultInfo(files = depset(directories)),
        ModuleInfo(name = ctx.attr.module_name, directories = directories, sources = sources),
    ]

module_images = rule(
    implementation = _module_impl,
    attrs = settings_attributes(is_for_module = True) | TOOL_ATTRIBUTES | {
        "deps": attr.label_list(providers = [CcInfo]),
        "is_for_update": attr.bool(),
        "mode": attr.string(),
        "module_name": attr.string(),
        "prebuilt_dir": attr.string(),
        "prebuilt_files": attr.label_list(allow_files = True),
        "sections": attr.label_list(providers = [SettingsInfo]),
        "targets": attr.string_list(),
        "update_target": attr.string(),
        "_mode": attr.label(default = Label("//:mode")),
        "_targets": attr.label(default = Label("//:targets")),
    },
    fragments = ["cpp"],
    toolchains = [_TOOLCHAIN_TYPE] + use_cpp_toolchain(mandatory = True),
)

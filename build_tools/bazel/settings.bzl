"""The attributes of a module or a section. Those for build settings come from the tool's table."""

load("@devbin_package//:tables.bzl", "TABLES")

visibility("private")

SettingsInfo = provider(
    doc = "What a module, or one of its sections, says itself.",
    fields = {
        "description": "Its part of the module's file, which cli/bazel/module_file.cc reads.",
        "files": "A depset of what a compile may read.",
        "has_input": "Whether it has sources or a producer.",
        "images": "Its prebuilt files.",
        "tools": "A FilesToRunProvider for each program that a producer runs.",
    },
)

def _attribute_for(row):
    if row["kind"] == "files":
        return attr.label_list(doc = row["help"], allow_files = True)
    scalars = {"number": attr.int, "string": attr.string, "switch": attr.bool}
    return scalars.get(row["kind"], attr.string_list)(doc = row["help"])

def settings_attributes(is_for_module):
    """The attributes that read_settings() reads. A section lacks the module's own settings."""
    return {
        name: _attribute_for(row)
        for name, row in TABLES["settings"].items()
        if is_for_module or not row["is_for_module"]
    } | {
        "data": attr.label_list(allow_files = True),
        "hdrs": attr.label_list(allow_files = True),
        "images": attr.label_list(allow_files = True),
        "tools": attr.label_list(allow_files = True, cfg = "exec"),
    }

def join_path(*parts):
    """Leaves out empty parts, such as the root package."""
    return "/".join([part for part in parts if part]) or "."

def directory_paths(ctx, directory):
    """A directory of the repository, among the sources and among the generated files."""
    source = join_path(ctx.label.workspace_root, directory)
    return [source, ctx.bin_dir.path + ("" if source == "." else "/" + source)]

def _values(ctx, name, kind):
    value = getattr(ctx.attr, name, None)
    if not value:
        return []
    if kind == "files":
        return [file.path for file in getattr(ctx.files, name)]
    if kind == "directories":
        paths = []
        for one in value:
            is_absolute = one.startswith("/")
            paths += [one] if is_absolute else directory_paths(ctx, join_path(ctx.label.package, one))
        return paths
    if kind in ("options", "command"):
        # expand_location() knows `srcs` and `tools` itself, and takes a tool's executable.
        named = {target.label: target for target in ctx.attr.hdrs + ctx.attr.data}
        return [ctx.expand_location(word, named.values()) for word in value]
    if kind == "switch":
        return ["ON"]
    return value if kind == "strings" else [str(value)]

def read_settings(ctx, **description):
    """Returns a SettingsInfo, with the keyword arguments in its description."""
    settings = {}
    files = ctx.files.hdrs + ctx.files.data + ctx.files.tools
    has_input = False
    for name, row in TABLES["settings"].items():
        settings[name] = _values(ctx, name, row["kind"])
        if row["kind"] == "files":
            files += getattr(ctx.files, name)
        if row["kind"] in ("files", "command") and settings[name]:
            has_input = True
    tools = [tool[DefaultInfo] for tool in ctx.attr.tools]
    return SettingsInfo(
        description = description | {
            "images": [file.path for file in ctx.files.images],
            "settings": settings,
        },
        files = depset(files, transitive = [tool.default_runfiles.files for tool in tools]),
        has_input = has_input,
        images = ctx.files.images,
        tools = [tool.files_to_run for tool in tools if tool.files_to_run.executable],
    )

def _section_impl(ctx):
    targets = " ".join(ctx.attr.targets)
    if not targets.strip() and not ctx.attr.variant:
        fail("devbin_for needs a target, and devbin_variant a name")
    if targets and ctx.files.images:
        fail("an image says itself what it is for; move `images` out of devbin_for")
    return [read_settings(ctx, targets = targets, variant = ctx.attr.variant)]

# As a target of its own, a section can use labels and select() as its module does.
section = rule(
    implementation = _section_impl,
    attrs = settings_attributes(is_for_module = False) | {
        "targets": attr.string_list(),
        "variant": attr.string(),
    },
)

"""For a WORKSPACE file: the repositories that the rules need. extensions.bzl makes the same ones."""

load(":installation.bzl", "INSTALLATION")

_PACKAGE_BUILD = """package(default_visibility = ["//visibility:public"])

exports_files(["bin/devbin"])

cc_library(
    name = "runtime",
    srcs = [{runtime}],
    hdrs = glob(["include/**"]),
    includes = ["include"],
    linkopts = {runtime_options},
)

cc_library(
    name = "builtins",
    srcs = [{builtins}],
    linkopts = {builtins_options},
    deps = [":runtime"],
)
"""

_COMPILERS_BUILD = """load({defs}, "devbin_toolchain")

devbin_toolchain(
    name = "compilers",
    env = {env},
    files = ["identity"],
    flags = {flags},
    visibility = ["//visibility:public"],
)
"""

def _installed(ctx, path):
    return ctx.path(Label(":installation.bzl")).realpath.dirname.get_child(path)

def _ask_tool(ctx, arguments, env = {}):
    tool = _installed(ctx, INSTALLATION.tool)
    if not tool.exists:
        fail("there is no %s; use the rules where devbin installed them, and not a copy" % tool)
    ctx.watch(tool)
    result = ctx.execute([tool] + arguments, environment = {"DEVBIN_TARGET_MAP": ""} | env)
    if result.return_code != 0:
        fail(result.stderr)
    return json.decode(result.stdout)

def _package_impl(ctx):
    ctx.file("tables.bzl", "TABLES = %r\n" % _ask_tool(ctx, ["bazel-tables"]))
    ctx.symlink(_installed(ctx, INSTALLATION.tool), "bin/devbin")
    ctx.symlink(_installed(ctx, INSTALLATION.headers), "include/devbin")
    for library in [INSTALLATION.runtime, INSTALLATION.builtins]:
        ctx.symlink(_installed(ctx, INSTALLATION.libraries).get_child(library), library)
    ctx.file("BUILD.bazel", _PACKAGE_BUILD.format(
        runtime = repr(INSTALLATION.runtime),
        runtime_options = repr([word for word in INSTALLATION.runtime_options.split(" ") if word]),
        builtins = repr(INSTALLATION.builtins),
        builtins_options = repr([word for word in INSTALLATION.builtins_options.split(" ") if word]),
    ))

devbin_package = repository_rule(
    implementation = _package_impl,
    doc = "The installed tool, headers and libraries, and the tool's tables. Not for direct use.",
)

def _compilers_impl(ctx):
    names = [name for name in _ask_tool(ctx, ["bazel-tables"])["variables"] if name not in ctx.attr.env]
    env = {name: ctx.getenv(name) for name in names if ctx.getenv(name)} | ctx.attr.env
    found = _ask_tool(ctx, ["bazel-compilers"] + ctx.attr.flags, env)
    for file in found["files"]:
        ctx.watch(file)
    ctx.file("identity", "\n".join(found["identity"]) + "\n", executable = False)
    ctx.file("BUILD.bazel", _COMPILERS_BUILD.format(
        defs = repr(str(Label(":defs.bzl"))),
        env = repr(env),
        flags = repr(ctx.attr.flags),
    ))

COMPILER_ATTRIBUTES = {
    "env": attr.string_dict(doc = "Environment variables for the compilers, which override Bazel's own."),
    "flags": attr.string_list(doc = "Toolchain flags of `devbin build`, such as `--cuda-root=/opt/cuda`."),
}

devbin_compilers = repository_rule(
    implementation = _compilers_impl,
    doc = "The toolchain of this machine's GPU compilers. Not for direct use.",
    attrs = COMPILER_ATTRIBUTES,
    configure = True,
)

def devbin_configure(flags = [], env = {}):
    """Makes the repositories that the rules need, and registers this machine's GPU compilers.

    Call it in a WORKSPACE file, after registering any `devbin_toolchain` of your own.

    Args:
      flags: Toolchain flags of `devbin build`, such as `--cuda-root=/opt/cuda`, with absolute paths.
      env: Environment variables for the compilers. They override those of Bazel's own environment,
        from which `PATH`, `CUDA_HOME` and the others that devbin reads are taken.
    """
    devbin_package(name = "devbin_package")
    devbin_compilers(name = "devbin_compilers", flags = flags, env = env)
    native.register_toolchains(str(Label(":local_toolchain")))

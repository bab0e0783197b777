"""The rule that names GPU compilers."""

visibility("private")

def _devbin_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(
        flags = [ctx.expand_location(flag, ctx.attr.files) for flag in ctx.attr.flags],
        files = depset(ctx.files.files),
        env = ctx.attr.env,
    )]

devbin_toolchain = rule(
    implementation = _devbin_toolchain_impl,
    doc = """GPU compilers that Bazel downloads or builds, in place of this machine's.

Register it with a `toolchain()` of the type `@devbin//:toolchain_type`.""",
    attrs = {
        "env": attr.string_dict(
            doc = "The whole environment of the actions that plan and compile.",
            default = {"PATH": "/usr/bin:/bin"},
        ),
        "files": attr.label_list(
            doc = """The compilers and all that they read. They are inputs of each compile, and
are neither built nor downloaded in `prebuilt` mode.""",
            allow_files = True,
            cfg = "exec",
        ),
        "flags": attr.string_list(
            doc = """Toolchain flags of `devbin build`, such as `--tool=clang=$(execpath :clang)`.
`$(execpath)` takes the labels in `files`.""",
        ),
    },
)

"""For a MODULE.bazel file that chooses among this machine's GPU compilers."""

load(":repositories.bzl", "COMPILER_ATTRIBUTES", "devbin_compilers", "devbin_package")

def _devbin_impl(ctx):
    flags, env = [], {}
    for module in ctx.modules:
        for tag in module.tags.configure if module.is_root else []:
            flags += tag.flags
            env |= tag.env
    devbin_package(name = "devbin_package")
    devbin_compilers(name = "devbin_compilers", flags = flags, env = env)
    return ctx.extension_metadata(reproducible = True)

devbin = module_extension(
    implementation = _devbin_impl,
    doc = "Finds this machine's GPU compilers. Only a project that configures them needs to use it.",
    tag_classes = {
        "configure": tag_class(
            doc = "As `devbin_configure` in a WORKSPACE file. Only the root module's count.",
            attrs = COMPILER_ATTRIBUTES,
        ),
    },
)

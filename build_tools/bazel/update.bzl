"""The program that copies a module's images into its `prebuilt_dir`."""

load(":module.bzl", "ModuleInfo", "TOOL_ATTRIBUTES")
load(":settings.bzl", "join_path")

visibility("private")

def _quote(word):
    return "'%s'" % word.replace("'", "'\\''")

def _updater_impl(ctx):
    if ctx.label.workspace_root:
        fail("%s is in another repository; update its images in its own workspace" % ctx.label)
    directories = ctx.attr.module[ModuleInfo].directories
    command = [
        ctx.executable._tool.short_path,
        "bazel-update",
        "--bin-dir=" + ctx.bin_dir.path,
        "--to=" + join_path(ctx.label.package, ctx.attr.prebuilt_dir),
        "--",
    ] + [directory.short_path for directory in directories]
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    words = " ".join([_quote(word) for word in command])
    ctx.actions.write(script, "#!/bin/sh\nexec %s\n" % words, is_executable = True)
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(directories + [ctx.executable._tool]))]

updater = rule(
    implementation = _updater_impl,
    attrs = TOOL_ATTRIBUTES | {
        "module": attr.label(providers = [ModuleInfo]),
        "prebuilt_dir": attr.string(),
    },
    executable = True,
)

"""The actions that pack modules, and generate the sources that embed the pack."""

load(":module.bzl", "ModuleInfo", "TOOL_ATTRIBUTES", "map_flags")

visibility("private")

def _run_tool(ctx, arguments, inputs, outputs, mnemonic, verb):
    """Runs the tool with its standard output in a log file, which it returns."""
    log = ctx.actions.declare_file("%s.devbin/%s.log" % (ctx.label.name, arguments[0]))
    ctx.actions.run_shell(
        command = 'log=$1; shift; exec "$@" > "$log"',
        arguments = [log.path, ctx.executable._tool.path] + arguments + map_flags(ctx),
        inputs = depset(ctx.files._target_map, transitive = [inputs]),
        tools = [ctx.executable._tool],
        outputs = outputs + [log],
        mnemonic = mnemonic,
        progress_message = "%s %s" % (verb, ctx.outputs.pack.basename),
    )
    return log

def _embedding_impl(ctx):
    pack = ctx.outputs.pack
    modules = [module[ModuleInfo] for module in ctx.attr.modules]
    names = [module.name for module in modules]
    directories, arguments = [], []
    for index, module in enumerate(modules):
        if names.index(module.name) != index:
            fail("two modules are named '%s'; rename one" % module.name)
        directories += module.directories
        arguments += ["%s=%s" % (module.name, directory.path) for directory in module.directories]

    # The types of a C kernel's parameters are read from its sources.
    inputs = depset(directories, transitive = [module.sources for module in modules])
    _run_tool(ctx, ["pack", "-o", pack.path] + arguments + ctx.attr.pack_flags, inputs, [pack], "DevbinPack", "Packing")

    checked = [pack]
    if ctx.attr.require:
        arguments = ["coverage", pack.path, "--require=" + " ".join(ctx.attr.require)]
        checked.append(_run_tool(ctx, arguments, depset([pack]), [], "DevbinCoverage", "Checking"))
    arguments = ["embed", pack.path, "--relative-paths", "-o", ctx.outputs.outs[0].dirname]
    _run_tool(ctx, arguments + ctx.attr.embed_flags, depset(checked), ctx.outputs.outs, "DevbinEmbed", "Embedding")

embedding = rule(
    implementation = _embedding_impl,
    attrs = TOOL_ATTRIBUTES | {
        "embed_flags": attr.string_list(),
        "modules": attr.label_list(providers = [ModuleInfo]),
        "outs": attr.output_list(),
        "pack": attr.output(),
        "pack_flags": attr.string_list(),
        "require": attr.string_list(),
    },
)

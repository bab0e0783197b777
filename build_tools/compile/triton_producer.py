"""Compiles one configuration of a Triton kernel for one target, with no GPU.

The tool embeds this file, and runs it in the user's Python. docs/triton.md describes the result.
"""

from __future__ import annotations

import argparse
import ast
import hashlib
import importlib
import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import tempfile
import types
from pathlib import Path
from typing import Any, NoReturn

# The compiler's interface and the kernels' hidden arguments change between releases.
OLDEST, NEWEST = (3, 5), (3, 9)
NO_TOOLCHAIN = 3
LONGEST_CONFIG_NAME = 48
C_TYPES = {
    "i1": "bool",
    "u1": "bool",
    "i8": "signed char",
    "i16": "short",
    "i32": "int",
    "i64": "long",
    "u8": "unsigned char",
    "u16": "unsigned short",
    "u32": "unsigned int",
    "u64": "unsigned long",
    "fp16": "__half",
    "bf16": "__nv_bfloat16",
    "fp32": "float",
    "fp64": "double",
}
# These find Triton's tools. Its other variables change the code, which no manifest would show.
KEPT_VARIABLE = re.compile(r"TRITON_(\w+_PATH|HOME|CACHE_DIR|DISABLE_LINE_INFO)")
OPTION_VARIABLE = re.compile(
    r"(TRITON|AMDGCN|NVPTX|MLIR)_\w+|DISABLE_(LLVM|PTXAS)_OPT|PTXAS_OPTIONS"
)


def stop(message: str, status: int = 1) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


def installed_triton() -> tuple[str, str]:
    """Returns its version and its first file. Importing it would take a second."""
    spec = importlib.util.find_spec("triton")
    if not spec or not spec.origin:
        hint = "run 'pip install triton', or name another Python with --tool python=PATH"
        stop(f"{sys.executable} has no Triton; {hint}", NO_TOOLCHAIN)
    found = re.search(r"__version__ = .((\d+)\.(\d+)[\w.+]*)", Path(spec.origin).read_text("utf-8"))
    if not found or not OLDEST <= (int(found[2]), int(found[3])) <= NEWEST:
        wanted = f"triton>={OLDEST[0]}.{OLDEST[1]},<{NEWEST[0]}.{NEWEST[1] + 1}"
        version = found[1] if found else "of an unknown version"
        stop(f"devbin does not support Triton {version}; run pip install '{wanted}'", NO_TOOLCHAIN)
    return found[1], spec.origin


def start_triton(target: str, cache: str) -> Any:
    """Returns Triton's name for the target, which code that asks for the current GPU also gets."""
    for name in list(os.environ):
        if OPTION_VARIABLE.fullmatch(name) and not KEPT_VARIABLE.fullmatch(name):
            print(f"note: {name} is ignored; set a kernel's options with -D", file=sys.stderr)
            del os.environ[name]
    # Line information would put paths into the image.
    os.environ.update(TRITON_CACHE_DIR=cache, TRITON_DISABLE_LINE_INFO="1")
    os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"  # The default, about which 3.9 warns.
    from triton.backends.compiler import GPUTarget
    from triton.runtime import driver

    if target.startswith("gfx"):
        gpu = GPUTarget("hip", target, 64 if target.startswith("gfx9") else 32)
    else:
        gpu = GPUTarget("cuda", int(re.sub(r"\D", "", target)), 32)
    driver.set_active(
        types.SimpleNamespace(
            get_current_target=lambda: gpu,
            get_current_device=lambda: 0,
            get_active_torch_device=lambda: "cpu",
            get_benchmarker=lambda: None,
        )
    )
    return gpu


def record_project_imports(files: set[str]) -> None:
    """Also reads such files from their source, since a cached .pyc can miss a quick edit."""
    loader = importlib.machinery.SourceFileLoader
    cached_code = loader.get_code
    standard_library = Path(os.__file__).parent

    def get_code(self: importlib.machinery.SourceFileLoader, name: str) -> types.CodeType | None:
        path = Path(self.path).absolute()
        if {"site-packages", "dist-packages"} & set(path.parts) or standard_library in path.parents:
            return cached_code(self, name)
        files.add(str(path))
        return compile(path.read_bytes(), str(path), "exec", dont_inherit=True)

    loader.get_code = get_code  # type: ignore[method-assign,assignment]


def import_source(source: Path) -> types.ModuleType:
    """The __init__.py of its packages are not run: they may open the pack that is being built."""
    packages = [source.parent]
    while (packages[-1] / "__init__.py").exists():
        packages.append(packages[-1].parent)
    sys.path.insert(0, str(packages.pop()))
    prefix = ""
    for directory in reversed(packages):
        package = sys.modules.setdefault(prefix + directory.name, types.ModuleType(directory.name))
        package.__path__ = [str(directory)]
        prefix += f"{directory.name}."
    name = prefix + source.stem
    if getattr(sys.modules.get(name), "__file__", None) == str(source):
        return sys.modules[name]
    name += "_" if name in sys.modules else ""
    spec = importlib.util.spec_from_file_location(name, source)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def config_name(config: Any) -> str:
    parts = [*config.kwargs.values(), f"w{config.num_warps}", f"s{config.num_stages}"]
    parts += [f"r{config.maxnreg}"] if config.maxnreg else []
    name = "-".join(map(str, parts))
    if len(name) <= LONGEST_CONFIG_NAME and re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        return name
    return hashlib.sha256(name.encode()).hexdigest()[:12]


def find_kernel(sources: list[Path], name: str) -> tuple[Any, dict[str, Any]]:
    """Returns the @triton.jit function, and the configurations of its @triton.autotune by name."""
    from triton.runtime import Autotuner, JITFunction, KernelInterface

    kernels = {
        key: value
        for source in reversed(sources)
        for key, value in vars(import_source(source.absolute())).items()
        if isinstance(value, KernelInterface)
    }
    if name not in kernels:
        known = ", ".join(kernels) or "none"
        stop(f"'{sources[0]}' has no @triton.jit function '{name}'; it has: {known}")
    kernel, configs = kernels[name], {}
    while not isinstance(kernel, JITFunction):
        for config in kernel.configs if isinstance(kernel, Autotuner) else ():
            key = config_name(config)
            if key in configs and configs[key].all_kwargs() != config.all_kwargs():
                key += f"-{len(configs)}"
            if config.pre_hook:
                stop(f"a configuration of '{name}' has a pre_hook, which would not run; remove it")
            configs[key] = config
        kernel = kernel.fn
    return kernel, configs


def defined_value(text: str) -> Any:
    import triton.language as tl

    if text.startswith("tl.") and isinstance(getattr(tl, text[3:], None), tl.dtype):
        return getattr(tl, text[3:])
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def chosen_values(
    arguments: argparse.Namespace, kernel: Any, configs: dict[str, Any]
) -> dict[str, Any]:
    """The constants and options: the defaults, then the configuration's, then the definitions."""
    values = {
        each.name: each.default for each in kernel.params if each.is_constexpr and each.has_default
    }
    if configs:
        name = arguments.variant.rpartition("+")[2]
        if name not in configs:
            stop(f"'{arguments.kernel}' no longer has the configuration {name}; configure again")
        values.update(configs[name].all_kwargs())
    for definition in arguments.define:
        key, sign, text = definition.partition("=")
        values[key] = defined_value(text) if sign else 1
    return {
        key: getattr(value, "value", value) if type(value).__name__ == "constexpr" else value
        for key, value in values.items()
    }


def parse_signature(text: str, names: list[str]) -> dict[str, tuple[str, int]]:
    """Returns the type of each parameter, and the number that it is a multiple of."""
    items = [
        item.strip() for item in text.partition("(")[2].removesuffix(")").split(",") if item.strip()
    ]
    if len(items) != len(names):
        stop(
            f"the signature '{text}' has {len(items)} types, for these {len(names)} parameters: "
            f"{', '.join(names)}; give each a type, or a value with -D NAME=VALUE"
        )
    parsed = {}
    for name, item in zip(names, items, strict=True):
        found = re.fullmatch(r"((\*k?)?(\w+))\s*(?::\s*(2|4|8|16|32|64|128))?", item)
        if not found or not (found[3] in C_TYPES or (found[2] and found[3].startswith("fp8"))):
            stop(
                f"'{item}' is not a type for '{name}'; write one of {', '.join(C_TYPES)}, with * "
                "before it for a pointer, and :16 after it for a multiple of 16"
            )
        if found[4] and not found[2] and "f" in found[3]:
            stop(
                f"'{item}' is not a pointer or an integer, so it cannot be a multiple; remove the ':'"
            )
        parsed[name] = found[1], int(found[4] or 1)
    return parsed


def c_type(triton_type: str) -> str:
    name = C_TYPES.get(triton_type.removeprefix("*").removeprefix("k"), "void")
    if not triton_type.startswith("*"):
        return name
    return f"{name} const*" if triton_type.startswith("*k") else f"{name}*"


def compile_kernel(
    kernel: Any, gpu: Any, signature: dict[str, tuple[str, int]], values: dict[str, Any]
) -> Any:
    import triton
    from triton.compiler import ASTSource, make_backend

    constants = {key: value for key, value in values.items() if key in kernel.arg_names}
    options = {key: value for key, value in values.items() if key not in kernel.arg_names}
    if (
        options.get("num_ctas", 1) != 1
        or options.get("launch_cooperative_grid")
        or options.get("launch_pdl")
    ):
        stop("devbin does not support num_ctas above 1, launch_cooperative_grid or launch_pdl")
    known = vars(make_backend(gpu).parse_options({}))
    # One list of definitions may serve both vendors.
    known_elsewhere = {"maxnreg", "waves_per_eu", "matrix_instr_nonkdim", "kpack"}
    if unknown := options.keys() - known.keys() - known_elsewhere:
        stop(
            f"'{min(unknown)}' is not a parameter of the kernel or an option of Triton; correct it"
        )
    source = ASTSource(
        kernel,
        {name: signature.get(name, ("constexpr",))[0] for name in kernel.arg_names},
        constants,
        {
            (kernel.arg_names.index(name),): [["tt.divisibility", multiple]]
            for name, (_, multiple) in signature.items()
            if multiple > 1
        },
    )
    options = {"debug": bool(kernel.debug)} | {key: options[key] for key in options.keys() & known}
    try:
        return triton.compile(source, target=gpu, options=options)
    except triton.CompilationError as error:
        stop(f"{error}\n{error.__cause__ or ''}".strip())


def launch_metadata(
    compiled: Any, gpu: Any, signature: dict[str, tuple[str, int]], values: dict[str, Any]
) -> object:
    facts = compiled.metadata
    scratch_sizes = [getattr(facts, f"{kind}_scratch_size", 0) for kind in ("global", "profile")]
    kernel = {
        "block": [facts.num_warps * getattr(facts, "warp_size", gpu.warp_size)],
        "shared_bytes": facts.shared,
        "params": [
            {"name": name, "type": c_type(kind)}
            | ({"multiple_of": multiple} if multiple > 1 else {})
            for name, (kind, multiple) in signature.items()
        ],
        "trailing_arguments": [
            size and {"scratch_bytes_per_block": size} for size in scratch_sizes
        ],
    }
    attributes = values | {"num_warps": facts.num_warps, "num_stages": facts.num_stages}
    return {
        "attributes": {key: str(value) for key, value in attributes.items()},
        "kernels": {facts.name: kernel},
    }


def produce(arguments: argparse.Namespace, cache: str) -> None:
    gpu = start_triton(arguments.target, cache)
    imported: set[str] = set()
    record_project_imports(imported)
    sys.path[:1] = arguments.include
    kernel, configs = find_kernel(arguments.source, arguments.kernel)
    if arguments.action == "configs":
        arguments.output.write_text("\n".join([*configs, *imported]), "utf-8")
        return

    values = chosen_values(arguments, kernel, configs)
    if missing := [
        each.name for each in kernel.params if each.is_constexpr and each.name not in values
    ]:
        stop(f"the tl.constexpr parameter '{missing[0]}' has no value; pass -D {missing[0]}=VALUE")
    names = [name for name in kernel.arg_names if name not in values]
    signature = parse_signature(arguments.signature, names)
    compiled = compile_kernel(kernel, gpu, signature, values)
    form = {"sm": "cubin", "compute": "ptx"}.get(arguments.target.partition("_")[0], "hsaco")
    image = compiled.asm[form]
    arguments.output.write_bytes(image.encode() if isinstance(image, str) else image)
    arguments.metadata.write_text(json.dumps(launch_metadata(compiled, gpu, signature, values)))
    escaped = [re.sub(r"([ #])", r"\\\1", path).replace("$", "$$") for path in sorted(imported)]
    arguments.depfile.write_text(f"image: {' '.join(escaped)}\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["version", "configs", "compile"])
    for name in "target", "kernel", "signature", "variant":
        parser.add_argument(f"--{name}")
    for name in "output", "metadata", "depfile":
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--source", type=Path, action="append")
    for name in "include", "define":
        parser.add_argument(f"--{name}", action="append", default=[])
    arguments = parser.parse_args()
    if arguments.action == "version":
        arguments.output.write_text("\n".join(installed_triton()), "utf-8")
        return
    with tempfile.TemporaryDirectory() as cache:
        produce(arguments, cache)


if __name__ == "__main__":
    main()

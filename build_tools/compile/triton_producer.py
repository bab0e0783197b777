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
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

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
# Triton has only pointers to these.
FP8_TYPES = {
    "fp8e4nv": "__nv_fp8_e4m3",
    "fp8e5": "__nv_fp8_e5m2",
    "fp8e4b8": "__hip_fp8_e4m3_fnuz",
    "fp8e5b16": "__hip_fp8_e5m2_fnuz",
    "fp8e4b15": "unsigned char",
}
SITE_DIRECTORIES = {"site-packages", "dist-packages"}
# These find modules and Triton's tools. Its options change the code, which no manifest would show.
TOOLCHAIN_VARIABLE = re.compile(r"TRITON_\w+_PATH|PYTHONPATH")
UNUSED_VARIABLE = re.compile(r"TRITON_(HOME|CACHE_DIR|DISABLE_LINE_INFO)")
OPTION_VARIABLE = re.compile(
    r"(TRITON|AMDGCN|NVPTX|MLIR)_\w+|DISABLE_(LLVM_OPT|PTXAS_OPT|MMA_V\d)|PTXAS_OPTIONS"
    r"|LLVM_PASS_PLUGIN_PATH|ALLOW_LHS_TMEM_LAYOUT_CONVERSION"
)


def stop(message: str, status: int = 1) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


def describe_toolchain() -> list[str]:
    """Triton's version and first file, the directories of installed packages, and variables.

    Importing Triton would take a second.
    """
    spec = importlib.util.find_spec("triton")
    if not spec or not spec.origin:
        hint = "run 'pip install triton', or name another Python with --tool python=PATH"
        stop(f"{sys.executable} has no Triton; {hint}", NO_TOOLCHAIN)
    found = re.search(r"__version__ = .((\d+)\.(\d+)[\w.+]*)", Path(spec.origin).read_text("utf-8"))
    if not found or not OLDEST <= (int(found[2]), int(found[3])) <= NEWEST:
        wanted = f"triton>={OLDEST[0]}.{OLDEST[1]},<{NEWEST[0]}.{NEWEST[1] + 1}"
        version = found[1] if found else "of an unknown version"
        stop(f"devbin does not support Triton {version}; run pip install '{wanted}'", NO_TOOLCHAIN)
    sites = [each for each in map(Path, sys.path) if each.name in SITE_DIRECTORIES]
    directories = [str(each.absolute()) for each in [Path(spec.origin).parent, *sites]]
    names = sorted(filter(TOOLCHAIN_VARIABLE.fullmatch, os.environ))
    return [found[1], spec.origin, *directories, *(f"{name}={os.environ[name]}" for name in names)]


def start_triton(target: str, cache: str) -> Any:
    """Returns Triton's name for the target, which code that asks for the current GPU also gets."""
    for name in list(os.environ):
        is_kept = TOOLCHAIN_VARIABLE.fullmatch(name) or UNUSED_VARIABLE.fullmatch(name)
        if OPTION_VARIABLE.fullmatch(name) and not is_kept:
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


def record_imports(project: set[str], installed: set[str]) -> None:
    """Also reads the project's files from source, since a cached .pyc can miss a quick edit."""
    loader = importlib.machinery.SourceFileLoader
    cached_code = loader.get_code
    standard_library = Path(os.__file__).parent

    def get_code(self: importlib.machinery.SourceFileLoader, name: str) -> types.CodeType | None:
        path = Path(self.path).absolute()
        if SITE_DIRECTORIES.intersection(path.parts):
            installed.add(str(path))
            return cached_code(self, name)
        if standard_library in path.parents:
            return cached_code(self, name)
        project.add(str(path))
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
        if prefix:
            setattr(sys.modules[prefix[:-1]], directory.name, package)
        prefix += f"{directory.name}."
    name = prefix + source.stem
    if getattr(sys.modules.get(name), "__file__", None) == str(source):
        return sys.modules[name]
    name += "_" if name in sys.modules else ""
    spec = importlib.util.spec_from_file_location(name, source)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except SystemExit:
        stop(f"'{source}' exits when it is imported; put that under if __name__ == '__main__'")
    return module


def config_name(config: Any) -> str:
    parts = [*config.kwargs.values(), f"w{config.num_warps}", f"s{config.num_stages}"]
    parts += [f"r{config.maxnreg}"] if config.maxnreg else []
    name = "-".join(map(str, parts))
    if len(name) <= LONGEST_CONFIG_NAME and re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        return name
    return hashlib.sha256(name.encode()).hexdigest()[:12]


class Kernel(NamedTuple):
    function: Any  # The @triton.jit function.
    configs: dict[str, Any]  # Of its @triton.autotune, by name.
    computed: set[str]  # The values that its @triton.heuristics set at each launch.


def find_kernel(sources: list[Path], name: str) -> Kernel:
    from triton.runtime import Autotuner, Heuristics, JITFunction, KernelInterface

    kernels = {
        key: value
        for source in reversed(sources)
        for key, value in vars(import_source(source.absolute())).items()
        if isinstance(value, KernelInterface)
    }
    if name not in kernels:
        known = ", ".join(kernels) or "none"
        stop(f"'{sources[0]}' has no @triton.jit function '{name}'; it has: {known}")
    kernel = kernels[name]
    configs: dict[str, Any] = {}
    computed: set[str] = set()
    while not isinstance(kernel, JITFunction):
        computed.update(kernel.values if isinstance(kernel, Heuristics) else ())
        for config in kernel.configs if isinstance(kernel, Autotuner) else ():
            key = config_name(config)
            if key in configs and configs[key].all_kwargs() != config.all_kwargs():
                key += f"-{len(configs)}"
            if config.pre_hook:
                stop(f"a configuration of '{name}' has a pre_hook, which would not run; remove it")
            configs[key] = config
        kernel = kernel.fn
    return Kernel(kernel, configs, computed)


def defined_value(name: str, text: str) -> Any:
    import triton.language as tl

    if text.startswith("tl.") and isinstance(getattr(tl, text[3:], None), tl.dtype):
        return getattr(tl, text[3:])
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        pass
    if text in ("inf", "-inf", "nan"):
        return float(text)
    # As text, "false" or "2*32" would compile, and compare unequal to what was meant.
    if not text.isidentifier() or text.lower() in ("true", "false", "on", "off"):
        stop(
            f"the value of {name}, '{text}', is not a Python literal or a type such as "
            "tl.float16; write a number, True or False, or put text in quotes"
        )
    return text


def given_values(arguments: argparse.Namespace, kernel: Kernel) -> dict[str, Any]:
    """What a JIT launch would get as keywords: the configuration's values, and the definitions."""
    values = {}
    if kernel.configs:
        name = arguments.variant.rpartition("+")[2]
        if name not in kernel.configs:
            stop(f"'{arguments.kernel}' no longer has the configuration {name}; configure again")
        values.update(kernel.configs[name].all_kwargs())
    for definition in arguments.define:
        key, sign, text = definition.partition("=")
        values[key] = defined_value(key, text) if sign else 1
    return values


def chosen_values(kernel: Kernel, given: dict[str, Any]) -> dict[str, Any]:
    """The constants and options, with the defaults of those that were not given."""
    function = kernel.function
    constants = [each for each in function.params if each.is_constexpr]
    # A default is only a placeholder for what a heuristic computes. The caller passes the others.
    passed = set(function.arg_names) - {each.name for each in constants}
    if missing := sorted(kernel.computed - given.keys() - passed):
        stop(f"@triton.heuristics computes '{missing[0]}' at launch; pass -D {missing[0]}=VALUE")
    values = {each.name: each.default for each in constants if each.has_default} | given
    if missing := [each.name for each in constants if each.name not in values]:
        stop(f"the tl.constexpr parameter '{missing[0]}' has no value; pass -D {missing[0]}=VALUE")
    return {
        key: getattr(value, "value", value) if type(value).__name__ == "constexpr" else value
        for key, value in values.items()
    }


def parse_signature(text: str, parameters: list[Any]) -> dict[str, tuple[str, int]]:
    """Returns the type of each parameter, and the number that it is a multiple of."""
    names = [each.name for each in parameters]
    items = [
        item.strip() for item in text.partition("(")[2].removesuffix(")").split(",") if item.strip()
    ]
    if len(items) != len(names):
        stop(
            f"the signature '{text}' has {len(items)} types, for these {len(names)} parameters: "
            f"{', '.join(names)}; give each a type, or a value with -D NAME=VALUE"
        )
    parsed = {}
    for name, parameter, item in zip(names, parameters, items, strict=True):
        found = re.fullmatch(r"((\*k?)?(\w+))\s*(?::\s*(2|4|8|16|32|64|128))?", item)
        if not found or not (found[3] in C_TYPES or (found[2] and found[3] in FP8_TYPES)):
            stop(
                f"'{item}' is not a type for '{name}'; write one of {', '.join(C_TYPES)}, with * "
                "before it for a pointer, and :16 after it for a multiple of 16; a pointer may "
                f"also be to {', '.join(FP8_TYPES)}"
            )
        if found[4] and not found[2] and "f" in found[3]:
            stop(f"'{item}' is a float, so it cannot be a multiple; remove the ':'")
        # The JIT obeys annotations, and a narrower integer would overflow where it does not.
        annotated = parameter.annotation_type
        if annotated and c_type(annotated).replace(" const", "") != c_type(found[1]).replace(
            " const", ""
        ):
            stop(f"'{name}' is annotated as {annotated}, not {found[1]}; write that type")
        parsed[name] = found[1], int(found[4] or 1)
    return parsed


def c_type(triton_type: str) -> str:
    name = (C_TYPES | FP8_TYPES).get(triton_type.removeprefix("*").removeprefix("k"), "void")
    if not triton_type.startswith("*"):
        return name
    return f"{name} const*" if triton_type.startswith("*k") else f"{name}*"


def compile_kernel(
    kernel: Any,
    gpu: Any,
    signature: dict[str, tuple[str, int]],
    values: dict[str, Any],
    given: Collection[str],
) -> Any:
    import triton
    from triton.compiler import ASTSource, make_backend

    constants = {key: value for key, value in values.items() if key in kernel.arg_names}
    # As in the JIT, a parameter such as num_stages is also the option of that name.
    options = {key: values[key] for key in given}
    if (
        options.get("num_ctas", 1) != 1
        or options.get("launch_cooperative_grid")
        or options.get("launch_pdl")
    ):
        stop("devbin does not support num_ctas above 1, launch_cooperative_grid or launch_pdl")
    known = vars(make_backend(gpu).parse_options({}))
    # One list of definitions may serve both vendors.
    known_elsewhere = {"maxnreg", "waves_per_eu", "matrix_instr_nonkdim", "kpack"}
    if unknown := options.keys() - known.keys() - known_elsewhere - constants.keys():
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
        cause = str(error.__cause__ or "")
        stop(str(error) if cause in str(error) else f"{error}\n{cause}")


def launch_metadata(
    compiled: Any, gpu: Any, signature: dict[str, tuple[str, int]], values: dict[str, Any]
) -> object:
    facts = compiled.metadata
    scratch_sizes = [getattr(facts, f"{kind}_scratch_size", 0) for kind in ("global", "profile")]
    kernel = {
        "required_block": [facts.num_warps * getattr(facts, "warp_size", gpu.warp_size)],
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
    attributes = {"num_warps": facts.num_warps, "num_stages": facts.num_stages} | values
    return {
        "attributes": {key: str(value) for key, value in attributes.items()},
        "kernels": {facts.name: kernel},
    }


def produce(arguments: argparse.Namespace, cache: str) -> None:
    gpu = start_triton(arguments.target, cache)
    project: set[str] = set()
    installed: set[str] = set()
    record_imports(project, installed)
    own_directory = Path(__file__).resolve().parent
    sys.path[:] = [*arguments.include, *(each for each in sys.path if Path(each) != own_directory)]
    kernel = find_kernel(arguments.source, arguments.kernel)
    if arguments.action == "configs":
        arguments.output.write_text("\n".join([*kernel.configs, *project]), "utf-8")
        return

    given = given_values(arguments, kernel)
    values = chosen_values(kernel, given)
    passed = [each for each in kernel.function.params if each.name not in values]
    signature = parse_signature(arguments.signature, passed)
    compiled = compile_kernel(kernel.function, gpu, signature, values, given)
    form = {"sm": "cubin", "compute": "ptx"}.get(arguments.target.partition("_")[0], "hsaco")
    image = compiled.asm[form]
    arguments.output.write_bytes(image.encode() if isinstance(image, str) else image)
    arguments.metadata.write_text(json.dumps(launch_metadata(compiled, gpu, signature, values)))
    imported = sorted(project | installed)
    escaped = [re.sub(r"([ #])", r"\\\1", path).replace("$", "$$") for path in imported]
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
        arguments.output.write_text("\n".join(describe_toolchain()), "utf-8")
        return
    with tempfile.TemporaryDirectory() as cache:
        produce(arguments, cache)


if __name__ == "__main__":
    main()

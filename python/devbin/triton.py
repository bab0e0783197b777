"""Builds Triton kernels ahead of time. Importing this module does not import Triton."""

import ast
import inspect
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import Error, tool_path

_PRODUCER = "devbin_triton_producer.py"


def build(
    kernel: Any,
    signature: str,
    output: str | os.PathLike[str],
    *,
    targets: str,
    configs: Mapping[str, Any] | Iterable[Any] = (),
    **constants: object,
) -> None:
    """Builds a module's top-level `@triton.jit` function for `targets`, such as "sm_90 gfx942".

    `signature` has the types of the parameters that have no value: "*fp32:16, i32". Each
    `triton.Config` in `configs` or in the kernel's `@triton.autotune` becomes a variant; a mapping
    gives them names, and `constants` override their values. `output` is a directory of images, or a
    file that ends in ".dbpack".

    The kernel's file is imported again in other processes, so a call from that file belongs under
    `if __name__ == "__main__"`.
    """
    if Path(sys.argv[0]).name == _PRODUCER:  # Each build would start another.
        raise Error(
            "the kernel's file builds when it is imported; put that under if __name__ == '__main__'"
        )
    source, kernel_name = _locate(kernel)
    named: Mapping[str, Any] = (
        configs if isinstance(configs, Mapping) else {str(i): c for i, c in enumerate(configs)}
    )
    arguments = [source, f"--triton={kernel_name}({signature})", f"--targets={targets}"]
    arguments += [f"--tool=python={sys.executable}", *_definitions(constants)]
    for name, config in named.items():
        if config.pre_hook:
            raise ValueError(f"configuration {name} has a pre_hook, which would not run; remove it")
        arguments += [f"--variant={name}", *_definitions(config.all_kwargs() | constants)]
    if Path(output).suffix != ".dbpack":
        _run_tool("build", *arguments, "-o", output)
        return
    with tempfile.TemporaryDirectory() as directory:
        images = Path(directory, kernel_name)
        _run_tool("build", *arguments, "-o", images)
        _run_tool("pack", images, "-o", output)


def _locate(kernel: Any) -> tuple[str, str]:
    """Its file, and its name there. Another wrapper of its function is another kernel."""
    function = kernel
    while hasattr(function, "fn"):
        function = function.fn
    source = inspect.getsourcefile(function) if inspect.isfunction(function) else None
    if source and Path(source).is_file():
        for name in function.__name__, *function.__globals__:
            if function.__globals__.get(name) is kernel:
                return source, name
    raise ValueError(
        f"{kernel!r} is not a kernel at the top level of its function's file; define it there, "
        "or pass the function with configs="
    )


def _spell(name: str, value: Any) -> str:
    if type(value).__name__ == "constexpr":
        value = value.value
    if hasattr(value, "codegen_name"):
        return f"tl.{value.codegen_name().split('.')[-1]}"
    if type(value) is float:
        return repr(value)  # Also inf and nan, which are not literals.
    with suppress(ValueError, SyntaxError):
        if ast.literal_eval(repr(value)) == value:
            return repr(value)
    raise TypeError(
        f"the constant {name} is {value!r}; pass a plain number, bool, string or tuple, None, or "
        "a type such as tl.float16"
    )


def _definitions(values: Mapping[str, object]) -> list[str]:
    return [f"-D{name}={_spell(name, value)}" for name, value in values.items()]


def _run_tool(*arguments: str | os.PathLike[str]) -> None:
    # The kernel's file may import what only this process's path finds.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run(
        [tool_path(), *arguments], capture_output=True, text=True, env=environment
    )
    if result.returncode != 0:
        raise Error(result.stderr.strip())
    sys.stderr.write(result.stderr)

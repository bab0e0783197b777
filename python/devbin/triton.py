"""Builds Triton kernels ahead of time. Importing this module does not import Triton."""

import inspect
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import Error, tool_path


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
    gives them names. `output` is a directory of images, or a file that ends in ".dbpack".

    The kernel's file is imported again in other processes, so a call from that file belongs under
    `if __name__ == "__main__"`.
    """
    while hasattr(kernel, "fn"):
        kernel = kernel.fn
    source = inspect.getsourcefile(kernel) if inspect.isfunction(kernel) else None
    if not source or not Path(source).is_file() or "." in kernel.__qualname__:
        raise ValueError(f"{kernel!r} is not a kernel at the top level of a file; move it there")

    named = configs if isinstance(configs, Mapping) else {str(i): c for i, c in enumerate(configs)}
    arguments = [source, f"--triton={kernel.__name__}({signature})", f"--targets={targets}"]
    arguments += [f"--tool=python={sys.executable}", *_definitions(constants)]
    for name, config in named.items():
        if config.pre_hook:
            raise ValueError(f"configuration {name} has a pre_hook, which would not run; remove it")
        arguments += [f"--variant={name}", *_definitions(config.all_kwargs())]
    if Path(output).suffix != ".dbpack":
        _run_tool("build", *arguments, "-o", output)
        return
    with tempfile.TemporaryDirectory() as directory:
        images = Path(directory, kernel.__name__)
        _run_tool("build", *arguments, "-o", images)
        _run_tool("pack", images, "-o", output)


def _definitions(values: Mapping[str, object]) -> list[str]:
    def spelled(value: object) -> str:
        return (
            f"tl.{value.codegen_name().split('.')[-1]}"
            if hasattr(value, "codegen_name")
            else repr(value)
        )

    return [f"-D{name}={spelled(value)}" for name, value in values.items()]


def _run_tool(*arguments: str | os.PathLike[str]) -> None:
    # The kernel's file may import what only this process's path finds.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run(
        [tool_path(), *arguments], capture_output=True, text=True, env=environment
    )
    if result.returncode != 0:
        raise Error(result.stderr.strip())
    sys.stderr.write(result.stderr)

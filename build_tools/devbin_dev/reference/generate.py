"""Runs Doxygen for C and C++, and pdoc for Python. Doxygen also renders the other pages."""

import json
import re
import shutil
from pathlib import Path

from ..builds import build_dir, build_with_tests
from ..package_sets import install
from ..shell import SOURCE_DIR, capture, show
from .build_functions import bazel_page, cmake_page
from .headers import with_doxygen_comments

HERE = Path(__file__).parent
INCLUDE_DIR = SOURCE_DIR / "runtime/include"
# The other headers hold no public name that these do not describe.
HEADERS = ["devbin.h", "devbin.hpp", "builtins.h", "launcher.h", "kernel.h"]
HEADERS += ["kernel/lanes.h", "kernel/math.h"]


def copy_python_package(directory: Path) -> None:
    """The extension's stub takes its place, since pdoc cannot read a compiled signature."""
    package = shutil.copytree(SOURCE_DIR / "python/devbin", directory / "devbin")
    stub = (package / "_native.pyi").read_text()
    (package / "_native.pyi").unlink()
    # pdoc hides a special method unless its docstring has this word.
    stub = re.sub(r'def __call__.*?"""', r"\g<0>@public ", stub, flags=re.S)
    # The modules that it imports need its classes, so those imports go last.
    lines = sorted(stub.splitlines(), key=lambda line: line.startswith("from ."))
    (package / "_native.py").write_text("\n".join(["from __future__ import annotations", *lines]))


def write_reference(tool: Path, output: Path) -> None:
    shutil.rmtree(output, ignore_errors=True)
    inputs = output / "inputs"
    (inputs / "devbin/kernel").mkdir(parents=True)
    for name in HEADERS:
        text = (INCLUDE_DIR / "devbin" / name).read_text()
        (inputs / "devbin" / name).write_text(with_doxygen_comments(text))
    settings = json.loads(capture(tool, "bazel-tables"))["settings"]
    (inputs / "cmake.md").write_text(cmake_page(SOURCE_DIR / "build_tools/cmake", settings))
    (inputs / "bazel.md").write_text(bazel_page(SOURCE_DIR / "build_tools/bazel", settings))
    shutil.copy(HERE / "index.md", inputs)

    show("env", "-C", output, install("doxygen") / "bin/doxygen", HERE / "Doxyfile")
    copy_python_package(output / "python")
    arguments = ["--no-show-source", "-o", str(output / "html/python"), "devbin", "devbin.triton"]
    show(install("pdoc") / "bin/pdoc", *arguments, env={"PYTHONPATH": str(output / "python")})


def run_docs() -> None:
    write_reference(build_with_tests() / "bin/devbin", build_dir("docs"))
    print(build_dir("docs") / "html/index.html")

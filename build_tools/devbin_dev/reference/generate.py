"""Runs Doxygen for C and C++, and pdoc for Python. Doxygen also renders the other pages."""

import json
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


def write_reference(build: Path, output: Path) -> None:
    """`build` has the tool and the Python package."""
    shutil.rmtree(output, ignore_errors=True)
    inputs = output / "inputs"
    (inputs / "devbin/kernel").mkdir(parents=True)
    for name in HEADERS:
        text = (INCLUDE_DIR / "devbin" / name).read_text()
        (inputs / "devbin" / name).write_text(with_doxygen_comments(text))
    settings = json.loads(capture(build / "bin/devbin", "bazel-tables"))["settings"]
    (inputs / "cmake.md").write_text(cmake_page(SOURCE_DIR / "build_tools/cmake", settings))
    (inputs / "bazel.md").write_text(bazel_page(SOURCE_DIR / "build_tools/bazel", settings))
    shutil.copy(HERE / "index.md", inputs)

    show("env", "-C", output, install("doxygen") / "bin/doxygen", HERE / "Doxyfile")
    pdoc = [install("pdoc") / "bin/pdoc", "--no-show-source", "-o", output / "html/python"]
    show(*pdoc, "devbin", "devbin.triton", env={"PYTHONPATH": str(build / "python")})


def run_docs() -> None:
    write_reference(build_with_tests(), build_dir("docs"))
    print(build_dir("docs") / "html/index.html")

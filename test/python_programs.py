"""Runs programs that use the Python package: the build's own, or an installed one."""

import sys

from harness import BUILD_DIR, SOURCE_DIR, run

PACKAGE_PATH = BUILD_DIR / "python"
PROGRAMS = SOURCE_DIR / "test/python/programs"


def run_program(name, *arguments, python=sys.executable, env=None):
    return run(python, PROGRAMS / name, *arguments, env={"PYTHONPATH": PACKAGE_PATH, **(env or {})})

"""`dev bench` and `dev fuzz`: what their runners in test/ need, and then the runners."""

from .builds import build_with_tests
from .package_sets import install
from .shell import show


def run_benchmarks(topics: list[str], markdown: bool) -> None:
    directory = build_with_tests("release", "Release")
    arguments = [*topics, "--markdown"] if markdown else topics
    python = install("venv") / "bin/python"
    show(python, "test/benchmarks/run.py", *arguments, env={"DEVBIN_BUILD_DIR": str(directory)})


def run_fuzzers(names: list[str], seconds: int) -> None:
    build_with_tests()  # Its tool makes seeds.
    show(install("venv") / "bin/python", "test/fuzz/run.py", *names, f"--seconds={seconds}")

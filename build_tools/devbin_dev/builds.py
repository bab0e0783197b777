"""devbin's own builds, each in a directory below build/."""

import os
import shutil
from pathlib import Path

from .package_sets import install
from .shell import JOBS, SOURCE_DIR, capture, say, show


def build_dir(name: str) -> Path:
    return SOURCE_DIR / "build" / name


def is_configured(directory: Path, options: tuple[str, ...]) -> bool:
    """A directory from an older checkout may lack a variable that `options` now sets."""
    if not (directory / "build.ninja").exists():
        return False
    cache = (directory / "CMakeCache.txt").read_text()
    names = [option[2:].partition("=")[0] for option in options if option.startswith("-D")]
    return all(f"\n{name}:" in cache for name in names)


def build(name: str, build_type: str, *options: str) -> Path:
    install("build")
    directory = build_dir(name)
    say(f"building {directory.relative_to(SOURCE_DIR)}")
    if not is_configured(directory, options):
        settings = [f"-DCMAKE_BUILD_TYPE={build_type}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        if shutil.which("ccache"):
            settings.append("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
        capture("cmake", "-S", SOURCE_DIR, "-B", directory, "-G", "Ninja", *settings, *options)
    show("cmake", "--build", directory, "--parallel", str(JOBS), "--", "-k0")
    return directory


def provide_gpu_compilers() -> None:
    """Installs clang and a CUDA toolkit, where the programs that we start will find them."""
    install("llvm-22")
    os.environ["PATH"] += f":{install('cuda') / 'bin'}"


def provide_test_tools() -> None:
    install("test")
    provide_gpu_compilers()


def build_with_tests(name: str = "test", build_type: str = "None") -> Path:
    """The default is unoptimized: optimizing takes longer than it saves the tests."""
    provide_test_tools()
    python = ["-DDEVBIN_PYTHON=ON", f"-DPython_EXECUTABLE={install('venv') / 'bin/python'}"]
    return build(name, build_type, f"-DDEVBIN_TEST_ROCM={install('rocm')}", *python)

"""How the cost of CMAKE_EXPORT_COMPILE_COMMANDS grows with the number of modules."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import BUILD_DIR, run
from ratios import Row, median_seconds

KERNEL = "#include <devbin/kernel.h>\nDEVBIN_KERNEL void k(int* y) { *y = N; }\n"


def write_project(directory: Path, modules: int) -> Path:
    directory.mkdir()
    (directory / "k.c").write_text(KERNEL)
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(many C)"]
    lines += ["find_package(devbin REQUIRED)", "devbin_add_kernels(kernels)"]
    lines += [
        f"devbin_add_module(kernels m{i} SOURCES k.c DEFINITIONS N={i} TARGETS host)"
        for i in range(modules)
    ]
    (directory / "CMakeLists.txt").write_text("\n".join(lines))
    return directory


def measure() -> list[Row]:
    with TemporaryDirectory() as name:
        prefix = Path(name, "prefix")
        run("cmake", "--install", BUILD_DIR, "--prefix", prefix)
        sizes = (450, 45)
        projects = {size: write_project(Path(name, str(size)), size) for size in sizes}

        def configure_and_build(size: int) -> None:
            build = projects[size] / "build"
            options = [f"-Ddevbin_ROOT={prefix}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
            run("cmake", "-GNinja", "-S", projects[size], "-B", build, *options)
            run("cmake", "--build", build)
            entries = json.loads((build / "compile_commands.json").read_text())
            assert sum(entry["file"].endswith("/k.c") for entry in entries) == size

        def remove_builds() -> None:
            for project in projects.values():
                shutil.rmtree(project / "build", ignore_errors=True)

        actions = [lambda size=size: configure_and_build(size) for size in sizes]
        clean = median_seconds(*actions, runs=1, before=remove_builds)
        configure_and_build(450)
        # CMake writes the database again, so each module adds its entries and compiles nothing.
        again = median_seconds(*actions, runs=3)
    what = "CMake with compile_commands.json, 450 modules / 45"
    return [
        Row(f"{what}: a clean build", *clean, "s", 12),
        Row(f"{what}: configuring and building again", *again, "s", 12),
    ]

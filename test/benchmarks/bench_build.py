"""`devbin build` on 2 cores, beside a serial LLVM recipe and beside nvcc."""

import os
import shutil
import tempfile
from pathlib import Path

from corpora import AMD_TARGETS, CORPUS, CUB_SMS
from harness import SOURCE_DIR, devbin, package, run
from ratios import Row, Unavailable, median_seconds

KERNELS = SOURCE_DIR / "test" / "compile" / "kernels"
C_FILES = [CORPUS / "kernel_library.c", KERNELS / "block.c", KERNELS / "block_helpers.c"]


def serial_recipe(tools: Path, directory: Path) -> None:
    """IREE's: one target after another, through clang, llvm-link twice, lld and llvm-objcopy."""
    for target in AMD_TARGETS.split():
        version = 6 if target.endswith("generic") else 5
        flags = [f"-mcpu={target}", f"-mcode-object-version={version}", "-nogpulib", "-O3"]
        flags += ["--target=amdgcn-amd-amdhsa", "-ffreestanding", "-fvisibility=hidden"]
        bitcodes = [directory / f"{source.stem}.bc" for source in C_FILES]
        for source, bitcode in zip(C_FILES, bitcodes, strict=True):
            include = SOURCE_DIR / "runtime" / "include"
            run(tools / "clang", *flags, "-I", include, "-emit-llvm", "-c", source, "-o", bitcode)
        joined, linked, image = (
            directory / "joined.bc",
            directory / "linked.bc",
            directory / "image.so",
        )
        run(tools / "llvm-link", *bitcodes, "-o", joined)
        run(tools / "llvm-link", "-internalize", "-only-needed", joined, "-o", linked)
        options = [f"-plugin-opt=mcpu={target}", "--lto-O3", "--lto-CGO3", "--no-undefined"]
        run(tools / "ld.lld", "-shared", *options, linked, "-o", image)
        run(tools / "llvm-objcopy", "--discard-all", "-R", ".comment", image, directory / target)


def measure_c(directory: Path) -> list[Row]:
    tools = package("llvm-22") / "bin"

    def build() -> None:
        flags = [
            "--llvm-tools-dir",
            tools,
            "--work-dir",
            directory / "work",
            "-o",
            directory / "out",
        ]
        devbin("build", *C_FILES, "--targets", AMD_TARGETS, *flags)

    def build_from_nothing() -> None:
        for name in ["work", "out"]:
            shutil.rmtree(directory / name, ignore_errors=True)
        build()

    ours, unchanged, serial = median_seconds(
        build_from_nothing, build, lambda: serial_recipe(tools, directory)
    )
    return [
        Row("build 3 C files for 7 AMD targets / serial recipe", ours, serial, "s", 0.55),
        Row("the same with nothing changed / serial recipe", unchanged, serial, "s", 0.02),
    ]


def measure_cub(directory: Path) -> Row:
    root, source = package("cuda"), CORPUS / "block_algorithms.cu"
    targets = " ".join(f"sm_{sm}" for sm in CUB_SMS)
    flags = ["--cuda-root", root, "--work-dir", directory / "cub", "-o", directory / "cub" / "out"]
    codes = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in CUB_SMS]
    nvcc = [root / "bin" / "nvcc", "--threads", "2", "-fatbin", *codes]
    ours, theirs = median_seconds(
        lambda: devbin("build", source, "--targets", targets, *flags),
        lambda: run(*nvcc, source, "-o", directory / "cub.fatbin"),
        runs=3,
        before=lambda: shutil.rmtree(directory / "cub", ignore_errors=True),
    )
    return Row("build the CUB corpus for 7 SMs / `nvcc --threads 2`", ours, theirs, "s", 1.0)


def measure() -> list[Row]:
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        raise Unavailable("it needs 2 cores")
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        with tempfile.TemporaryDirectory() as directory:
            return [*measure_c(Path(directory)), measure_cub(Path(directory))]
    finally:
        os.sched_setaffinity(0, cores)

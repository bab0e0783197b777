"""clang-tidy on every source: with the build's own flags, or by its kind where tests compile it."""

import json
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .builds import build_with_tests
from .package_sets import install
from .shell import JOBS, SOURCE_DIR, capture, say

BAZEL_KERNEL = "test/bazel/project/kernels/answer.c"
BAZEL_FLAGS = ["-DTILE=1", "-Itest/bazel/project/kernels/include", "-Itest/bazel/project/tile"]

# These compile only with the flags that their tests give them.
OWN_FLAGS = {
    BAZEL_KERNEL: BAZEL_FLAGS,
    "test/bazel/project/kernels/tuned.cu": BAZEL_FLAGS,
    "test/compile/amd_wave_model.c": ["-D__GFX11__", "-DLANES=64", "-DPERMUTE_LANES=32"],
    "test/corpus/tiled_gemm.c": [
        f"-D{name}=4" for name in ("ROWS", "COLUMNS", "DEPTH", "ACTIVATION", "EPILOGUE")
    ],
    "test/runtime/real_cuda/launches.cu": ["-D_CG_CLUSTER_INTRINSICS_AVAILABLE"],
    "test/prebuilt/version1/k.c": ["-DTILE=128"],
}

# For each header of launchers that a test includes: its modules, as arguments of `devbin build`.
LAUNCHER_MODULES = {
    "blas": {"plain": ["test/launchers/plain.c", "--targets=host"]},
    "kernels": {
        "kernels": [BAZEL_KERNEL, "--targets=host", *BAZEL_FLAGS]
        + ["--variant=small", "--variant=large"],
        "plain": ["test/launchers/plain.c", "--targets=host"],
        "templates": ["test/launchers/stand_ins.c", "--targets=host"],
    },
    "tiles": {
        "tiles": [
            "test/launchers/tma_tiles.cu",
            "--targets=compute_90a",
            "--instantiate=lib::scale_tiles<int, 16>",
            "--instantiate=lib::scale_tiles<float, 32>",
        ]
    },
}


def generate_launchers(tool: Path, directory: Path) -> None:
    includes = [f"--launcher-include={name}" for name in ("cuda.h", "test/launchers/params.h")]
    for name, modules in LAUNCHER_MODULES.items():
        for module, (source, *flags) in modules.items():
            capture(tool, "build", SOURCE_DIR / source, *flags, "-o", directory / module)
        pack = directory / f"{name}.dbpack"
        capture(tool, "pack", *(directory / module for module in modules), "-o", pack)
        capture(tool, "embed", pack, "--name", name, "--launchers", *includes, "-o", directory)


def generate_headers(sources: list[str], build: Path) -> Path:
    """The headers that CMake would generate for the packs that `sources` name."""
    directory, tool = build / "lint", build / "bin/devbin"
    text = "".join((SOURCE_DIR / source).read_text() for source in sources)
    pack = directory / "any.dbpack"
    capture(tool, "pack", next(SOURCE_DIR.glob("prebuilt/**/*.cubin")), "-o", pack)
    for name in set(re.findall(r"\b(\w+)_pack\(\)", text)):
        capture(tool, "embed", pack, "--name", name, "-o", directory)
    for name in set(re.findall(r"\b(\w+)_files\(\)", text)):
        capture(tool, "embed", "--plain", pack, "--name", name, "-o", directory)
    # test/pack/print_selection.c
    capture(tool, "embed", pack, "--standalone", "--name", "selector", "-o", directory)
    generate_launchers(tool, directory)
    return directory


def device_flags(source: str) -> list[str]:
    """A source named for a target, like gemm_gfx942.c, may use that target's own instructions."""
    amd = re.search(r"_(gfx\w+)\.c$", source)
    if amd or "__builtin_amdgcn" in (SOURCE_DIR / source).read_text():
        processor = amd[1] if amd else "gfx90a"
        return ["--target=amdgcn-amd-amdhsa", f"-mcpu={processor}", "-ffreestanding", "-nogpulib"]
    if nvidia := re.search(r"_(sm_\w+)\.c$", source):
        return ["--target=nvptx64-nvidia-cuda", f"-march={nvidia[1]}", "-ffreestanding"]
    return []


def flags_by_kind(source: str, generated: Path, cuda: Path) -> list[str]:
    kinds = {
        ".c": ["-std=gnu17", *(OWN_FLAGS.get(source) or device_flags(source))],
        ".cc": ["-std=c++20"],
        ".cu": [
            f"--cuda-path={cuda}",
            "--cuda-device-only",
            "--offload-arch=sm_90a",
            "-w",
            *OWN_FLAGS.get(source, []),
        ],
        ".hip": ["--offload-device-only", "--offload-arch=gfx942", "-nogpulib"],
    }
    system = [generated, *cuda.glob("targets/*/include"), *cuda.glob("targets/*/include/cccl")]
    directories = ["-I.", "-Iruntime/include", f"-I{Path(source).parent}/include"]
    directories += [f"-isystem{directory}" for directory in system]
    return [*kinds[Path(source).suffix], *directories]


def write_database(build: Path, directory: Path, wanted: set[str]) -> dict[str, str]:
    """Writes a compilation database, and returns the file to check for each source of the build.

    That is its unity unit if all of the unit's sources are wanted, since the time goes into their
    common headers. Otherwise it is the source itself, with the unit's command.
    """
    entries, checked_as = {}, {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = entry["file"]
        text = Path(unit).read_text() if Path(unit).parent.name == "Unity" else ""
        sources = re.findall(r'^#include "(.*)"', text, re.MULTILINE) or [unit]
        for source in sources:
            file = checked_as[source] = unit if wanted.issuperset(sources) else source
            words = [file if word == unit else word for word in shlex.split(entry["command"])]
            entries[file] = {"directory": entry["directory"], "file": file, "arguments": words}
    directory.mkdir(exist_ok=True)
    (directory / "compile_commands.json").write_text(json.dumps(list(entries.values())))
    return checked_as


def tidy(files: list[str]) -> bool:
    build = build_with_tests()
    database = build / "lint"
    sources = [name for name in files if not name.endswith((".h", ".hpp", ".cuh"))]
    paths = {str(SOURCE_DIR / name) for name in sources}
    checked_as = write_database(build, database, paths)
    loose = [name for name in sources if str(SOURCE_DIR / name) not in checked_as]
    units = sorted({checked_as[path] for path in paths if path in checked_as})
    generated, cuda = generate_headers(loose, build), install("cuda")

    def check(source: str) -> bool:
        flags = (
            ["--", *flags_by_kind(source, generated, cuda)]
            if source in loose
            # A unit includes .cc files.
            else [f"-p={database}", "--checks=-*suspicious-include"]
        )
        command = ["clang-tidy-22", "--quiet", source, *flags]
        result = subprocess.run(command, cwd=SOURCE_DIR, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
        return result.returncode == 0

    say(f"running clang-tidy on {len(sources)} files")
    with ThreadPoolExecutor(JOBS) as pool:
        return all(list(pool.map(check, units + loose)))

"""The `host` backend, against plain loops, the first release and PoCL."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import devbin, package, run
from ratios import Row, Unavailable, first_release
from runtime_programs import link_with_runtime

SOURCES = Path(__file__).with_name("host")
# A plain loop that happens to cross a cache line is a third slower.
COMPILER = ("c++", "-std=c++20", "-O2", "-falign-loops=64")
ROUNDS = 7
NAMES = {
    "saxpy": "saxpy of 4M",
    "matmul": "16x16-tiled matmul of 256x256",
    "reverse": "256 threads with one barrier",
}


def milliseconds(*runs: tuple[list[int], list[object]]) -> list[dict[str, tuple[float, float]]]:
    """Runs each command on its cores, in turns. Returns the best times of each kernel's launch and
    of its plain loop.

    On a virtual machine a core slows down whenever a neighbor shares it, and only the best times
    can be compared between processes.
    """
    results: list[dict[str, tuple[float, float]]] = [{} for _ in runs]
    for _ in range(ROUNDS):
        for (cpus, command), best in zip(runs, results, strict=True):
            env = {"POCL_MAX_PTHREAD_COUNT": len(cpus), "OCL_ICD_VENDORS": "pocl.icd"}
            output = run("taskset", "-c", ",".join(map(str, cpus)), *command, env=env).stdout
            for name, ours, loop in map(str.split, output.splitlines()):
                times = float(ours) * 1e3, float(loop) * 1e3
                best[name] = tuple(map(min, times, best.get(name, times)))
    return results


def measure() -> list[Row]:
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        raise Unavailable("needs two cores")
    package("pocl")
    old = first_release("devbin_runtime")
    with TemporaryDirectory() as name:
        pack, main = Path(name, "kernels.dbpack"), SOURCES / "devbin_time.cc"
        devbin("build", SOURCES / "kernels.c", "--targets", "host", "-o", "images", cwd=name)
        devbin("pack", "images", "--format-version=1", "-o", pack, cwd=name)
        program = link_with_runtime(Path(name, "ours"), main, compiler=COMPILER)
        libraries = [old / "build/runtime/libdevbin.a", "-lzstd", "-lxxhash"]
        run(*COMPILER, f"-I{old / 'runtime/include'}", main, *libraries, "-o", "old", cwd=name)
        run(*COMPILER, SOURCES / "pocl_time.cc", "-lOpenCL", "-o", "pocl", cwd=name)
        one, two, before, pocl = milliseconds(
            (cpus[:1], [program, pack, *NAMES]),
            (cpus, [program, pack, "saxpy", "matmul"]),
            (cpus[:1], [Path(name, "old"), pack, "reverse"]),
            (cpus[:1], [Path(name, "pocl"), SOURCES / "kernels.c", *NAMES]),
        )
    return [
        Row(f"{NAMES['saxpy']}, one core / a C loop", *one["saxpy"], "ms", 2),
        Row(f"{NAMES['matmul']}, one core / a C loop", *one["matmul"], "ms", 6),
        Row(
            f"{NAMES['reverse']} / devbin 0.1.0",
            one["reverse"][0],
            before["reverse"][0],
            "ms",
            0.02,
        ),
        *(Row(f"{NAMES[k]}, two cores / one", two[k][0], one[k][0], "ms", 1 / 1.7) for k in two),
        *(Row(f"{NAMES[k]}, one core / PoCL", one[k][0], pocl[k][0], "ms", None) for k in NAMES),
    ]

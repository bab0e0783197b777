"""PyTorch's libtorch_cuda.so: 444 fatbins, with 4.7 GB of cubins.

DEVBIN_BENCH_LIBTORCH may name the library, and DEVBIN_BENCH_FIRST_RELEASE the first release's tool.
Otherwise the one is installed, and the other is built from the repository's history.
"""

import os
import resource
import struct
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
from harness import DEVBIN, package, run
from ratios import Row, first_release

THREADS = 16
SAMPLE_STEP = 20


def library() -> Path:
    named = os.environ.get("DEVBIN_BENCH_LIBTORCH")
    return Path(named) if named else next(package("torch").glob("lib/*/*/torch/lib/*torch_cuda.so"))


def first_release_tool() -> Path:
    if named := os.environ.get("DEVBIN_BENCH_FIRST_RELEASE"):
        return Path(named)
    return first_release("devbin_tool") / "build" / "bin" / "devbin"


def own_fatbins(path: Path, directory: Path) -> list[bytes]:
    section = directory / "section"
    run("objcopy", "-O", "binary", "--only-section=.nv_fatbin", path, section)
    content, fatbins, start = section.read_bytes(), [], 0
    while (start := content.find(bytes.fromhex("50ed55ba"), start)) >= 0:
        size = sum(struct.unpack_from("<HQ", content, start + 6))
        fatbins.append(content[start : start + size])
        start += size
    return fatbins


def timed_pack(tool: Path, inputs: list[Path], pack: Path, *flags: str) -> tuple[float, float]:
    """Returns the wall time and the CPU time."""
    pack.unlink(missing_ok=True)
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    run(tool, "pack", *inputs, "-o", pack, *flags, timeout=None)
    end, after = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    return end - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def sample_row(fatbins: list[bytes], directory: Path) -> Row:
    sample = [directory / f"{number}.fatbin" for number in range(0, len(fatbins), SAMPLE_STEP)]
    for path in sample:
        path.write_bytes(fatbins[int(path.stem)])
    # The first release compares the offsets of parameters, which differ between SMs.
    flags = ["--compress=best", "--allow-different-params"]
    ours, theirs = (
        timed_pack(tool, sample, directory / "sample.dbpack", *flags)[1]
        for tool in (DEVBIN, first_release_tool())
    )
    what = f"libtorch_cuda.so, every {SAMPLE_STEP}th fatbin: `best` CPU time / devbin 0.1.0"
    return Row(what, ours, theirs, "s", 0.8)


def measure() -> list[Row]:
    path = library()
    threads = min(THREADS, len(os.sched_getaffinity(0)))
    expected = corpora.extracted_hashes(path)
    rows = []
    with TemporaryDirectory() as name:
        fatbins = own_fatbins(path, Path(name))
        for label, flags, target in [
            ("`fast` with side files", ["--side-files"], 0.9),
            ("`fast`", [], 0.8),
            ("`best`", ["--compress=best"], 0.64),
        ]:
            with TemporaryDirectory() as directory:
                pack = Path(directory, "torch.dbpack")
                wall, cpu = timed_pack(DEVBIN, [path], pack, f"-j{threads}", *flags)
                assert corpora.extracted_hashes(pack) == expected, "an image changed"
                size = sum(file.stat().st_size for file in Path(directory).iterdir())
            what = f"libtorch_cuda.so: {label} size / its fatbins"
            rows.append(Row(what, size, sum(map(len, fatbins)), "bytes", target))
        what = f"libtorch_cuda.so: `best` wall time with {threads} threads / CPU time"
        return [*rows, Row(what, wall, cpu, "s", 4 / 3 / threads), sample_row(fatbins, Path(name))]

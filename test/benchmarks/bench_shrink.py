"""`devbin shrink` on PyTorch's libtorch_cuda.so, which DEVBIN_BENCH_LIBTORCH may name."""

from pathlib import Path
from tempfile import TemporaryDirectory

from bench_torch import library
from harness import DEVBIN, run
from ratios import Row


def shrink(*flags: str) -> tuple[dict[str, int], float, float]:
    """Returns the size of each output, the seconds, and the peak resident MiB."""
    with TemporaryDirectory() as directory:
        command = [DEVBIN, "shrink", library(), "-o", directory, *flags]
        usage = run("/usr/bin/time", "-f", "%e %M", *command, timeout=None).stderr.split()
        sizes = {path.name: path.stat().st_size for path in Path(directory).iterdir()}
    return sizes, float(usage[-2]), int(usage[-1]) / 1024


def measure() -> list[Row]:
    original = library().stat().st_size
    kept, seconds, memory = shrink("--keep=sm_90")
    repacked = shrink("--repack", "--compress=best")[0]
    split = shrink("--repack", "--side-files")[0]
    needed = [size for name, size in split.items() if "sm_9x" in name or "dbside" not in name]
    sizes = [
        ("`--keep sm_90`", sum(kept.values()), 0.47),
        ("`--repack --compress best`, with its shim", sum(repacked.values()), 0.79),
        ("`--repack --side-files`, with its shim and the sm_9x file", sum(needed), 0.46),
    ]
    return [
        *(
            Row(f"libtorch_cuda.so after {what} / before", size, original, "bytes", target)
            for what, size, target in sizes
        ),
        Row("`--keep sm_90` on it: time / the limit", seconds, 10, "s", 1),
        Row("The same: peak memory, with mapped files / the limit", memory, 1024, "MiB", 1),
    ]

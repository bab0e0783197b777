"""Listing the images of a large library, beside `cuobjdump -lelf`."""

from formats.vendor_tools import cuda_library, cuobjdump
from harness import DEVBIN, devbin, run
from ratios import Row, median_seconds

HEAP_LIMIT_MIB = 256


def least_heap_mib(*arguments):
    """The least power of two that will do as the limit on all private, writable memory."""
    mib = 1
    while mib <= HEAP_LIMIT_MIB:
        script = '"$@" > /dev/null 2>&1; echo $?'
        limited = ["prlimit", f"--data={mib << 20}", DEVBIN, *arguments]
        if run("sh", "-c", script, "sh", *limited).stdout.strip() == "0":
            break
        mib *= 2
    return mib


def measure() -> list[Row]:
    rows = []
    for name in "libcudadevrt.a", "libcurand.so", "libcublas.so", "libcublasLt.so":
        library = cuda_library(name)
        ours, theirs = median_seconds(
            lambda library=library: devbin("inspect", "--list", library),
            lambda library=library: cuobjdump("-lelf", library),
            runs=3,
        )
        rows.append(Row(f"listing {name} / cuobjdump -lelf", ours * 1e3, theirs * 1e3, "ms", 1.0))
    heap = least_heap_mib("inspect", "--list", library)
    rows.append(Row(f"heap that lists {name} / the limit", heap, HEAP_LIMIT_MIB, "MiB", 1.0))
    return rows

"""From a pack to a usable kernel on a real NVIDIA GPU, against the driver alone."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
from harness import BUILD_DIR, run
from ratios import Row, Unavailable

LOAD_TIME = BUILD_DIR / "test" / "benchmarks" / "load_time"
KERNEL = "sort_f32_128_4"


def measure() -> list[Row]:
    probe = subprocess.run([LOAD_TIME], capture_output=True, text=True)
    if probe.returncode != 0:
        raise Unavailable(probe.stderr.strip())
    cubins = corpora.cub_cubins()
    own = [path for path in cubins if path.stem.endswith(probe.stdout.strip())]
    if not own:
        raise Unavailable(f"the corpus has no cubin for {probe.stdout.strip()}")

    with TemporaryDirectory() as name:
        best, plain, fatbin = (Path(name, file) for file in ["best", "plain", "fatbin"])
        corpora.pack_afresh(cubins, "best", best)
        corpora.pack_afresh(cubins, "none", plain)
        run(*corpora.fatbinary_command(cubins, fatbin))
        times = json.loads(run(LOAD_TIME, KERNEL, best, fatbin, plain, own[0]).stdout)

    # A GPU loads only its own image, so the slowest chain's further decompression time is added.
    worst = times["best"] + max(times["expand"].values()) - times["expand"][probe.stdout.strip()]
    compressed = "`best` pack to a usable kernel, worst chain / driver, `size` fatbin"
    uncompressed = "Uncompressed pack to a usable kernel / driver, bare cubin"
    return [
        Row(compressed, worst, times["fatbin"], "µs", 1.15),
        Row(uncompressed, times["plain"], times["cubin"], "µs", 1.15),
    ]

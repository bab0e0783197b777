"""The cost of a launch on a real NVIDIA GPU, against the driver alone."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import BUILD_DIR, SOURCE_DIR, devbin, run
from ratios import Row, Unavailable

KERNELS = SOURCE_DIR / "test" / "runtime" / "every_backend" / "kernels.c"


def measure() -> list[Row]:
    devices = json.loads(devbin("doctor", "--json", "--no-self-test").stdout)["devices"]
    if devices[0]["name"] != "cuda:0":
        raise Unavailable("needs an NVIDIA GPU")
    with TemporaryDirectory() as name:
        images, pack = Path(name, "images"), Path(name, "kernels.dbpack")
        devbin("build", KERNELS, "--targets", devices[0]["model"], "-o", images)
        devbin("pack", images, "-o", pack)
        output = run(BUILD_DIR / "test" / "benchmarks" / "launch_time", pack).stdout
    ours, raw = map(float, output.split())
    return [Row("A launch through a typed handle / `cuLaunchKernel`", ours, raw, "µs", 1.03)]

"""A Triton matmul of 64 x 64 from Python on a real NVIDIA GPU, against Triton's JIT."""

import json
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import devbin
from ratios import Row, Unavailable
from triton_kernels.example_library import install_example, run_example


def measure() -> list[Row]:
    devices = json.loads(devbin("doctor", "--json", "--no-self-test").stdout)["devices"]
    if devices[0]["name"] != "cuda:0":
        raise Unavailable("needs an NVIDIA GPU")
    with TemporaryDirectory() as name:
        site = Path(name)
        install_example(site)
        runs = [
            [
                *json.loads(run_example("time_shipped", site)),
                *json.loads(run_example("time_jit", site, TRITON_CACHE_DIR=site / f"cache{turn}")),
            ]
            for turn in range(3)
        ]
    first, steady, jit_first, jit_steady = map(statistics.median, zip(*runs, strict=True))
    return [
        Row("A launch from Python / Triton's JIT", steady * 1e6, jit_steady * 1e6, "µs", 0.4),
        Row(
            "The first call / the JIT's, with an empty cache",
            first * 1e3,
            jit_first * 1e3,
            "ms",
            0.01,
        ),
    ]

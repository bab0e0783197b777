"""What the shim of a repacked libtorch_cuda.so costs. It needs an installed PyTorch for CUDA."""

import json
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import devbin
from ratios import Row, Unavailable
from shrink.torch_copies import copy_torch, installed_torch, run_workload

RUNS = 9


def measure() -> list[Row]:
    if not installed_torch():
        raise Unavailable("needs PyTorch")
    devices = json.loads(devbin("doctor", "--json", "--no-self-test").stdout)["devices"]
    parts = ["operators", "launch"] if devices[0]["name"] == "cuda:0" else []
    with TemporaryDirectory() as name:
        sites = [copy_torch(Path(name, "repacked"), "--repack"), copy_torch(Path(name, "original"))]
        # The first round fills the caches.
        rounds = [[run_workload(site, *parts) for site in sites] for _ in range(RUNS + 1)][1:]

    def row(what: str, key: str, scale: float, unit: str, target: float) -> Row:
        ours, theirs = (
            scale * statistics.median(report[key] for report in side)
            for side in zip(*rounds, strict=True)
        )
        return Row(f"{what} after `--repack` / before", ours, theirs, unit, target)

    rows = [row("`import torch`", "import", 1, "s", 1.05)]
    if parts:
        rows.append(row("The same, and 16 first results", "after operators", 1, "s", 1.05))
        rows.append(row("A steady launch from PyTorch", "launch", 1e6, "µs", 1.03))
    return rows

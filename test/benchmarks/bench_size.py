"""Whole packs against the vendors' smallest containers of the same images."""

from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
from corpora import checked_pack_size
from harness import run
from ratios import Row, median_seconds


def nvidia_rows(name: str, cubins: list[Path], best_target: float, directory: Path) -> list[Row]:
    pack, fatbin = directory / "pack.dbpack", directory / "smallest.fatbin"
    fatbinary = corpora.fatbinary_command(cubins, fatbin)
    ours, theirs = median_seconds(
        lambda: corpora.pack_afresh(cubins, "fast", pack), lambda: run(*fatbinary), runs=3
    )
    fast = checked_pack_size(cubins, pack)
    corpora.pack_afresh(cubins, "best", pack)
    best = checked_pack_size(cubins, pack)
    smallest = fatbin.stat().st_size
    run(*corpora.concat_command(cubins, fatbin))
    joined = fatbin.stat().st_size
    return [
        Row(f"{name}: `best` size / `--concat` fatbin", best, joined, "bytes", best_target),
        Row(f"{name}: `fast` size / `size` fatbin", fast, smallest, "bytes", 1.0),
        Row(f"{name}: `fast` time / fatbinary", ours * 1e3, theirs * 1e3, "ms", 0.25),
    ]


def amd_row(directory: Path) -> Row:
    objects = corpora.amd_code_objects()
    pack, bundle = directory / "pack.dbpack", directory / "smallest.bundle"
    run(*corpora.bundler_command(objects, bundle))
    corpora.pack_afresh(objects, "best", pack)
    what = "24 C kernels, 7 AMD targets: `best` size / smallest bundle"
    return Row(what, checked_pack_size(objects, pack), bundle.stat().st_size, "bytes", 0.93)


def measure() -> list[Row]:
    first_set, second_set = corpora.curand_cubins(28, 36), corpora.curand_cubins(37, 45)
    with TemporaryDirectory() as name:
        directory = Path(name)
        return [
            *nvidia_rows("CUB, 7 SMs", corpora.cub_cubins(), 0.77, directory),
            *nvidia_rows("libcurand 28-36, 9 SMs", first_set, 0.72, directory),
            *nvidia_rows("libcurand 37-45, 9 SMs", second_set, 0.72, directory),
            amd_row(directory),
        ]

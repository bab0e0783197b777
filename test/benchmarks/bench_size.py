"""Whole packs against the vendors' smallest containers of the same images."""

from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
from harness import devbin, run
from ratios import Row, median_seconds


def checked_pack_size(images: list[Path], pack: Path) -> int:
    with TemporaryDirectory() as folder:
        devbin("extract", pack, "-o", folder)
        extracted = [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]
    assert sorted(extracted) == sorted(path.read_bytes() for path in images), "an image changed"
    return pack.stat().st_size


def nvidia_rows(name: str, cubins: list[Path], best_target: float, folder: Path) -> list[Row]:
    pack, fatbin = folder / "pack.dbpack", folder / "smallest.fatbin"
    fatbinary = corpora.fatbinary_command(cubins, fatbin)
    ours, theirs = median_seconds(
        lambda: corpora.pack_afresh(cubins, "fast", pack), lambda: run(*fatbinary), runs=3
    )
    fast = checked_pack_size(cubins, pack)
    corpora.pack_afresh(cubins, "best", pack)
    best = checked_pack_size(cubins, pack)
    smallest = fatbin.stat().st_size
    return [
        Row(f"{name}: `best` size / smallest fatbin", best, smallest, "bytes", best_target),
        Row(f"{name}: `fast` size / smallest fatbin", fast, smallest, "bytes", 1.0),
        Row(f"{name}: `fast` time / fatbinary", ours * 1e3, theirs * 1e3, "ms", 0.25),
    ]


def amd_row(folder: Path) -> Row:
    objects = corpora.amd_code_objects()
    pack, bundle = folder / "pack.dbpack", folder / "smallest.bundle"
    run(*corpora.bundler_command(objects, bundle))
    corpora.pack_afresh(objects, "best", pack)
    what = "24 C kernels, 7 AMD targets: `best` size / smallest bundle"
    return Row(what, checked_pack_size(objects, pack), bundle.stat().st_size, "bytes", 1.10)


def measure() -> list[Row]:
    first_set, second_set = corpora.curand_cubins(28, 36), corpora.curand_cubins(37, 45)
    with TemporaryDirectory() as name:
        folder = Path(name)
        return [
            *nvidia_rows("CUB, 7 SMs", corpora.cub_cubins(), 0.70, folder),
            *nvidia_rows("libcurand 28-36, 9 SMs", first_set, 0.35, folder),
            *nvidia_rows("libcurand 37-45, 9 SMs", second_set, 0.35, folder),
            amd_row(folder),
        ]

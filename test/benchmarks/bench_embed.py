"""Embedding a large pack against a bare .incbin of the same file."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import DEVBIN, devbin, run
from ptx_images import ptx_text
from ratios import Row, median_seconds

IMAGE_COUNT = 64
IMAGE_SIZE = 4 << 20


def make_pack(directory: Path) -> Path:
    inputs = []
    for number in range(IMAGE_COUNT):
        image = directory / f"{number}.ptx"
        image.write_text(ptx_text(comment=random.Random(number).randbytes(IMAGE_SIZE // 2).hex()))
        inputs.append(f"m{number}={image}")
    devbin("pack", *inputs, "--compress", "none", "-o", directory / "large.dbpack")
    return directory / "large.dbpack"


def measure() -> list[Row]:
    with TemporaryDirectory() as name:
        directory = Path(name)
        pack = make_pack(directory)
        embed = [DEVBIN, "embed", pack, "--name", "large", "-o", directory]
        (directory / "bare.s").write_text(f'.section .rodata\n.incbin "{pack}"\n')

        def remove_objects() -> None:
            for path in directory.glob("*.o"):
                path.unlink()

        ours, bare = median_seconds(
            lambda: run("cc", "-c", *run(*embed).stdout.splitlines(), cwd=directory),
            lambda: run("cc", "-c", "bare.s", cwd=directory),
            runs=15,
            before=remove_objects,
        )
        peak_kib = int(run("time", "-f", "%M", *embed).stderr)
    return [
        Row("Embedding 256 MiB, generating and compiling / bare `.incbin`", ours, bare, "s", 1.5),
        Row("The same: the tool's peak memory / its limit", peak_kib / 1024, 64, "MiB", 1.0),
    ]

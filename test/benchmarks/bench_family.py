"""A generated family of similar AMD kernels, each its own module."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
from harness import devbin, run
from ratios import Row, input_cache, median_seconds

PARAMETERS = {
    "ROWS": [2, 4, 6, 8],
    "COLUMNS": [2, 3, 4, 6, 8],
    "DEPTH": [4, 8, 16, 32],
    "ACTIVATION": range(5),
    "EPILOGUE": range(5),
}


def compile_member(values: tuple[int, ...]) -> Path:
    name = "gemm_" + "_".join(map(str, values))
    image = input_cache("family") / f"{name}.co"
    if not image.exists():
        definitions = [f"-D{key}={value}" for key, value in zip(PARAMETERS, values, strict=True)]
        with TemporaryDirectory(dir=image.parent) as directory:
            source = corpora.CORPUS / "tiled_gemm.c"
            built = devbin(
                "build", source, f"-DNAME={name}", *definitions, "--targets=gfx90a", "-o", directory
            )
            Path(built.stdout.strip()).rename(image)
    return image


def renamed_copies(images: list[Path], count: int, directory: Path) -> list[Path]:
    """Compiling 20,000 takes too long. Each copy has its own name, and one changed instruction."""
    directory.mkdir()
    end_of_program = bytes.fromhex("000081bf")
    for number, image in itertools.product(range(count), images):
        content = image.read_bytes().replace(b"gemm_", b"gem%d_" % number)
        content = content.replace(end_of_program, bytes([number]) + end_of_program[1:], 1)
        (directory / f"{number}_{image.name}").write_bytes(content)
    return sorted(directory.iterdir())


def pack_modules(images: list[Path], compression: str, pack: Path) -> None:
    arguments = pack.with_suffix(".txt")
    arguments.write_text("".join(f'"{image}"\n' for image in images))
    pack.unlink(missing_ok=True)
    devbin("pack", f"@{arguments}", "--compress", compression, "-o", pack)


def measure() -> list[Row]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        images = list(pool.map(compile_member, itertools.product(*PARAMETERS.values())))
    with TemporaryDirectory() as name:
        pack, frames = Path(name, "family.dbpack"), Path(name, "frames")
        frames.mkdir()
        run("zstd", "-19", "--no-check", "--output-dir-flat", frames, *images)
        separate = sum(frame.stat().st_size for frame in frames.iterdir())
        many = renamed_copies(images, 10, Path(name, "many"))
        times = median_seconds(
            lambda: pack_modules(many, "best", pack),
            lambda: pack_modules(images, "best", pack),
            runs=1,
        )
        size = corpora.checked_pack_size(images, pack)
    return [
        Row("2,000 similar kernels: `best` size / zstd -19 on each", size, separate, "bytes", 0.2),
        Row("Similar kernels: `best` time for 20,000 / 2,000", times[0], times[1], "s", 14),
    ]

"""How packing and start-up grow with the number of images."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import SOURCE_DIR, devbin, run
from ptx_images import write_ptx_modules
from ratios import Row, median_seconds
from runtime_programs import link_with_runtime

FIRST_LOOKUP = SOURCE_DIR / "test" / "pack" / "print_image.c"


def pack_and_embed(arguments: Path) -> list[str]:
    """The same processes, whatever the number of images. Returns the objects."""
    directory = arguments.parent
    (directory / "all.dbpack").unlink(missing_ok=True)
    devbin("pack", f"@{arguments}", "-o", directory / "all.dbpack")
    sources = devbin("embed", directory / "all.dbpack", "--name", "kernels", "-o", directory).stdout
    run("cc", "-c", *sources.splitlines(), cwd=directory)
    return [str(path) for path in directory.glob("*.o")]


def packing_row(directory: Path) -> Row:
    many = write_ptx_modules(directory / "many", modules=5000, targets=4)
    few = write_ptx_modules(directory / "few", modules=500, targets=4)
    times = median_seconds(lambda: pack_and_embed(many), lambda: pack_and_embed(few), runs=3)
    return Row("Packing and embedding 20,000 images / 2,000", times[0], times[1], "s", 12)


def start(program: Path) -> None:
    """Spawned directly: subprocess would add more time than the program takes."""
    discard = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    process = os.posix_spawn(program, [program, "m7", "sm_90"], os.environ, file_actions=discard)
    assert os.waitpid(process, 0)[1] == 0


def start_up_row(directory: Path) -> Row:
    def program(modules: int) -> Path:
        arguments = write_ptx_modules(directory / str(modules), modules=modules, targets=1)
        return link_with_runtime(arguments.parent / "app", FIRST_LOOKUP, *pack_and_embed(arguments))

    large, small = program(10_000), program(10)
    times = median_seconds(lambda: start(large), lambda: start(small), runs=501)
    what = "Start-up and first look-up, 10,000 modules / 10"
    return Row(what, times[0] * 1e6, times[1] * 1e6, "µs", 1.2)


def measure() -> list[Row]:
    with TemporaryDirectory() as name:
        return [start_up_row(Path(name)), packing_row(Path(name))]

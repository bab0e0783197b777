"""`dev example` and `dev demo`: the projects in examples/, built against an installed devbin."""

import shlex
from pathlib import Path

from .builds import build, build_dir, provide_gpu_compilers
from .shell import SOURCE_DIR, USAGE, DevError, capture, say, show, succeeds
from .testing import Tally

EXAMPLES_DIR = SOURCE_DIR / "examples"
# The one example that needs no GPU compiler, and so the demo's.
PREBUILT_EXAMPLE = "prebuilt_only"
DEMO_GPUS = {
    "sm_86": "GeForce RTX 3090",
    "sm_90": "H100",
    "sm_120": "GeForce RTX 5090",
    "gfx942": "Instinct MI300X",
    "gfx1100": "Radeon RX 7900 XTX",
}


def names() -> list[str]:
    """The examples that are programs. pip builds the others."""
    return sorted(program.parent.name for program in EXAMPLES_DIR.glob("*/main.c*"))


def install_devbin() -> Path:
    directory = build("package", "None", "-DBUILD_TESTING=OFF")
    prefix = build_dir("prefix")
    capture("cmake", "--install", directory, "--prefix", prefix)
    return prefix


def build_example(name: str, prefix: Path) -> Path:
    say(f"building examples/{name}")
    directory = build_dir("examples") / name
    show("cmake", "-S", EXAMPLES_DIR / name, "-B", directory, "-GNinja", f"-Ddevbin_ROOT={prefix}")
    show("cmake", "--build", directory)
    return directory


def run_examples(name: str | None) -> None:
    if name is not None and name not in names():
        raise DevError(f"unknown example '{name}'; the examples are: {', '.join(names())}", USAGE)
    if name != PREBUILT_EXAMPLE:
        provide_gpu_compilers()
    prefix = install_devbin()
    tally = Tally()
    for example in [name] if name else names():
        try:
            directory = build_example(example, prefix)
        except DevError as error:
            say(f"error: {error}")
            tally.failed += 1
            continue
        succeeds("ctest", "--test-dir", directory, "--verbose", "--output-junit", "report.xml")
        tally.add_report(directory / "report.xml")
    tally.conclude()


def run_demo() -> None:
    prefix = install_devbin()
    program = str((build_example(PREBUILT_EXAMPLE, prefix) / "app").relative_to(SOURCE_DIR))
    tool = prefix / "bin/devbin"

    print(f"\nThe images inside the program:\n$ devbin inspect {shlex.quote(program)}")
    show(tool, "inspect", program)

    print(f"\nWhat each GPU would load:\n$ devbin select {shlex.quote(program)} --device MODEL")
    for model, product in DEMO_GPUS.items():
        target = capture(tool, "select", program, "--device", model).strip()
        print(f"  {model:8} {product:20} {target}")

    print(f"\nOn this machine's best device:\n$ {shlex.quote(program)}")
    show(program)

"""Installs and runs examples/pytorch_library, for its tests and its benchmark."""

import importlib.util
import os
import sys
from pathlib import Path

from harness import SOURCE_DIR, package, run

EXAMPLE = SOURCE_DIR / "examples" / "pytorch_library"


def python_with_torch() -> Path:
    found = importlib.util.find_spec("torch")
    return Path(sys.executable) if found else package("pytorch") / "bin" / "python"


def install_example(site: Path) -> None:
    """Builds the wheel with PyTorch's own Triton, unless DEVBIN_TEST_WHEELS names a directory with
    it and devbin's wheel."""
    wheels = Path(os.environ.get("DEVBIN_TEST_WHEELS", site / "wheels"))
    if not wheels.exists():
        pip = [python_with_torch(), "-m", "pip", "wheel", "--no-deps", "-w", wheels]
        run(*pip, SOURCE_DIR)
        version = run(python_with_torch(), "-c", "import triton; print(triton.__version__)").stdout
        (site / "pins.txt").write_text(
            f"triton=={version}devbin @ {next(wheels.iterdir()).as_uri()}"
        )
        pins = dict.fromkeys(["PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"], site / "pins.txt")
        run(*pip, EXAMPLE, env=pins)
    for wheel in wheels.glob("*.whl"):
        run(sys.executable, "-m", "zipfile", "-e", wheel, site)


def run_example(step: str, site: Path, **variables: object) -> str:
    paths = [site] if "jit" not in step and step != "interpreted" else [EXAMPLE]
    environment = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONDONTWRITEBYTECODE": 1}
    program = Path(__file__).with_name("example_program.py")
    return run(python_with_torch(), program, step, site, env=environment | variables).stdout

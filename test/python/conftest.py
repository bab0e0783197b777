"""The build's Python package, and packs of kernels.c."""

import sys
from pathlib import Path

import pytest

from harness import devbin
from python_programs import PACKAGE_PATH

sys.path.insert(0, str(PACKAGE_PATH))
SOURCE = Path(__file__).parent / "kernels.c"


@pytest.fixture(scope="session")
def host_pack(tmp_path_factory):
    directory = tmp_path_factory.mktemp("host")
    devbin("build", SOURCE, "--targets", "host", "-o", directory / "ops")
    devbin("pack", directory / "ops", "-o", directory / "ops.dbpack")
    return directory / "ops.dbpack"


@pytest.fixture(scope="session")
def gpu_pack(tmp_path_factory):
    """Its images are in ops/, beside it."""
    directory = tmp_path_factory.mktemp("gpu")
    targets = "host exact:gfx1100 compute_75"
    devbin("build", SOURCE, "--targets", targets, "-o", directory / "ops")
    devbin("pack", directory / "ops", "-o", directory / "ops.dbpack")
    return directory / "ops.dbpack"

"""The build's Python package, and packs of kernels.c."""

import sys
from pathlib import Path

import pytest

from harness import devbin
from python_programs import PACKAGE_PATH

sys.path.insert(0, str(PACKAGE_PATH))
SOURCE = Path(__file__).parent / "kernels.c"


def build_pack(directory, targets):
    """Its images are in ops/, beside it."""
    devbin("build", SOURCE, "--targets", targets, "-o", directory / "ops")
    devbin("pack", directory / "ops", "-o", directory / "ops.dbpack")
    return directory / "ops.dbpack"


@pytest.fixture(scope="session")
def host_pack(tmp_path_factory):
    return build_pack(tmp_path_factory.mktemp("host"), "host")


@pytest.fixture(scope="session")
def cuda_pack(tmp_path_factory):
    """It needs no clang, which a machine with an NVIDIA GPU may lack."""
    return build_pack(tmp_path_factory.mktemp("cuda"), "host compute_75")


@pytest.fixture(scope="session")
def gpu_pack(tmp_path_factory):
    return build_pack(tmp_path_factory.mktemp("gpu"), "host exact:gfx1100 compute_75")

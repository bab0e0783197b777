"""PyTorch, JAX and CuPy, from this Python if it has them, else from their package sets."""

import importlib.util
import sys

import pytest

from harness import package
from python_programs import run_program

pytestmark = pytest.mark.opt_in
on_gpu = pytest.mark.device("cuda")
# What each package set provides.
MODULES = {
    "pytorch": ["torch"],
    "jax": ["jax"],
    "jax-cuda": ["jax", "jax_plugins"],
    "cupy": ["cupy"],
}


@pytest.mark.parametrize(
    ("program", "package_set", "device"),
    [
        ("with_torch.py", "pytorch", "cpu"),
        ("with_jax.py", "jax", "cpu"),
        pytest.param("with_torch.py", "pytorch", "cuda", marks=on_gpu),
        pytest.param("with_jax.py", "jax-cuda", "cuda", marks=on_gpu),
        pytest.param("with_cupy.py", "cupy", "cuda", marks=on_gpu),
    ],
)
def test_framework(cuda_pack, program, package_set, device):
    # A machine with a GPU may have no network.
    is_here = all(map(importlib.util.find_spec, MODULES[package_set]))
    python = sys.executable if is_here else package(package_set) / "bin/python"
    run_program(program, cuda_pack, device, python=python)

"""PyTorch, JAX and CuPy, each in an environment of its own."""

import pytest

from harness import package
from python_programs import run_program

pytestmark = pytest.mark.opt_in
on_gpu = pytest.mark.device("cuda")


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
def test_framework(gpu_pack, program, package_set, device):
    run_program(program, gpu_pack, device, python=package(package_set) / "bin/python")

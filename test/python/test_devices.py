"""Launches on simulated AMD devices and on the stand-in CUDA driver."""

import pytest

from harness import BUILD_DIR
from python_programs import run_program
from simulated_amd import simulator


@pytest.mark.parametrize("device", ["hsa:1", "hip:1"])
def test_numpy_data_reaches_an_amd_device_and_comes_back(gpu_pack, tmp_path, device):
    env = simulator.environment(tmp_path, ["gfx1100"] * 2, [gpu_pack.parent / "ops"])
    assert run_program("round_trip.py", gpu_pack, device, env=env).stderr == ""


def test_arrays_choose_the_device_and_the_stream(gpu_pack):
    env = {"LD_LIBRARY_PATH": BUILD_DIR / "test/runtime/fake_cuda"}
    run_program("fake_frameworks.py", gpu_pack, env=env)

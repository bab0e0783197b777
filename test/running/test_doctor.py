"""devbin doctor, and the `native` selector."""

import json

import pytest

from harness import BUILD_DIR, DEVBIN, devbin
from simulated_amd import simulator

FAKE_CUDA = {"LD_LIBRARY_PATH": BUILD_DIR / "test" / "runtime" / "fake_cuda"}


def self_tests(**options):
    report = json.loads(devbin("doctor", "--json", **options).stdout)
    return {device["name"]: device["self_test"] for device in report["devices"]}


def test_it_reports_toolchains_drivers_and_the_hosts_self_test():
    output = devbin("doctor").stdout
    assert "gfx11-generic" in output
    assert "host: CPU (host)\n    self-test passed: host\n" in output


def test_a_device_that_computes_nothing_fails_the_self_test():
    result = devbin("doctor", env=FAKE_CUDA, status=1)
    assert "cuda:1: Fake GPU (sm_86, cuda-13.0)\n    self-test failed: byte 1" in result.stdout
    assert "the self-test failed on cuda:0, cuda:1" in result.stderr


def test_simulated_amd_devices_pass_or_are_told_what_they_lack(tmp_path):
    env = simulator.environment(tmp_path, devices=["gfx90a", "gfx1100"], kernels=[DEVBIN])
    found = self_tests(env=env)
    for backend in ("hip", "hsa"):
        assert found[f"{backend}:0"] == {"result": "passed", "detail": "gfx90a"}
        assert found[f"{backend}:1"]["result"] == "not run"
        assert "exact:gfx1100" in found[f"{backend}:1"]["detail"]
    assert devbin("targets", "native", env=env).stdout.split()[-2:] == ["gfx90a", "gfx1100"]


def test_a_driver_that_fails_is_not_reported_as_missing():
    broken = {**FAKE_CUDA, "FAKE_CUDA_INIT": 803, "ROCR_VISIBLE_DEVICES": ""}
    result = devbin("doctor", env=broken, status=3)
    assert "self-test passed: host" in result.stdout and "cuInit" in result.stderr
    assert "cuInit" in devbin("targets", "native", env=broken, status=3).stderr


def test_native_is_each_gpu_once_and_an_error_with_none():
    assert devbin("targets", "native", env=FAKE_CUDA).stdout.split()[:2] == ["sm_90", "sm_86"]
    hidden = {**FAKE_CUDA, "FAKE_CUDA_INIT": 100, "ROCR_VISIBLE_DEVICES": ""}
    assert "found no GPU" in devbin("targets", "native", env=hidden, status=3).stderr


@pytest.mark.device("cuda")
def test_a_real_nvidia_gpu_passes():
    assert self_tests()["cuda:0"]["result"] == "passed"

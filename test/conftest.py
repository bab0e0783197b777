"""The switches of a test run, and the rules for tests that need real GPUs."""

import fcntl
import functools
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import BUILD_DIR, DEVBIN, devbin, run

DEVICE_TEST_SKIPPED = 77


def pytest_addoption(parser):
    parser.addoption("--opt-in", action="store_true", help="also run the slow tests")
    parser.addoption("--devices", type=int, help="skip tests that need more GPUs than this")
    parser.addoption("--target", help="build and run the GPU tests for this target")


@functools.cache
def real_devices():
    return json.loads(devbin("doctor", "--json", "--no-self-test").stdout)["devices"]


def skip_without_devices(config, backend, count=1):
    limit = config.getoption("--devices")
    if limit is not None and count > limit:
        pytest.skip(f"needs {count} {backend} device(s); the run is limited to {limit}")
    found = sum(device["name"].startswith(f"{backend}:") for device in real_devices())
    if found < count:
        pytest.skip(f"needs {count} {backend} device(s); found {found}")
    if target := config.getoption("--target"):
        launcher = [DEVBIN, "run-device-test", "--targets", target, "--devices", str(count)]
        result = subprocess.run([*launcher, "--", "true"], capture_output=True, text=True)
        if result.returncode == DEVICE_TEST_SKIPPED:
            pytest.skip(result.stderr.strip())
        assert result.returncode == 0, result.stderr


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Skips before any fixture is built."""
    if item.get_closest_marker("opt_in") and not item.config.getoption("--opt-in"):
        pytest.skip("opt-in: run with --opt-in")
    for marker in item.iter_markers("device"):
        skip_without_devices(item.config, *marker.args, **marker.kwargs)


@pytest.fixture(autouse=True)
def _one_gpu_test_at_a_time(request, monkeypatch):
    if not request.node.get_closest_marker("device"):
        yield
        return
    if target := request.config.getoption("--target"):
        monkeypatch.setenv("DEVBIN_TARGET", target)
    with open(BUILD_DIR / "devices.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The installed package, moved after installing to a path that holds a space."""
    if ready := os.environ.get("DEVBIN_TEST_PREFIX"):  # For a build carried to another machine.
        return Path(ready).resolve()
    directory = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD_DIR, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "devbin prefix")

"""Shrunk copies of other projects' libraries give the originals' results on a real GPU."""

import functools
import os
import sys
from pathlib import Path

import pytest

from conftest import real_devices
from formats.samples import tool
from formats.vendor_tools import cuda_library
from harness import devbin, run
from shrink.torch_copies import copy_torch, installed_torch, run_workload

pytestmark = pytest.mark.device("cuda")
needs_torch = pytest.mark.skipif(not installed_torch(), reason="needs PyTorch")
WAYS = pytest.mark.parametrize("way", ["keep", "repack"])


def flags_of(way):
    keep = f"--keep={real_devices()[0]['model']}"
    return [keep] if way == "keep" else ["--repack", "--side-files"]


@functools.cache
def original_results():
    return run_workload(None, "operators", "training")


@needs_torch
@WAYS
def test_pytorch(tmp_path, way):
    shrunk = run_workload(copy_torch(tmp_path, *flags_of(way)), "operators", "training")
    assert str(tmp_path / "torch/lib/libtorch_cuda.so") in shrunk["libraries"]
    assert shrunk["operators"] == original_results()["operators"]
    assert shrunk["training"] == original_results()["training"]


@needs_torch
@WAYS
def test_torchvision_from_its_wheel(tmp_path, way):
    pip = [sys.executable, "-m", "pip"]
    if not (wheel := os.environ.get("DEVBIN_TEST_TORCHVISION_WHEEL")):
        run(*pip, "download", "--no-deps", "torchvision==0.26.0", "-d", tmp_path)
        wheel = next(tmp_path.glob("*.whl"))
    devbin("shrink", wheel, "-o", tmp_path / "dist", *flags_of(way))
    results = []
    for name, wheels in ("original", [wheel]), ("shrunk", (tmp_path / "dist").iterdir()):
        for each in wheels:
            run(sys.executable, "-m", "zipfile", "-e", each, tmp_path / name)
        results.append(run_workload(tmp_path / name, "vision")["vision"])
    assert results[0] == results[1]


def test_curand_and_cublas(tmp_path):
    libraries = [cuda_library(name) for name in ("libcurand.so.10", "libcublas.so.13")]
    for library in libraries:
        devbin("shrink", library, "-o", tmp_path / library.name, *flags_of("keep"))
    source, program = Path(__file__).with_name("math_libraries.cu"), tmp_path / "app"
    run(tool("cuda", "nvcc"), source, *(f"-Xlinker={each}" for each in libraries), "-o", program)
    original = {"LD_LIBRARY_PATH": f"{libraries[0].parent}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    shrunk = {"LD_LIBRARY_PATH": f"{tmp_path}:{original['LD_LIBRARY_PATH']}"}
    assert run("ldd", program, env=shrunk).stdout.count(str(tmp_path)) == 2
    assert run(program, env=shrunk).stdout == run(program, env=original).stdout != ""

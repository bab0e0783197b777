"""Ordinary CUDA kernels build unchanged for every vendor, and give the same results on `host`."""

import functools
import json

import numpy as np
import pytest

from cuda_corpus.cases import CASES, FILES
from cuda_corpus.launching import (
    GPU_TARGETS,
    KERNELS,
    RECORDED,
    build,
    check,
    initial_values,
    launch,
)
from harness import devbin, package

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@pytest.fixture(scope="module")
def pack_of(tmp_path_factory):
    """Builds a file once for each list of flags."""

    @functools.cache
    def built(file, *flags):
        return build(file, tmp_path_factory.mktemp(file), *flags)

    return built


@pytest.fixture(scope="module")
def every_target():
    toolchains = ["--cuda-root", package("cuda"), "--device-libs-dir", package("rocm-device-libs")]
    return ["--targets", "sm_80,gfx90a,gfx1100,host", *toolchains]


@pytest.fixture(scope="module")
def recorded():
    with np.load(RECORDED) as arrays:
        return dict(arrays)


def test_every_file_has_cases():
    assert sorted(path.stem for path in KERNELS.glob("*.cu")) == FILES


@pytest.mark.parametrize("file", FILES)
def test_a_file_builds_unchanged_for_every_target(pack_of, every_target, file):
    images = json.loads(devbin("inspect", pack_of(file, *every_target), "--json").stdout)["images"]
    kernels = {image["target"]: len(image["kernels"]) for image in images}
    count = sum(case.file == file for case in CASES)
    assert kernels == dict.fromkeys(["sm_80", "gfx90a", "gfx11-generic", "host"], count)


@each_case
def test_host_equals_numpy(pack_of, every_target, case):
    check(case, launch(case, pack_of(case.file, *every_target), "host"))


@each_case
def test_host_with_64_lanes_equals_numpy(pack_of, case):
    check(case, launch(case, pack_of(case.file, "--targets", "host", "--host-lanes", "64"), "host"))


@each_case
def test_host_equals_the_recorded_gpu(recorded, pack_of, every_target, case):
    check(case, launch(case, pack_of(case.file, *every_target), "host"), recorded)


@each_case
def test_the_checker_finds_nothing(pack_of, tmp_path, case):
    words = ["-e", case.kernel, "--shared", case.shared_bytes]
    words += ["--grid", ",".join(map(str, case.grid)), "--block", ",".join(map(str, case.block))]
    for index, value in enumerate(initial_values(case.arguments())):
        np.save(tmp_path / f"{index}.npy", value)
        words += ["--arg", tmp_path / f"{index}.npy"]
    pack = pack_of(case.file, "--targets", "host", "--checked")
    devbin("run", pack, "--device", "host", "--check", *words)


@pytest.mark.device("cuda")
@each_case
def test_a_real_gpu_equals_numpy_and_the_recording(recorded, pack_of, case):
    outputs = launch(case, pack_of(case.file, "--targets", GPU_TARGETS), "cuda:0")
    check(case, outputs)
    check(case, outputs, recorded)

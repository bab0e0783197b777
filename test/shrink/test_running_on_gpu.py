"""Shrunk CUDA libraries on a real GPU of sm_80 or later."""

import json

import pytest

from harness import devbin, run
from shrink.built_libraries import (
    CUDA_FLAVORS,
    CUDA_RESULTS,
    NO_KERNEL_IMAGE,
    SOURCES,
    cuda_library_directory,
    installed,
    run_steps,
)

pytestmark = pytest.mark.device("cuda")


def on_gpu(*steps, **env):
    return run_steps(*steps, env={"LD_LIBRARY_PATH": cuda_library_directory(), **env})


@pytest.fixture(scope="module")
def gpu():
    devices = json.loads(devbin("doctor", "--json", "--no-self-test").stdout)["devices"]
    return next(device["model"] for device in devices if device["name"] == "cuda:0")


@pytest.fixture
def repacked(libraries):
    return libraries.repacked(libraries.cuda())


@pytest.fixture
def split(libraries, copy_of):
    return copy_of(libraries.repacked(libraries.cuda(), "--side-files"))


@pytest.mark.parametrize("flavor", CUDA_FLAVORS)
def test_any_call_may_be_the_first(libraries, flavor):
    library = libraries.repacked(libraries.cuda(flavor))
    # Reloading is much faster than starting the driver in a new process.
    steps = [step for call in CUDA_RESULTS for step in (library, call, "close")]
    outcome = on_gpu(f"open={cuda_library_directory() / 'libcudart.so'}", *steps)
    assert dict(zip(CUDA_RESULTS, outcome.results, strict=True)) == CUDA_RESULTS
    assert outcome.errors == []


@pytest.mark.parametrize("flavor", CUDA_FLAVORS)
def test_results_are_the_same_as_before(libraries, gpu, flavor):
    original = libraries.cuda(flavor)
    calls = ["second_unit", "second_template", "first_template", *CUDA_RESULTS]
    before = on_gpu(original, *calls).results
    assert min(before) > 0
    assert on_gpu(libraries.kept(original, gpu), *calls).results == before
    split = libraries.repacked(original, "--side-files")
    for env in ({}, {"DEVBIN_SHIM_EAGER": 1}, {"CUDA_MODULE_LOADING": "EAGER"}):
        assert on_gpu(split, *calls, **env).results == before, env


@pytest.mark.parametrize("call", ["capture", "managed", "attributes", "keeps_last_error"])
def test_a_first_use_in_a_new_process(repacked, call):
    assert on_gpu(repacked, call).results == [CUDA_RESULTS[call]]


def test_threads(repacked):
    assert on_gpu(repacked, "threads=launch", "threads=second_unit").results == [10] * 8 + [9] * 8


@pytest.mark.parametrize("eager", [0, 1])
def test_a_child_that_is_forked_after_loading_can_use_the_gpu(repacked, eager):
    assert on_gpu(repacked, "fork", "chevrons", DEVBIN_SHIM_EAGER=eager).results == [7, 7]


def test_two_libraries(libraries, repacked):
    other = libraries.repacked(libraries.cuda("separable"))
    steps = [repacked, "write_constant", other, "chevrons", "use=0", "close", "use=1", "managed"]
    assert on_gpu(*steps).results == [21, 7, 42]


def test_ptx_runs_if_the_cubins_are_not_installed(split):
    for path in split.parent.glob("*.sm_*.dbside"):
        path.unlink()
    outcome = on_gpu(split, "chevrons", "managed")
    assert (outcome.results, outcome.errors) == ([7, 42], [])


def test_the_jit_compiler_can_be_forced(repacked):
    assert on_gpu(repacked, "chevrons", CUDA_FORCE_PTX_JIT=1).results == [7]


@pytest.mark.parametrize("eager", [0, 1])
def test_missing_side_files_fail_only_their_own_library(repacked, split, eager):
    for path in split.parent.glob("*.dbside"):
        path.unlink()
    steps = [split, "chevrons", "launch", repacked, "chevrons"]
    outcome = on_gpu(*steps, DEVBIN_SHIM_EAGER=eager)
    assert outcome.results == [NO_KERNEL_IMAGE, NO_KERNEL_IMAGE, 7]
    (line,) = outcome.errors
    assert ".dbside' is missing" in line


def test_a_unit_with_no_image_fails_alone(libraries, gpu, repacked):
    calls = ["chevrons", "old_gpus_only", "second_unit"]
    for library in (libraries.cuda(), libraries.kept(libraries.cuda(), gpu), repacked):
        assert on_gpu(library, *calls).results == [7, NO_KERNEL_IMAGE, 9], library


@pytest.mark.parametrize(
    "codes",
    [
        "sm_90 sm_90a",
        "sm_90a sm_90",
        "sm_90 compute_90a",
        "compute_90 compute_90a",
        "compute_90a compute_90",
        "sm_80 compute_80 compute_86 compute_100",
    ],
)
def test_the_driver_chooses_the_same_image_as_before(libraries, gpu, tmp_path, codes):
    flags = [f"-gencode=arch={code.replace('sm', 'compute')},code={code}" for code in codes.split()]
    flags += ["-shared", "-Xcompiler=-fPIC,-fvisibility=hidden", "-cudart=shared"]
    original, nvcc = tmp_path / "libwhich.so", installed("cuda") / "bin" / "nvcc"
    run(nvcc, *flags, f"-L{cuda_library_directory()}", SOURCES / "which_image.cu", "-o", original)
    copies = original, libraries.kept(original, gpu), libraries.repacked(original)
    before, *after = on_gpu(*(step for copy in copies for step in (copy, "architecture"))).results
    assert after == [before, before]

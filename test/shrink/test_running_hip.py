"""Shrunk HIP libraries on AMD's real runtime, over the simulated driver."""

import pytest

from harness import devbin
from shrink.built_libraries import SOURCES, run_steps, side_file, system_hip
from simulated_amd import simulator

CALLS = ["chevrons", "launch", "read_variable", "second_unit"]


@pytest.fixture(scope="module")
def host_images(tmp_path_factory):
    directory = tmp_path_factory.mktemp("host_images")
    devbin("build", SOURCES / "simulated_kernels.c", "--targets", "host", "-o", directory)
    return directory


@pytest.fixture
def on_gpus(host_images, tmp_path):
    def run_on(gpus, *steps, runtime=None, **env):
        machine = simulator.environment(tmp_path, gpus.split(), [host_images], runtime)
        return run_steps(*steps, env=machine | env)

    return run_on


@pytest.fixture
def split(libraries, copy_of):
    return copy_of(libraries.repacked(libraries.hip(), "--side-files"))


@pytest.fixture
def no_image(libraries, on_gpus):
    """HIP's own errors for a GPU that a library was not built for."""
    errors = on_gpus("gfx908", libraries.hip(), *CALLS).results
    assert max(errors) < 0
    return errors


@pytest.mark.parametrize("flavor", ["plain", "compressed"])
def test_each_of_mixed_gpus_gets_its_own_image(libraries, on_gpus, flavor):
    original = libraries.hip(flavor)
    for library in (
        libraries.kept(original, "gfx1100 gfx90a"),
        libraries.repacked(original),
        libraries.repacked(original, "--side-files"),
    ):
        outcome = on_gpus("gfx1100 gfx90a", library, *CALLS, "device=1", *CALLS)
        assert (outcome.results, outcome.errors) == ([6, 9, 1100, 9, 6, 9, 910, 9], [])


@pytest.mark.parametrize("eager", [0, 1])
def test_code_is_read_at_first_use_unless_the_shim_is_eager(on_gpus, split, no_image, eager):
    steps = [split, "launch", f"remove={side_file(split, 'gfx90a')}", "launch", "second_unit"]
    outcome = on_gpus("gfx90a", *steps, DEVBIN_SHIM_EAGER=eager)
    assert outcome.results == [9, 9, 9 if eager else no_image[-1]]


@pytest.mark.parametrize("eager", [0, 1])
def test_a_gpu_that_was_not_kept_does_not_affect_a_later_one(libraries, on_gpus, eager):
    original = libraries.hip()
    for library in (
        libraries.kept(original, "gfx1100"),
        libraries.repacked(original, "--keep=gfx1100"),
    ):
        outcome = on_gpus("gfx1030 gfx1100", library, "device=1", *CALLS, DEVBIN_SHIM_EAGER=eager)
        assert outcome.results == [6, 9, 1100, 9]


def test_a_variable_may_be_used_first(on_gpus, split):
    assert on_gpus("gfx90a", split, "read_variable").results == [910]


def test_the_host_can_use_a_managed_variable_with_no_call(libraries, on_gpus):
    library = libraries.repacked(libraries.hip("managed"))
    assert on_gpus("gfx90a", library, "managed", "second_unit").results == [42, 9]


@pytest.mark.parametrize("eager", [0, 1])
def test_a_child_that_is_forked_after_loading_can_use_the_gpu(on_gpus, split, eager):
    assert on_gpus("gfx90a", split, "fork", "launch", DEVBIN_SHIM_EAGER=eager).results == [9, 9]


def test_threads_and_reloading(libraries, on_gpus, split):
    other = libraries.repacked(libraries.hip("compressed"))
    steps = [
        other,
        "launch",
        split,
        "threads=launch",
        "hip_callback",
        "close",
        split,
        "chevrons",
        "use=0",
        "launch",
    ]
    assert on_gpus("gfx1100", *steps).results == [9] * 9 + [6, 9]


@pytest.mark.parametrize("eager", [0, 1])
def test_a_needed_side_file_is_named_once(libraries, on_gpus, split, no_image, eager):
    needed = side_file(split, "gfx11")
    needed.unlink()
    steps = [split, *CALLS, libraries.repacked(libraries.hip("compressed")), "launch"]
    steps += ["hip_callback", "use=0", "close"]
    outcome = on_gpus("gfx1100", *steps, DEVBIN_SHIM_EAGER=eager)
    assert outcome.results == [*no_image, 9]
    (line,) = outcome.errors
    assert f"{needed.name}' is missing" in line


@pytest.mark.parametrize("eager", [0, 1])
def test_a_missing_side_file_fails_only_the_gpu_that_needs_it(on_gpus, split, no_image, eager):
    side_file(split, "gfx11").unlink()
    steps = [split, *CALLS, "device=1", *CALLS]
    outcome = on_gpus("gfx1100 gfx90a", *steps, DEVBIN_SHIM_EAGER=eager)
    assert outcome.results == [*no_image, 6, 9, 910, 9]


@pytest.mark.parametrize("eager", [0, 1])
def test_hip_5_does_not_abort_for_a_missing_side_file(libraries, copy_of, on_gpus, eager):
    split = copy_of(libraries.repacked(libraries.hip("hip5"), "--side-files"))
    side_file(split, "gfx10-3").unlink()
    steps = [split, "launch", "read_variable", "device=1", "launch", "read_variable"]
    outcome = on_gpus(
        "gfx1030 gfx90a", *steps, runtime=system_hip().parent, DEVBIN_SHIM_EAGER=eager
    )
    assert max(outcome.results[:2]) < 0 and outcome.results[2:] == [9, 910]
    assert len(outcome.errors) == 1

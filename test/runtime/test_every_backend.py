"""One program, unchanged, on each backend."""

import os
import re
from pathlib import Path

import pytest

from harness import devbin, run
from simulated_amd import simulator

PROJECT = Path(__file__).parent / "every_backend"


@pytest.fixture(scope="module")
def build(prefix, tmp_path_factory):
    """Builds the program with these targets embedded.

    DEVBIN_TEST_IMAGES may name images of kernels.c, so that a machine with nvcc alone runs clang's.
    """
    directory = tmp_path_factory.mktemp("every_backend")

    def with_targets(targets):
        settings = [f"-Ddevbin_ROOT={prefix}", f"-DDEVBIN_TARGETS={targets}"]
        if images := os.environ.get("DEVBIN_TEST_IMAGES"):
            devbin("verify", images)  # Or the build would silently compile stale ones again.
            settings.append(f"-DIMAGES={images}")
        run("cmake", "-S", PROJECT, "-B", directory, "-GNinja", *settings)
        run("cmake", "--build", directory)
        return directory / "every_backend"

    return with_targets


def check(program, device, target, **environment):
    result = run(program, env={"TEST_DEVICE": device, "TEST_TARGET": target, **environment})
    (count,) = re.findall(r"Running ([1-9]\d*) tests", result.stdout)
    assert f"[  PASSED  ] {count} tests." in result.stdout
    print(result.stdout)


def test_on_the_host_and_on_simulated_amd_devices(build, tmp_path):
    program = build("host exact:gfx1100 gfx90a")
    check(program, "host", "host")
    simulated = simulator.environment(tmp_path, devices=["gfx1100", "gfx90a"], kernels=[program])
    for backend in ("hsa", "hip"):
        check(program, f"{backend}:0", "gfx1100", **simulated)
        check(program, f"{backend}:1", "gfx90a", **simulated)


@pytest.mark.device("cuda")
@pytest.mark.parametrize("form", ["sm_{}", "sm_{}a", "compute_75"])
def test_on_an_nvidia_gpu(build, cuda_sm, form):
    if form.endswith("a") and cuda_sm < 90:
        pytest.skip(f"sm_{cuda_sm} has no 'a' form")
    target = form.format(cuda_sm)
    check(build(target), "cuda:0", target)


@pytest.mark.device("cuda")
def test_a_pack_for_other_gpus_gives_the_no_match_message(build, cuda_sm):
    other = "sm_80" if cuda_sm // 10 != 8 else "sm_90"
    program = build(f"{other} sm_75")
    output = run(program, "--gtest_filter=*.Saxpy", env={"TEST_DEVICE": "cuda:0"}, status=1).stdout
    assert f"module 'kernels' has no image for sm_{cuda_sm}; add sm_{cuda_sm} to its" in output
    for target in (other, "sm_75"):
        assert f"runs on {target} and later" in output

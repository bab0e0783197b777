"""Each example, copied out of the checkout: with no GPU, on simulated ones, and on real ones."""

import functools
import shutil

import pytest

from adoption.consumers import NO_GPU, cmake_build
from ctest_results import ctest, verdicts
from devbin_dev.examples import EXAMPLES_DIR, names
from harness import SOURCE_DIR, devbin, run
from simulated_amd import simulator

WITH_NO_GPU = {
    "driver_api": {"nvidia": "skipped"},
    "multi_device": {"one_device": "skipped", "two_devices": "skipped"},
    "portable_kernel": {"best_device": "passed", "nvidia": "skipped", "amdgpu": "skipped"},
    "prebuilt_only": {"best_device": "passed"},
    "tuned_with_fallback": {"best_device": "passed", "sm_90a": "skipped", "gfx942": "skipped"},
}


@pytest.fixture(scope="module")
def built(tmp_path_factory, prefix):
    @functools.cache
    def build(name, *options):
        directory = tmp_path_factory.mktemp(name)
        source = shutil.copytree(EXAMPLES_DIR / name, directory / "my copy")
        return cmake_build(source, directory / "my build", f"-Ddevbin_ROOT={prefix}", *options)

    return build


def simulated(directory, devices, kernels):
    # HIP obeys CUDA's variable where its own is unset.
    shown = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "0,1,2"}
    return simulator.environment(directory, devices, [kernels]) | shown


@pytest.mark.parametrize("name", names())
def test_with_no_gpu_it_passes_on_the_cpu_or_is_skipped(built, name):
    assert verdicts(ctest(built(name), env=NO_GPU)) == WITH_NO_GPU[name]


def test_the_portable_kernel_runs_on_a_simulated_amd_gpu(built, tmp_path):
    build = built("portable_kernel")
    outcomes = ctest(build, "-R", "amdgpu", env=simulated(tmp_path, ["gfx90a"], build / "app"))
    assert "from the gfx90a image: 1 + ... + 1000 = 500500" in outcomes["amdgpu"].output


def test_work_is_split_over_simulated_gpus_of_two_models(built, tmp_path):
    devbin(
        "build", EXAMPLES_DIR / "multi_device/saxpy.c", "--targets=host", "-o", tmp_path / "host"
    )
    env = simulated(tmp_path, ["gfx1100", "gfx1030", "gfx90a"], tmp_path / "host")
    outcome = ctest(built("multi_device"), "-R", "two", env=env)["two_devices"]
    assert outcome.output.splitlines() == [
        "hip:0 takes 1500 elements, with the gfx1100 image",
        "hip:1 takes 1501 elements, with the gfx90a image",
        "3001 of 3001 right",
    ]


def test_tuned_images_are_chosen_where_they_fit_and_hold_matrix_instructions(built, tmp_path):
    app = built("tuned_with_fallback") / "app"
    chosen = {"sm_90": "sm_90a", "sm_89": "sm_80", "sm_100": "compute_75", "gfx942": "gfx942"}
    assert {gpu: devbin("select", app, "--device", gpu).stdout.strip() for gpu in chosen} == chosen
    devbin("extract", app, "-o", tmp_path)
    for target, tuned in (("gfx942", True), ("gfx90a", False)):
        code = run("llvm-objdump-22", "-d", next(tmp_path.rglob(f"*{target}.so"))).stdout
        assert ("v_mfma_i32_16x16x32_i8" in code) == tuned


def test_the_prebuilt_example_uses_no_gpu_compiler(prefix, tmp_path):
    nowhere = [f"-DDEVBIN_{tool}={tmp_path}" for tool in ("LLVM_TOOLS_DIR", "CUDA_ROOT")]
    cmake_build(EXAMPLES_DIR / "prebuilt_only", tmp_path, f"-Ddevbin_ROOT={prefix}", *nowhere)
    assert "1000 of 1000 right" in run(tmp_path / "app").stdout


@pytest.mark.parametrize("name", ["multi_device", "portable_kernel", "tuned_with_fallback"])
def test_it_builds_with_nvcc_and_no_clang(built, name):
    app = built(name, "-DDEVBIN_TOOLS=clang=none") / "app"
    assert devbin("select", app, "--device", "sm_90").stdout.startswith("sm_90")
    devbin("select", app, "--device", "gfx90a", status=1)


def test_an_unknown_example_lists_the_known_ones():
    error = run(SOURCE_DIR / "build_tools/dev", "example", "nope", status=2).stderr
    assert f"unknown example 'nope'; the examples are: {', '.join(WITH_NO_GPU)}" in error


@pytest.mark.opt_in
def test_the_demo_passes_and_leaves_the_tree_as_it_was():
    status = ["git", "-C", SOURCE_DIR, "status", "--porcelain"]
    before = run(*status).stdout
    output = run(SOURCE_DIR / "build_tools/dev", "demo").stdout
    assert "Radeon RX 7900 XTX   gfx11-generic" in output
    assert output.endswith("1000 of 1000 right\n")
    assert run(*status).stdout == before


@pytest.mark.device("cuda")
@pytest.mark.parametrize(
    ("name", "targets", "test"),
    [
        ("driver_api", "native", "nvidia"),
        ("multi_device", "native", "one_device"),
        ("portable_kernel", "native", "nvidia"),
        ("prebuilt_only", "native", "best_device"),
        ("tuned_with_fallback", "compute_75", "best_device"),
        ("tuned_with_fallback", "sm_90a", "sm_90a"),
    ],
)
def test_it_passes_on_a_real_nvidia_gpu(built, name, targets, test):
    outcome = ctest(built(name, f"-DDEVBIN_TARGETS={targets}"), "-R", test)[test]
    if test == "sm_90a" and outcome.verdict == "skipped":
        pytest.skip(outcome.output)
    assert outcome.verdict == "passed"
    assert "on host" not in outcome.output


@pytest.mark.device("cuda")
@pytest.mark.parametrize("name", names())
def test_with_its_own_targets_it_is_clean_under_compute_sanitizer(built, name):
    result = run("compute-sanitizer", "--error-exitcode", "1", built(name) / "app")
    assert "ERROR SUMMARY: 0 errors" in result.stdout
    assert "on host" not in result.stdout

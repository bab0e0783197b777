"""The hsa and hip backends, on AMD's real runtimes over the simulated driver."""

from pathlib import Path

import pytest

from gtest_programs import cases_of
from harness import devbin, run
from simulated_amd.releases import PROGRAM, ROCM_6_3, ROCM_6_4, ROCM_7

RELEASES = [ROCM_6_3, ROCM_6_4, ROCM_7]

# A suite runs with both backends, on every release, on the default machine, with a process for each
# case, except as listed here.
BACKENDS_OF = {"Hsa": ["hsa"], "Hip": ["hip"], "Cooperative": ["hip"]}
RELEASES_OF = {
    "Before64": [ROCM_6_3],
    "Generics": [ROCM_6_4, ROCM_7],
    "Stress": [ROCM_6_4, ROCM_7],  # test_stress.py has 6.3.
}
MACHINE_OF = {
    "Generics": {"devices": ["gfx1032", "gfx1200"]},
    "Gfx12": {"devices": ["gfx1200"]},
    "NoImage": {"devices": ["gfx1032", "gfx1100"]},
    "NoGpu": {"env": {"ROCR_VISIBLE_DEVICES": ""}},
}
IN_ONE_PROCESS = ["Kernels", "Hip"]  # HIP takes seconds to start.


def on_release(release, *arguments):
    marks = [] if release == ROCM_6_3 else [pytest.mark.opt_in]
    name = "-".join([*arguments, release.package_set])
    return pytest.param(*arguments, release, marks=marks, id=name)


def every_scenario():
    names = {}
    for case in cases_of(PROGRAM):
        suite = case.partition(".")[0]
        names[f"{suite}.*" if suite in IN_ONE_PROCESS else case] = suite
    return [
        on_release(release, name, backend)
        for name, suite in names.items()
        for backend in BACKENDS_OF.get(suite, ["hsa", "hip"])
        for release in RELEASES_OF.get(suite, RELEASES)
    ]


both_backends = pytest.mark.parametrize("backend", ["hsa", "hip"])


@pytest.mark.parametrize(("name", "backend", "release"), every_scenario())
def test_scenario(scenario, name, backend, release):
    scenario(name, backend, release=release, **MACHINE_OF.get(name.partition(".")[0], {}))


def test_results_are_wrong_without_the_hidden_arguments(scenario):
    erased = {"SIMULATED_AMD_ERASE_HIDDEN": "1"}
    result = scenario("Kernels.NumbersEveryThreadOfA3dGrid", "hsa", env=erased, status=1)
    assert "threads are misnumbered" in result.stdout


@both_backends
@pytest.mark.parametrize("release", [on_release(release) for release in RELEASES])
def test_devices_are_described_with_their_features(scenario, backend, release):
    xnack = {"HSA_XNACK": "1"}
    output = scenario("Library.DescribesItsDevices", backend, release=release, env=xnack).stdout
    driver = release.driver() if backend == "hip" else ""
    assert f"{backend}:0|gfx1100|Simulated gfx1100|{driver}\n" in output
    assert f"{backend}:1|gfx90a:sramecc-:xnack+|Simulated gfx90a|{driver}\n" in output


@both_backends
def test_a_device_without_an_image_does_not_block_the_other(scenario, backend):
    output = scenario("NoImage.*", backend, ["gfx1032", "gfx1100"]).stdout
    assert "gfx1032" in output
    assert "HSA_OVERRIDE" not in output


@both_backends
def test_an_override_that_spoils_a_device_is_named(scenario, backend):
    override = {"HSA_OVERRIDE_GFX_VERSION_1": "10.3.2"}
    output = scenario("NoImage.*", backend, ["gfx1100", "gfx1100"], env=override).stdout
    assert "gfx1032" in output
    assert "HSA_OVERRIDE_GFX_VERSION_1=10.3.2" in output


def test_the_hip_that_a_framework_loaded_wins_over_a_later_one_on_disk(scenario, tmp_path):
    on_disk = tmp_path / "later-hip"
    on_disk.mkdir()
    run("cc", "-shared", "-xc", "/dev/null", "-o", on_disk / "libamdhip64.so.7")
    libraries = Path(f"{on_disk}:{ROCM_6_3.libraries()}")
    scenario("Library.TheHipThatIsAlreadyLoadedIsTaken", "hip", libraries=libraries)
    alone = scenario("Library.DescribesItsDevices", "hip", libraries=libraries, status=1)
    assert "libamdhip64.so.7 lacks" in alone.stdout


@pytest.mark.parametrize(("backend", "error"), [("hsa", "OUT_OF_RESOURCES"), ("hip", "hipError")])
def test_a_runtime_without_the_kernel_driver_is_quoted(scenario, backend, error):
    if Path("/dev/kfd").exists():
        pytest.skip("this machine has AMD's kernel driver")
    assert error in scenario("NoGpu.*", backend, env={"LD_PRELOAD": ""}).stdout


@both_backends
def test_a_library_that_does_not_load_is_quoted(scenario, tmp_path, backend):
    library = {"hsa": "libhsa-runtime64.so", "hip": "libamdhip64.so"}[backend]
    for suffix in ("", ".1", ".5", ".6", ".7"):  # So that no copy of the system's is found.
        (tmp_path / f"{library}{suffix}").write_text("truncated")
    result = scenario("Library.DescribesItsDevices", backend, libraries=tmp_path, status=1)
    assert "file too short" in result.stdout


@pytest.fixture(scope="module")
def debians_rocm():
    return Path("/usr/lib") / run("cc", "-print-multiarch").stdout.strip()


@pytest.mark.parametrize(("backend", "driver"), [("hsa", ""), ("hip", "rocm-5.2")])
def test_rocm_5_runs_code_object_v4(scenario, debians_rocm, tmp_path, backend, driver):
    source = Path(__file__).parent / "scenarios" / "kernels.c"
    options = ["--targets", "exact:gfx1030 gfx90a", "--code-object-version", "4"]
    devbin("build", source, *options, "-o", tmp_path / "v4")
    devbin("pack", f"kernels={tmp_path / 'v4'}", "-o", tmp_path / "v4.dbpack")
    output = scenario(
        "Kernels.*:Library.DescribesItsDevices",
        backend,
        ["gfx1030", "gfx90a"],
        libraries=debians_rocm,
        env={"SCENARIO_PACK": tmp_path / "v4.dbpack"},
    ).stdout
    assert f"{backend}:0|gfx1030|Simulated gfx1030|{driver}\n" in output


def test_hip_5_rejects_code_object_v5_and_the_hint_is_named(scenario, debians_rocm):
    result = scenario("Kernels.Numbers*", "hip", ["gfx1030"], libraries=debians_rocm, status=1)
    assert "--code-object-version 4" in result.stdout


@both_backends
def test_rocm_5_without_a_gpu_is_an_ordinary_result(scenario, debians_rocm, backend):
    hidden = {"ROCR_VISIBLE_DEVICES": "9"}
    scenario("NoGpu.*", backend, libraries=debians_rocm, env=hidden)

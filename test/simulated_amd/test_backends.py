"""The hsa and hip backends, on AMD's real runtimes over the simulated driver."""

from pathlib import Path

import pytest

from harness import devbin, package, run

both_backends = pytest.mark.parametrize("backend", ["hsa", "hip"])


@both_backends
def test_kernels_give_right_results(scenario, backend):
    scenario("Kernels.*", backend)


def test_results_are_wrong_without_the_hidden_arguments(scenario):
    erased = {"SIMULATED_AMD_ERASE_HIDDEN": "1"}
    result = scenario("Kernels.NumbersEveryThreadOfA3dGrid", "hsa", env=erased, status=1)
    assert "threads are misnumbered" in result.stdout


@pytest.mark.parametrize(
    "name",
    [
        "TakesTheCallersAgentsAndOutlivesTheirShutDown",
        "AllocatesInEachGpusOwnMemory",
        "GivesOutRocrsOwnHandles",
        "KeepsTheArgumentsOfLaunchesThatHaveNotRun",
        "WaitsForRoomInAFullQueue",
        "KeepsNothingForQueuesThatComeAndGo",
        "RefusesAnotherAgentsQueue",
        "ReportsAStoppedQueueToEveryLaterCall",
        "WakesAWaitWhenTheQueueStops",
        "RefusesKernelsThatNeedHipsServices",
        "RunsAKernelThatOnlyMightNeedThem",
    ],
)
def test_hsa(scenario, name):
    scenario(f"Hsa.{name}", "hsa")


def test_hip_is_shared_with_the_caller(scenario):
    scenario("Hip.*", "hip")


@both_backends
@pytest.mark.parametrize(
    "name",
    [
        "AChildForkedAfterChoosingAnImageCanUseTheGpu",
        "AChildForkedAfterALaunchGetsAnError",
        "ExitsWithNoDriverCall",
    ],
)
def test_process(scenario, name, backend):
    scenario(f"Process.{name}", backend)


@pytest.mark.parametrize(("backend", "driver"), [("hsa", ""), ("hip", "rocm-6.3")])
def test_devices_are_described_with_their_features(scenario, backend, driver):
    output = scenario("Library.DescribesItsDevices", backend, env={"HSA_XNACK": "1"}).stdout
    assert f"{backend}:0|gfx1100|Simulated gfx1100|{driver}\n" in output
    assert f"{backend}:1|gfx90a:sramecc-:xnack+|Simulated gfx90a|{driver}\n" in output


@both_backends
def test_a_runtime_without_generics_takes_exact_code_or_says_what_to_add(scenario, backend):
    scenario("Before64.*", backend)


@both_backends
@pytest.mark.parametrize(
    "name",
    ["RunsGenericCodeOnOneGpuAndExactCodeOnAnother", "QuotesARuntimeThatRefusesTheCodeAfterAll"],
)
def test_a_runtime_that_claims_generics(scenario, name, backend):
    scenario(f"Later.{name}", backend, ["gfx1032", "gfx1200"])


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
    rocm = package("rocm") / "lib"
    libraries = Path(f"{on_disk}:{rocm}")
    env = {"SCENARIO_FRAMEWORKS_HIP": rocm / "libamdhip64.so.6"}
    scenario("Library.TheHipThatIsAlreadyLoadedIsTaken", "hip", libraries=libraries, env=env)
    alone = scenario("Library.DescribesItsDevices", "hip", libraries=libraries, status=1)
    assert "libamdhip64.so.7 lacks" in alone.stdout


@both_backends
def test_a_missing_function_is_named(scenario, backend):
    scenario("Library.AMissingFunctionIsNamed", backend)


@both_backends
@pytest.mark.parametrize("cause", [{"ROCR_VISIBLE_DEVICES": ""}, {"LD_PRELOAD": ""}], ids=str)
def test_no_gpu_is_an_ordinary_result(scenario, backend, cause):
    if "LD_PRELOAD" in cause and Path("/dev/kfd").exists():
        pytest.skip("this machine has AMD's kernel driver")
    scenario("Library.NoGpuIsAnOrdinaryResult", backend, env=cause)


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


def test_hip_5_refuses_code_object_v5_and_the_cure_is_named(scenario, debians_rocm):
    result = scenario("Kernels.Numbers*", "hip", ["gfx1030"], libraries=debians_rocm, status=1)
    assert "--code-object-version 4" in result.stdout


@both_backends
def test_rocm_5_without_a_gpu_is_an_ordinary_result(scenario, debians_rocm, backend):
    hidden = {"ROCR_VISIBLE_DEVICES": "9"}
    scenario("Library.NoGpuIsAnOrdinaryResult", backend, libraries=debians_rocm, env=hidden)

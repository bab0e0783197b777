"""devbin_add_device_test(), under CTest, on AMD's real runtime with simulated GPUs."""

import itertools

import pytest

from adoption.consumers import NO_GPU
from ctest_results import ctest, verdicts
from harness import BUILD_DIR, DEVBIN, devbin, run
from simulated_amd import simulator

GPUS = ["gfx90a", "gfx1100", "gfx90a"]
PROJECT = r"""
devbin_add_device_test(NAME any_gpu COMMAND true)
devbin_add_device_test(NAME nvidia COMMAND true VENDOR nvidia)
devbin_add_device_test(NAME pair COMMAND true TARGETS gfx90a DEVICES 2)
devbin_add_device_test(NAME trio COMMAND true TARGETS gfx90a DEVICES 3)
devbin_add_device_test(NAME other_model COMMAND true TARGETS exact:gfx942 sm_90)
devbin_add_device_test(NAME family COMMAND true TARGETS exact:gfx110X-all)
devbin_add_device_test(NAME generic COMMAND true TARGETS gfx1100)
devbin_add_device_test(NAME gpu_or_cpu COMMAND true TARGETS sm_90 host)
devbin_add_device_test(NAME slow COMMAND true VENDOR host OPT_IN)
add_executable(echo IMPORTED)
set_target_properties(echo PROPERTIES IMPORTED_LOCATION /usr/bin/printf)
devbin_add_device_test(NAME words VENDOR host
                       COMMAND echo "<%s>" "a b" "" "c;d" "[e,f]" @g --help $<BOOL:1>)
"""


def configure(directory, prefix, calls, status=0):
    opening = "cmake_minimum_required(VERSION 3.25)\nproject(tests C)\nenable_testing()\n"
    (directory / "CMakeLists.txt").write_text(f"{opening}find_package(devbin REQUIRED)\n{calls}\n")
    return run("cmake", "-S", directory, "-B", directory, f"-Ddevbin_ROOT={prefix}", status=status)


@pytest.fixture(scope="module")
def project(tmp_path_factory, prefix):
    directory = tmp_path_factory.mktemp("device tests")
    configure(directory, prefix, PROJECT)
    return directory


@pytest.fixture
def gpus(tmp_path):
    no_nvidia = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "0,1,2"}
    return simulator.environment(tmp_path, GPUS) | {"TMPDIR": tmp_path} | no_nvidia


def passed(outcomes):
    assert "failed" not in verdicts(outcomes).values()
    return {name for name, outcome in outcomes.items() if outcome.verdict == "passed"}


def test_with_no_gpu_only_tests_that_name_the_cpu_run(project):
    outcomes = ctest(project, env=NO_GPU)
    assert passed(outcomes) == {"gpu_or_cpu", "words"}
    assert outcomes["nvidia"].output == "skipped: needs 1 nvidia device(s); found none\n"


def test_vendor_model_and_count_decide(project, gpus):
    outcomes = ctest(project, env=gpus)
    assert passed(outcomes) == {"any_gpu", "pair", "family", "gpu_or_cpu", "words"}
    assert "needs 3 device(s) for gfx90a; found hsa:0 (gfx90a" in outcomes["trio"].output
    assert "hsa:1 (gfx1100, no generic code)" in outcomes["generic"].output


def test_a_driver_that_fails_is_named_in_the_skip():
    env = {"LD_LIBRARY_PATH": BUILD_DIR / "test/runtime/fake_cuda", "FAKE_CUDA_INIT": 803}
    result = devbin("run-device-test", "--vendor", "nvidia", "--", "true", env=env, status=77)
    assert "found a driver that fails (cuda: cuInit" in result.stderr


def test_a_variable_that_hides_every_device_is_obeyed(gpus):
    launcher = ["run-device-test", "--vendor", "amdgpu", "--", "true"]
    devbin(*launcher, env=gpus | {"HIP_VISIBLE_DEVICES": ""}, status=77)
    del gpus["HIP_VISIBLE_DEVICES"]  # HIP then goes by CUDA's.
    devbin(*launcher, env=gpus, status=77)


def test_an_opt_in_test_waits_to_be_asked(project):
    assert "DEVBIN_OPT_IN_TESTS=1" in ctest(project, "-L", "opt_in")["slow"].output
    assert passed(ctest(project, "-L", "opt_in", env={"DEVBIN_OPT_IN_TESTS": 1})) == {"slow"}


def test_arguments_reach_the_program_unchanged(project):
    assert ctest(project, "-R", "words")["words"].output == "<a b><><c;d><[e,f]><@g><--help><1>\n"


def test_a_failing_or_missing_program_fails(tmp_path, prefix):
    calls = [f"devbin_add_device_test(NAME {p} COMMAND {p} VENDOR host)" for p in ("false", "gone")]
    configure(tmp_path, prefix, "\n".join(calls))
    assert verdicts(ctest(tmp_path, status=None)) == {"false": "failed", "gone": "failed"}


def test_a_test_sees_only_its_own_devices(gpus):
    launcher = ["run-device-test", "--targets", "exact:gfx1100", "--"]
    assert devbin(*launcher, DEVBIN, "targets", "native", env=gpus).stdout == "gfx1100\n"


@pytest.mark.parametrize(
    "limit", [{"ROCR_VISIBLE_DEVICES": "1,2"}, {"HIP_VISIBLE_DEVICES": "2"}], ids=["rocr", "hip"]
)
def test_it_stays_within_the_devices_that_it_was_given(gpus, limit):
    show = ["printenv", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"]
    result = devbin("run-device-test", "--targets", "gfx90a", "--", *show, env=gpus | limit)
    assert result.stdout == "2\n0\n"


def test_parallel_tests_never_share_a_device(tmp_path, prefix, gpus):
    (tmp_path / "hold").write_text("date +%s%N; sleep 0.6; date +%s%N; echo $ROCR_VISIBLE_DEVICES")
    counts = [1, 2, 1, 2, 3]
    call = "devbin_add_device_test(NAME t{} COMMAND sh hold DEVICES {})"
    configure(tmp_path, prefix, "\n".join(call.format(*test) for test in enumerate(counts)))
    outcomes = ctest(tmp_path, "-j5", env=gpus)

    spans = []
    for index, count in enumerate(counts):
        start, end, held = outcomes[f"t{index}"].output.split()
        spans.append((int(start), int(end), set(held.split(","))))
        assert len(spans[-1][2]) == count
    for first, second in itertools.combinations(sorted(spans), 2):
        assert first[1] <= second[0] or not first[2] & second[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("NAME t COMMAND true TARGETS gfx924", "closest is 'gfx942'"),
        ("NAME t COMMAND true VENDOR intel", "nvidia,amdgpu,host"),
        ("NAME t COMMAND true VENDOR nvidia TARGETS gfx90a", "could never run"),
        ("NAME t COMMAND true DEVICES 0", "at least 1"),
        ("NAME t COMMAND true DEVICES", "no value after DEVICES"),
        ("NAME t GPUS 2 COMMAND true", "unknown arguments: GPUS;2"),
        ("NAME t", "NAME and COMMAND"),
    ],
)
def test_a_wrong_call_stops_the_configure_step(tmp_path, prefix, arguments, message):
    result = configure(tmp_path, prefix, f"devbin_add_device_test({arguments})", status=1)
    assert message in " ".join(result.stderr.split())

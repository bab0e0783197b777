"""`dev test` and its switches, on a copy of the script with a small suite and two pretend GPUs."""

import json
import shutil

import pytest

from harness import SOURCE_DIR, run

SUITE = """
import os, pytest
def test_breaks(): assert False
def test_holds(): assert "DEVBIN_TARGET" not in os.environ
@pytest.mark.opt_in
def test_slow(): pass
@pytest.mark.device("cuda")
def test_one_gpu(): print("target", os.environ.get("DEVBIN_TARGET"))
@pytest.mark.device("cuda", 2)
def test_two_gpus(): pass
@pytest.mark.device("hip")
def test_amd_gpu(): pass
"""
DOCTOR = {"devices": [{"name": "cuda:0"}, {"name": "cuda:1"}, {"name": "host"}]}
TOOL = f"""#!/bin/sh
[ "$1" = doctor ] && echo '{json.dumps(DOCTOR)}'
[ "$1 $3" = "run-device-test sm_80" ] && exit 77
exit 0
"""


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    root = tmp_path_factory.mktemp("a checkout")
    shutil.copytree(SOURCE_DIR / "build_tools/devbin_dev", root / "build_tools/devbin_dev")
    (root / "test").mkdir()
    for name in ("build_tools/dev", "pyproject.toml", "test/conftest.py", "test/harness.py"):
        shutil.copy(SOURCE_DIR / name, root / name)
    (root / "test/test_suite.py").write_text(SUITE)
    for build in ("test", "debug"):
        tool = root / "build" / build / "bin/devbin"
        tool.parent.mkdir(parents=True)
        tool.write_text(TOOL)
        tool.chmod(0o755)
    return lambda *words, **options: run(
        root / "build_tools/dev", "test", "--no-build", *words, **options
    )


def last_line(result):
    return result.stdout.splitlines()[-1]


def test_it_goes_on_after_a_failure_and_ends_with_a_count(dev):
    assert last_line(dev(status=1)) == "3 passed, 1 failed, 2 skipped"


def test_names_opt_in_and_the_device_count_choose_the_tests(dev):
    result = dev("--debug", "--opt-in", "-n", "1", "GPU", "slow")
    assert "test_two_gpus SKIPPED" in result.stdout
    assert last_line(result) == "2 passed, 0 failed, 2 skipped"


def test_a_target_reaches_the_gpu_tests_alone(dev):
    result = dev("--debug", "--target", "sm_90a", status=1)
    assert "target sm_90a" in result.stdout
    assert last_line(result) == "3 passed, 1 failed, 2 skipped"


def test_gpu_tests_are_skipped_where_no_device_runs_the_target(dev):
    result = dev("--debug", "--target", "sm_80", status=1)
    assert last_line(result) == "1 passed, 1 failed, 4 skipped"


def test_a_name_that_matches_nothing_is_an_error(dev):
    result = dev("holds", "test_slwo", status=2)
    assert "no test has 'test_slwo' in its name; closest is 'test_slow'" in result.stderr

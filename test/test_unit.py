"""Each case of the GoogleTest programs, in a process of its own so that a crash ends only it."""

import pytest

from gtest_programs import cases_of
from harness import BUILD_DIR, run

PROGRAMS = sorted(path for path in BUILD_DIR.glob("*/**/*_tests") if path.is_file())


def test_the_programs_are_built():
    assert PROGRAMS, f"no GoogleTest program in {BUILD_DIR}"


@pytest.mark.parametrize(
    ("program", "case"),
    [pytest.param(p, case, id=f"{p.name}:{case}") for p in PROGRAMS for case in cases_of(p)],
)
def test_case(program, case):
    output = run(program, f"--gtest_filter={case}").stdout
    if "[  SKIPPED ]" in output:
        pytest.skip(output)
    assert f"[       OK ] {case}" in output

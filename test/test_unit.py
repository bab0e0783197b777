"""Each case of the GoogleTest programs, in a process of its own so that a crash ends only it."""

import pytest

from harness import BUILD_DIR, run

PROGRAMS = sorted(path for path in BUILD_DIR.glob("*/**/*_tests") if path.is_file())


def cases_of(program):
    suite = ""
    for line in run(program, "--gtest_list_tests").stdout.splitlines():
        name = line.partition("#")[0].strip()
        if line.startswith(" "):
            yield pytest.param(program, suite + name, id=f"{program.name}:{suite}{name}")
        else:
            suite = name


def test_the_programs_are_built():
    assert PROGRAMS, f"no GoogleTest program in {BUILD_DIR}"


@pytest.mark.parametrize(("program", "case"), [c for p in PROGRAMS for c in cases_of(p)])
def test_case(program, case):
    output = run(program, f"--gtest_filter={case}").stdout
    if "[  SKIPPED ]" in output:
        pytest.skip(output)
    assert "[  PASSED  ] 1 test." in output

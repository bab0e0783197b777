import pytest

from gtest_programs import cases_of
from harness import devbin, run


@pytest.fixture(scope="session")
def cuda_sm():
    """The SM number of the first NVIDIA GPU."""
    return int(next(t for t in devbin("targets", "native").stdout.split() if t[:3] == "sm_")[3:])


@pytest.fixture(scope="session")
def run_each_case():
    """Runs every case that a GoogleTest program lists, each in its own process."""

    def run_each_case(program, **env):
        cases = cases_of(program)
        assert cases
        for case in cases:
            output = run(program, f"--gtest_filter={case}", env=env).stdout
            assert "[  PASSED  ] 1 test." in output, output

    return run_each_case

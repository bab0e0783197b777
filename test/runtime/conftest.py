import pytest

from harness import devbin


@pytest.fixture(scope="session")
def cuda_sm():
    """The SM number of the first NVIDIA GPU."""
    return int(next(t for t in devbin("targets", "native").stdout.split() if t[:3] == "sm_")[3:])

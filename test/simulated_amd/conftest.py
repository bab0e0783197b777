"""The pack that the scenarios load, and a way to run one of them on a simulated machine."""

from pathlib import Path

import pytest

from harness import BUILD_DIR, devbin, run
from simulated_amd import simulator

SOURCES = Path(__file__).parent / "scenarios"
PROGRAM = BUILD_DIR / "test" / "simulated_amd" / "amd_scenarios"


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A folder with scenarios.dbpack, and the images of kernels.c in kernels/."""
    folder = tmp_path_factory.mktemp("amd")
    targets = "exact:gfx1100 exact:gfx1200 exact:gfx1030 gfx90a gfx10-3-generic gfx11-generic host"
    devbin("build", SOURCES / "kernels.c", "--targets", targets, "-o", folder / "kernels")
    unserved = folder / "unserved"
    devbin("build", SOURCES / "unserved_kernels.c", "--targets", "exact:gfx1100", "-o", unserved)
    modules = {
        "kernels": ["gfx1100", "gfx1030", "gfx90a"],
        "generic": ["gfx11-generic"],
        "both": ["gfx10-3-generic", "gfx11-generic", "gfx1100", "gfx1200"],
    }
    inputs = [
        f"{module}={folder}/kernels/amdgcn-amd-amdhsa--{target}.so"
        for module, targets in modules.items()
        for target in targets
    ]
    devbin("pack", *inputs, f"unserved={unserved}", "-o", folder / "scenarios.dbpack")
    return folder


@pytest.fixture
def scenario(built, tmp_path):
    """Runs the GoogleTest cases that match `name`, and checks that there were some."""

    def run_scenario(
        name,
        backend,
        devices=("gfx1100", "gfx90a"),
        *,
        libraries=None,
        env=None,
        status=0,
        program=PROGRAM,
    ):
        variables = {
            **simulator.environment(tmp_path, devices, [built / "kernels"], libraries),
            "SCENARIO_BACKEND": backend,
            "SCENARIO_PACK": built / "scenarios.dbpack",
            **(env or {}),
        }
        result = run(program, f"--gtest_filter={name}", env=variables, status=status, timeout=300)
        assert "[ RUN      ]" in result.stdout, f"no scenario is named {name}"
        return result

    return run_scenario

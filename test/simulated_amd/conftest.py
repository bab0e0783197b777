"""The pack that the scenarios load, and a way to run one of them on a simulated machine."""

from pathlib import Path

import pytest

from harness import devbin, run
from simulated_amd import simulator
from simulated_amd.releases import PROGRAM, ROCM_6_3

SOURCES = Path(__file__).parent / "scenarios"
GFX1100_MODULES = {
    "unsupported": ["unsupported_kernels.c"],
    "constructor": ["constructor.c", "-DWHEN=constructor"],
    "destructor": ["constructor.c", "-DWHEN=destructor"],
    "managed": ["managed.hip", "--hip-option=-nogpuinc"],
}


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A directory with scenarios.dbpack, and the images of kernels.c in kernels/."""
    directory = tmp_path_factory.mktemp("amd")
    targets = "exact:gfx1100 exact:gfx1200 exact:gfx1030 gfx10-3-generic gfx11-generic host"
    targets += " gfx90a gfx90a:xnack-"
    devbin("build", SOURCES / "kernels.c", "--targets", targets, "-o", directory / "kernels")
    inputs = []
    for module, (source, *options) in GFX1100_MODULES.items():
        output = directory / module
        devbin("build", SOURCES / source, *options, "--targets", "exact:gfx1100", "-o", output)
        inputs.append(f"{module}={output}")
    modules = {
        "kernels": ["gfx1100", "gfx1030", "gfx90a", "gfx1200"],
        "fallback": ["gfx90a", "gfx90a_xnack-"],
        "generic": ["gfx11-generic"],
        "both": ["gfx10-3-generic", "gfx11-generic", "gfx1100", "gfx1200"],
    }
    inputs += [
        f"{module}={directory}/kernels/amdgcn-amd-amdhsa--{target}.so"
        for module, targets in modules.items()
        for target in targets
    ]
    devbin("pack", *inputs, "-o", directory / "scenarios.dbpack")
    return directory


@pytest.fixture
def scenario(built, tmp_path):
    """Runs the GoogleTest cases that match `name`, and checks that there were some."""

    def run_scenario(
        name,
        backend,
        devices=("gfx1100", "gfx90a"),
        *,
        release=ROCM_6_3,
        libraries=None,
        env=None,
        status=0,
        program=PROGRAM,
    ):
        libraries = libraries or release.libraries()
        variables = {
            **simulator.environment(tmp_path, devices, [built / "kernels"], libraries),
            "SCENARIO_BACKEND": backend,
            "SCENARIO_PACK": built / "scenarios.dbpack",
            "SCENARIO_HIP": release.hip(),
            **(env or {}),
        }
        command = [*release.loader(), program, f"--gtest_filter={name}"]
        result = run(*command, env=variables, status=status, timeout=300)
        assert "[ RUN      ]" in result.stdout, f"no scenario is named {name}"
        return result

    return run_scenario

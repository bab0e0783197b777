"""What users copied from the first release, and what it wrote for them, works unchanged.

first_release/ is `git archive 3f7eec0 examples targets/*.toml`. Never edit those files.
"""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from adoption.consumers import NO_GPU, cmake_build
from ctest_results import ctest, verdicts
from harness import SOURCE_DIR, devbin
from runtime_programs import link_with_runtime
from specified_pack import read_pack

FIRST_RELEASE = Path(__file__).with_name("first_release")
PACKS = Path(__file__).with_name("project") / "golden/packs"

# For each example: its tests' verdicts with no GPU, and the images that some GPUs get.
EXAMPLES = {
    "driver_api": ({"nvidia": "skipped"}, {"sm_89": "sm_80", "sm_120": "compute_75"}),
    "multi_device": (
        {"one_device": "skipped", "two_devices": "skipped"},
        {"gfx1100": "gfx1100", "sm_90": "sm_90"},
    ),
    "portable_kernel": (
        {"best_device": "passed", "nvidia": "skipped", "amdgpu": "skipped"},
        {"gfx942": "gfx9-4-generic", "gfx1201": "gfx12-generic", "sm_75": "compute_75"},
    ),
    "prebuilt_only": ({"best_device": "passed"}, {"gfx1101": "gfx11-generic", "sm_86": "sm_80"}),
    "tuned_with_fallback": (
        {"best_device": "passed", "sm_90a": "skipped", "gfx942": "skipped"},
        {"sm_90": "sm_90a", "gfx942": "gfx942", "gfx90a": "gfx90a"},
    ),
}

# A device that gets the image, where its target's name is not one.
DEVICE_OF = {"gfx11-generic": "gfx1100", "compute_80": "sm_120", "sm_90a": "sm_90"}


@pytest.mark.parametrize("name", sorted(path.name for path in FIRST_RELEASE.glob("examples/*")))
def test_its_example_builds_and_passes(name, prefix, tmp_path):
    source = shutil.copytree(FIRST_RELEASE / "examples" / name, tmp_path / "source")
    build = cmake_build(source, tmp_path / "build", f"-Ddevbin_ROOT={prefix}")
    expected_verdicts, choices = EXAMPLES[name]
    assert verdicts(ctest(build, env=NO_GPU)) == expected_verdicts
    for device, target in choices.items():
        assert devbin("select", build / "app", "--device", device).stdout.strip() == target


@pytest.mark.parametrize("name", ["plain", "split", "mixed"])
def test_the_runtime_reads_every_image_of_its_pack(name, tmp_path):
    for side_file in PACKS.glob(f"{name}.*.dbside"):
        (tmp_path / "share").mkdir(exist_ok=True)
        shutil.copy(side_file, tmp_path / "share")  # The pack's --side-file-dir.
    pack = PACKS / f"{name}.dbpack"
    sources = devbin("embed", pack, "--name", "kernels", "-o", tmp_path).stdout.splitlines()
    app = link_with_runtime(tmp_path / "bin/app", SOURCE_DIR / "test/pack/print_image.c", *sources)
    entries = read_pack(pack)
    assert entries
    for entry in entries:
        arguments = [f"{entry.module}@{entry.variant}", DEVICE_OF.get(entry.target, entry.target)]
        assert subprocess.check_output([app, *arguments]) == entry.image, arguments


@pytest.mark.parametrize("vendor", ["amdgpu", "nvidia", "ascend"])
def test_its_map_is_still_a_valid_map_file(vendor):
    path = FIRST_RELEASE / "targets" / f"{vendor}.toml"
    rows = tomllib.loads(path.read_text())[vendor]
    names = [name for name in rows if not name.startswith("ptx_")]
    expected = dict.fromkeys(rows[name].get("generic", name) for name in names)
    assert devbin("targets", "--map", path, *names).stdout.split() == list(expected)
    # Its selectors do not depend on the file: the built-in map still has them.
    assert devbin("targets", *names).stdout.split() == list(expected)
    lists = ["families", "groups", "ptx_groups"]
    devbin(
        "targets", *{name for row in rows.values() for key in lists for name in row.get(key, [])}
    )

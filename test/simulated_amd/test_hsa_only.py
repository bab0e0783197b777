"""HSA_ONLY: smaller images that HSA runs, and that HIP never runs wrongly."""

import json
from pathlib import Path

import pytest

from harness import devbin, package, run
from simulated_amd.releases import ROCM_6_3, ROCM_6_4, ROCM_7

KERNELS = Path(__file__).parent / "scenarios/kernels.c"
GFX1100 = "amdgcn-amd-amdhsa--gfx1100.so"
RELEASES = [
    pytest.param(release, id=release.package_set, marks=marks)
    for release, marks in [
        (ROCM_6_3, []),
        (ROCM_6_4, pytest.mark.opt_in),
        (ROCM_7, pytest.mark.opt_in),
    ]
]


def llvm(tool, *arguments):
    return run(package("llvm-22") / "bin" / tool, *arguments).stdout


def exports(image):
    return set(llvm("llvm-nm", "-D", "--defined-only", "-j", image).split())


def build(output, *arguments, targets="exact:gfx1100", **options):
    return devbin("build", *arguments, "--hsa-only", "--targets", targets, "-o", output, **options)


@pytest.fixture(scope="module")
def hsa_only(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hsa_only")
    build(directory / "kernels", KERNELS, targets="exact:gfx1100 gfx90a")
    devbin("pack", directory / "kernels", "-o", directory / "k.dbpack")
    return directory


def test_the_image_is_smaller_and_has_the_same_code(built, hsa_only, tmp_path):
    usual, small = built / "kernels" / GFX1100, hsa_only / "kernels" / GFX1100
    descriptors = {name for name in exports(usual) if name.endswith(".kd")}
    assert exports(small) == descriptors | {"total"}
    assert small.stat().st_size < usual.stat().st_size * 0.97

    def code(image):
        """Without encodings, and the additions that form addresses."""
        lines = llvm("llvm-objdump", "-d", "--no-leading-addr", image).splitlines()[3:]
        return [line.split("//")[0] for line in lines if "s_add" not in line]

    assert "<spread>:" in code(small)
    assert code(small) == code(usual)


@pytest.mark.parametrize("release", RELEASES)
def test_hsa_runs_it(scenario, hsa_only, release):
    scenario("Kernels.*", "hsa", release=release, env={"SCENARIO_PACK": hsa_only / "k.dbpack"})


@pytest.mark.parametrize("release", RELEASES)
def test_hip_names_the_setting(scenario, hsa_only, release):
    pack = {"SCENARIO_PACK": hsa_only / "k.dbpack"}
    result = scenario("Kernels.Numbers*", "hip", release=release, env=pack, status=1)
    assert "use the hsa backend, or build it without HSA_ONLY" in result.stdout


@pytest.mark.opt_in
def test_it_takes_hip_and_assembly_and_leaves_other_vendors_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.hip").write_text('extern "C" __attribute__((global)) void k(int* p) { *p = 1; }')
    build("hip", "k.hip", "--hip-option=-nogpuinc")
    assert exports(f"hip/{GFX1100}") == {"k.kd"}

    Path("k.c").write_text("#include <devbin/kernel.h>\nDEVBIN_KERNEL void k(int* p) { *p = 1; }")
    build("isa", "k.c", "--emit=isa")
    build("assembled", *Path("isa").glob("*.s"))
    assert exports(f"assembled/{GFX1100}") == {"k.kd"}

    Path("v.c").write_text("#include <devbin/kernel.h>\nDEVBIN_GLOBAL int v = 1;")
    build("no_kernel", "v.c")
    assert exports(f"no_kernel/{GFX1100}") == {"v"}

    assert build("both", "k.c", targets="exact:gfx1100 host").stderr == ""
    images = json.loads(Path("both/manifest.json").read_text())["images"]
    flags = {image["target"]: image.get("flags") for image in images}
    assert flags == {"gfx1100": ["--hsa-only"], "host": None}


def test_a_link_option_that_would_lose_kernels_is_an_error(tmp_path):
    source = tmp_path / "k.c"
    kernels = [f"DEVBIN_KERNEL void k{i}(int* p) {{ *p = {i}; }}\n" for i in range(4)]
    source.write_text("#include <devbin/kernel.h>\n" + "".join(kernels))
    result = build(tmp_path / "k", source, "--link-option=--lto-partitions=2", status=1)
    assert "would lose a kernel" in result.stderr

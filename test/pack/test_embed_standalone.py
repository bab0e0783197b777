"""`devbin embed --standalone`: a selector in plain C gives the answers of `devbin select`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from formats.samples import ascend_object
from harness import DEVBIN, SOURCE_DIR, devbin, package, run
from ptx_images import write_ptx
from specified_pack import read_pack

pytestmark = pytest.mark.usefixtures("images")

PRINT_SELECTION = Path(__file__).with_name("print_selection.c")
FIRST_RELEASE_PACKS = SOURCE_DIR / "test/compatibility/project/golden/packs"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]

LATER = ["sm_91", "sm_99", "sm_104", "sm_109", "sm_111", "sm_129", "sm_130", "sm_9999", "gfx1199"]
WITH_FEATURES = [
    f"{processor}{sramecc}{xnack}"
    for processor in ["gfx90a", "gfx942"]
    for sramecc in ["", ":sramecc+", ":sramecc-"]
    for xnack in ["", ":xnack+", ":xnack-"]
]
OTHER_SPELLINGS = """SM_86 8.9 12.0 89 GFX90A:XNACK+ gfx90a:xnack+:sramecc- gfx1100:xnack-
    ascend910b1 amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack+ amdgcn-amd-amdhsa-unknown-gfx1101"""
NOT_DEVICES = """sm_90a compute_80 gfx11-generic sm_ sm_9 sm_080 sm_10000 sm_4294967386 8.9.0 8.
    0.89 sm_8.9 sm_90:xnack+ gfx90a: gfx90a:xnack gfx90a:xnack+:xnack- gfx90a:xnack+x
    gfx90a:other+ gfx90 gfx90a1 gfx01100 hos amdgcn-amd-amdhsa--"""


def embed(pack, *options):
    return devbin("embed", pack, "--standalone", "--name", "selector", "-o", "gen", *options)


def selector(pack, *options):
    sources = embed(pack, *options).stdout.splitlines()
    run("cc", "-std=c99", *STRICT, "-Igen", PRINT_SELECTION, *sources, "-o", "app")


def selections(module, *devices):
    """The target and the bytes for each device, or None."""
    lines = [line.split() for line in run("./app", module, *devices).stdout.splitlines()]
    return [None if words == ["none"] else (words[0], bytes.fromhex(words[1])) for words in lines]


def targets(module, *devices):
    return [choice and choice[0] for choice in selections(module, *devices)]


def tool_choices(pack, device):
    """The target of each module. Empty if the tool does not accept the device."""
    command = [DEVBIN, "select", pack, "--device", device, "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode in (0, 1) or device in NOT_DEVICES.split(), result.stderr
    modules = json.loads(result.stdout)["modules"] if result.stdout else []
    return {module["module"]: module["target"] for module in modules}


def check_agrees_with_the_tool(pack, devices):
    selector(pack)
    images = {
        (f"{entry.module}@{entry.variant}".rstrip("@"), entry.target): entry.image
        for entry in read_pack(Path(pack))
    }
    choices = [tool_choices(pack, device) for device in devices]
    seen = set()
    for module in {module for module, _ in images}:
        for device, choice, found in zip(
            devices, choices, selections(module, *devices), strict=True
        ):
            target = choice.get(module)
            assert found == (target and (target, images[module, target])), (module, device)
            seen.add((module, target))
    assert seen >= set(images), "some image was never compared"


def devices_in_map():
    rows = json.loads(devbin("targets", "--json").stdout)["targets"]
    return sorted({device for row in rows for device in row["devices"]})


def test_it_agrees_with_the_tool_on_every_device(images):
    for sm in ["90a", "100f", "101"]:
        write_ptx(Path(f"forms/{sm}.ptx"), sm=sm, version="8.8")
    write_ptx(Path("forms/80.ptx"), sm=80)
    Path("ascend--Ascend910B1.o").write_bytes(ascend_object())
    devbin("build", SOURCE_DIR / "examples/prebuilt_only/saxpy.c", "--targets=host", "-o", "cpu")
    inputs = [f"default={SOURCE_DIR / 'prebuilt'}", "cpu", "forms"]
    inputs += [f"mixed={image}" for image in images.values()]
    inputs += [f"mixed@small={images[target]}" for target in ["sm_80", "gfx11-generic"]]
    inputs += [f"mixed@small={images['gfx90a:xnack+']}", "soc=ascend--Ascend910B1.o"]
    inputs += ["--excludes=mixed@small=sm_89 gfx1103 gfx90a:sramecc-", "--attribute=soc:core=cube"]
    devbin("pack", *inputs, "-o", "k.dbpack")
    devices = devices_in_map() + LATER + WITH_FEATURES + f"{OTHER_SPELLINGS} {NOT_DEVICES}".split()
    check_agrees_with_the_tool("k.dbpack", devices)
    assert targets("default", "sm_130", "sm_129", "8.9") == ["compute_75", "sm_120", "sm_80"]


@pytest.mark.parametrize("name", [pytest.param("mixed", marks=pytest.mark.opt_in), "split"])
def test_it_agrees_on_packs_and_side_files_of_the_first_release(name):
    shutil.copytree(FIRST_RELEASE_PACKS, "old")
    devices = "sm_80 sm_89 sm_90 sm_101 sm_130 gfx942 gfx1030 gfx1100 gfx1103 gfx90a:xnack+"
    check_agrees_with_the_tool(f"old/{name}.dbpack", [*devices.split(), "gfx90a:sramecc-:xnack+"])


def test_a_map_file_adds_devices_to_an_older_pack():
    devbin("pack", "k", "-o", "k.dbpack")
    Path("gpus.toml").write_text('[amdgpu.gfx1199]\ngeneric = "gfx11-generic"\n')
    selector("k.dbpack", "--map", "gpus.toml", "--method", "array")
    assert targets("k", "gfx1199", "gfx1198") == ["gfx11-generic", None]
    assert sorted(file.name for file in Path("gen").iterdir()) == ["selector.c", "selector.h"]


def test_modules_are_named_as_in_the_runtime(images):
    one = [f"k={images['sm_80']}", f"k@big={images['sm_86']}"]
    names = ["k", "k@big", "NULL", "", "@big", "K", "k@", "k@bigger", "j"]
    devbin("pack", *one, "-o", "k.dbpack")
    selector("k.dbpack")
    found = [targets(name, "sm_89")[0] for name in names]
    assert found == ["sm_80", "sm_86", "sm_80", "sm_80", "sm_86", None, None, None, None]
    devbin("pack", *one, f"k-2={images['sm_80']}", "-o", "k.dbpack")
    selector("k.dbpack")
    assert [targets(name, "sm_89")[0] for name in names] == ["sm_80", "sm_86"] + [None] * 7
    assert Path("gen/selector_data.bin").read_bytes().count(images["sm_80"].read_bytes()) == 1


def test_what_is_left_out_is_noted():
    write_ptx(Path("two/old.ptx"), version="7.8")
    newer = write_ptx(Path("two/new.ptx"), version="8.8")
    devbin("pack", "two", "--attribute", "tile=64", "-o", "k.dbpack")
    notes = embed("k.dbpack").stderr
    assert "left out 1 image that no device gets with the newest driver" in notes
    assert "attributes, which only the runtime returns: 'tile'" in notes
    selector("k.dbpack")
    assert selections("two", "sm_80") == [("compute_75", newer.read_bytes())]


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.opt_in)])
def test_it_needs_no_library_and_no_writable_data(compiler):
    program = "cc" if compiler == "gcc" else package("llvm-22") / "bin/clang"
    devbin("pack", "k", "-o", "k.dbpack")
    embed("k.dbpack")
    for flags in ["-O0 -std=c89 -Wno-pedantic", "-O3 -std=c99", "-Os -xc++"]:
        options = [*STRICT, *flags.split(), "-fstack-protector-strong", "-fno-pic"]
        run(program, *options, "-c", "gen/selector.c")
        assert run("nm", "-u", "--just-symbols", "selector.o").stdout == "selector_devbin_data\n"
        assert run("size", "selector.o").stdout.splitlines()[1].split()[1:3] == ["0", "0"]


def test_it_adds_at_most_8_kib_beyond_the_images():
    devbin("pack", SOURCE_DIR / "prebuilt", "-o", "k.dbpack")
    sources = embed("k.dbpack").stdout.splitlines()
    Path("without.c").write_text("int main(int argc, char** argv) { return !argv[argc - 1]; }")
    Path("with.c").write_text(
        '#include "gen/selector.h"\n'
        "int main(int argc, char** argv) { return !selector_select(0, argv[argc - 1]); }"
    )
    run("cc", "-O2", "-s", "without.c", "-o", "without")
    run("cc", "-O2", "-s", "with.c", *sources, "-o", "with")
    run("./with", "sm_90")
    images = sum(len(entry.image) for entry in read_pack(Path("k.dbpack")))
    loaded = [
        int(line.split()[3]) for line in run("size", "with", "without").stdout.split("\n")[1:3]
    ]
    on_disk = Path("with").stat().st_size - Path("without").stat().st_size - images
    print(f"beyond {images} bytes of images: {loaded[0] - loaded[1] - images}; on disk {on_disk}")
    assert 0 < loaded[0] - loaded[1] - images <= 8192
    assert on_disk <= 8192


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["k.dbpack", "--plain"], 2, "--standalone is for a pack"),
        (["k.dbpack", "--launchers"], 2, "--launchers needs the runtime"),
        (["k.dbpack", "--override-variable=K"], 2, "--override-variable needs the runtime"),
        (["k.dbpack", "--max-size=1000"], 4, "the limit is 1000"),
        (["k/k.ptx"], 4, "it is not a devbin pack"),
        (["damaged.dbpack"], 4, "sm_90 image of module 'k' is damaged"),
        (["split.dbpack"], 1, "split.sm_9x.dbside"),
    ],
)
def test_a_wrong_input_is_named_and_nothing_is_written(images, arguments, status, message):
    devbin("pack", "k", "--compress=none", "-o", "k.dbpack")
    damaged = bytearray(Path("k.dbpack").read_bytes())
    damaged[damaged.index(images["sm_90"].read_bytes()) + 100] ^= 1
    Path("damaged.dbpack").write_bytes(damaged)
    if "split.dbpack" in arguments:
        devbin("pack", "k", "--side-files", "-o", "split.dbpack")
        Path("split.sm_9x.dbside").unlink()
    result = devbin("embed", *arguments, "--standalone", "--name=k", "-o", "gen", status=status)
    assert message in result.stderr
    assert list(Path().glob("gen/*")) == []


def test_a_users_file_is_not_overwritten():
    devbin("pack", "k", "-o", "k.dbpack")
    Path("k_data.bin").write_text("mine")
    error = devbin("embed", "k.dbpack", "--standalone", "--name=k", "-o", ".", status=2).stderr
    assert "'./k_data.bin' would be overwritten" in error
    assert Path("k_data.bin").read_text() == "mine"

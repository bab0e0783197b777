"""`devbin embed`: a pack reaches the program, however that is compiled and linked."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import devbin, package, run
from ptx_images import write_ptx
from runtime_programs import link_with_runtime

pytestmark = pytest.mark.usefixtures("images")

PRINT_IMAGE = Path(__file__).with_name("print_image.c")
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def clang(*flags):
    return [package("llvm-22") / "bin/clang", *flags]


def embed(pack, *options, name="kernels"):
    return devbin("embed", pack, "--name", name, "-o", "gen", *options).stdout.splitlines()


def packed(*inputs):
    devbin("pack", *inputs, "-o", "k.dbpack")
    return "k.dbpack"


def test_the_runtime_takes_an_hsa_isa_name_as_the_device(images):
    app = link_with_runtime(Path("app").resolve(), PRINT_IMAGE, *embed(packed("k")))
    name = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack+"
    chosen = subprocess.run([app, "k", name], capture_output=True, check=True).stdout
    assert chosen == images["gfx90a:xnack+"].read_bytes()


@pytest.mark.parametrize("method", ["assembly", "array"])
def test_a_stripped_program_holds_the_pack_for_itself_and_for_the_tool(images, method):
    sources = embed(packed("k", "--attribute", "tile=64"), "--method", method)
    flags = ["-O2", "-fdata-sections", "-Wl,--gc-sections,--fatal-warnings", "-s", "-std=c99"]
    link_with_runtime(Path("app"), *flags, *STRICT, PRINT_IMAGE, *sources)
    for device, target in [("sm_89", "sm_86"), ("gfx1152", "gfx11-generic")]:
        output = subprocess.run(["./app", "k", device], capture_output=True, check=True).stdout
        assert output == images[target].read_bytes()
        assert devbin("select", "app", "--device", device).stdout.strip() == target
    assert run("./app", "k", "sm_90", "tile").stdout == "64"


def test_two_packs_in_one_cxx_library_are_hidden_and_both_found():
    devbin("pack", "first=k", "-o", "first.dbpack")
    sources = embed("first.dbpack", name="first") + embed(packed("second=k"), name="second")
    Path("unity.cc").write_text("".join(f'#include "{s}"\n' for s in sources if s.endswith(".c")))
    assembly = [source for source in sources if source.endswith(".S")]
    run("c++", *STRICT, "-shared", "-fPIC", "unity.cc", *assembly, "-o", "libk.so")
    assert run("nm", "-D", "--defined-only", "libk.so").stdout == ""
    listed = json.loads(devbin("inspect", "libk.so", "--json").stdout)["images"]
    assert {image["module"] for image in listed} == {"first", "second"}


@pytest.mark.parametrize("lto", ["gcc", "thin", "full"])
def test_an_archive_built_for_lto_needs_the_pack_no_more(lto):
    compiler = ["cc", "-flto"] if lto == "gcc" else clang(f"-flto={lto}")
    run(*compiler, "-O2", "-c", *embed(packed("k")))
    archiver = "gcc-ar" if lto == "gcc" else package("llvm-22") / "bin/llvm-ar"
    run(archiver, "rc", "libk.a", "kernels.o", "kernels_data.o")
    os.remove("k.dbpack")
    linker = [*compiler, "-O2"] + ([] if lto == "gcc" else ["-fuse-ld=lld"])
    link_with_runtime(Path("app"), PRINT_IMAGE, "libk.a", compiler=linker)
    assert run("./app", "k", "sm_75").stdout == Path("k/k.ptx").read_text()


def test_the_named_variable_swaps_the_pack():
    sources = embed(packed("k"), "--override-variable", "MY_KERNELS")
    link_with_runtime(Path("app"), PRINT_IMAGE, *sources)
    trial = write_ptx(Path("trial.ptx"), comment="trial")
    devbin("pack", f"k={trial}", "-o", "trial.dbpack")
    assert run("./app", "k", "sm_75").stdout == Path("k/k.ptx").read_text()
    assert (
        run("./app", "k", "sm_75", env={"MY_KERNELS": "trial.dbpack"}).stdout == trial.read_text()
    )


@pytest.mark.parametrize("method", ["assembly", "array"])
def test_long_names_and_text_give_no_long_literal_or_file_name(images, method):
    module = "m" * 200
    text = write_ptx(Path("long.ptx"), comment="x" * 200_000)
    inputs = [f"{module}={text}", f"{module}={images['gfx90a:xnack+']}", "--compress", "none"]
    sources = embed(packed(*inputs), "--method", method)
    assert all(len(source) < 30 and ":" not in source for source in sources)
    assert (
        max(len(line) for source in sources for line in Path(source).read_text().split("\n")) < 250
    )
    link_with_runtime(Path("app"), PRINT_IMAGE, *sources)
    assert run("./app", module, "sm_75").stdout == text.read_text()


def test_a_damaged_image_spoils_no_other(images):
    pack = Path(packed("k", "--compress", "none"))
    damaged = bytearray(pack.read_bytes())
    damaged[damaged.index(images["sm_90"].read_bytes()) + 100] ^= 1
    pack.write_bytes(damaged)
    link_with_runtime(Path("app"), PRINT_IMAGE, *embed(pack))
    assert "sm_90 image of module 'k' is damaged" in run("./app", "k", "sm_90", status=4).stderr
    assert run("./app", "k", "sm_75").stdout == images["compute_75"].read_text()


def test_a_source_of_the_same_name_is_not_overwritten():
    Path("blas.c").write_text("the kernels")
    error = devbin("embed", packed("k"), "--name", "blas", "-o", ".", status=2).stderr
    assert "'./blas.c' would be overwritten" in error
    assert Path("blas.c").read_text() == "the kernels"
    assert not Path("blas.h").exists()


def test_a_pack_over_the_limit_points_to_side_files():
    size = Path(packed("k")).stat().st_size
    embed("k.dbpack", "--max-size", size)
    arguments = ["k.dbpack", "--name", "k", "-o", "rejected", "--max-size", size - 1]
    error = devbin("embed", *arguments, status=4).stderr
    assert f"there are {size} bytes to embed, and the limit is {size - 1}" in error
    assert "--side-files" in error
    assert not Path("rejected").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["k.dbpack", "--name", "a();int b"], 2, "not a C identifier"),
        (["k.dbpack", "--name", "../k"], 2, "not a C identifier"),
        (["k.dbpack", "--name", "3d"], 2, "not a C identifier"),
        (["k.dbpack", "--name", "devbin"], 2, "reserved for the runtime"),
        (["k.dbpack", "--name", "k", "--override-variable", 'A"'], 2, "environment variable"),
        (["k.dbpack", "--name", "k", "--max-size", "1G"], 2, "not a number of bytes"),
        (["k.dbpack", "--name", "k", "--flatten"], 2, "need --plain"),
        (["k.dbpack", "k.dbpack", "--name", "k"], 2, "takes one pack"),
        (["k/k.ptx", "--name", "k"], 4, "k/k.ptx: it is not a devbin pack"),
        (["absent", "--name", "k"], 4, "cannot read 'absent'"),
        (["cut", "--name", "k"], 4, "truncated"),
        (["twice", "--name", "k"], 4, "other bytes follow"),
        (["later", "--name", "k"], 4, "format version 3"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(arguments, status, message):
    pack = Path(packed("k")).read_bytes()
    Path("cut").write_bytes(pack[:-1])
    Path("twice").write_bytes(pack * 2)
    Path("later").write_bytes(pack[:8] + b"\3" + pack[9:])
    assert message in devbin("embed", *arguments, "-o", "gen", status=status).stderr
    assert not Path("gen").exists()

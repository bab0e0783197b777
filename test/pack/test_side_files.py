"""Packs whose images are in one file for each GPU family."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import devbin, run
from ptx_images import write_ptx
from runtime_programs import link_with_runtime
from specified_pack import read_pack

pytestmark = pytest.mark.usefixtures("images")

PRINT_IMAGE = Path(__file__).with_name("print_image.c")
NO_MATCH, BAD_PACK = 1, 4
FAMILIES = {"sm_86": "sm_8x", "sm_90": "sm_9x", "gfx1100": "gfx11", "gfx90a:xnack+": "gfx90a"}


def embedded(*options):
    devbin("pack", "k", "-o", "out/all.dbpack", "--side-files", *options)
    return devbin("embed", "out/all.dbpack", "--name", "kernels", "-o", "gen").stdout.splitlines()


def image_from(program, device):
    return subprocess.run([program, "k", device], capture_output=True, check=True).stdout


@pytest.mark.parametrize("compression", ["none", "best"])
def test_each_side_file_serves_without_the_others(images, compression):
    app = link_with_runtime(Path("bin/app"), PRINT_IMAGE, *embedded("--compress", compression))
    assert {path.name for path in Path("out").glob("*.dbside")} == {
        f"all.{family}.dbside" for family in [*FAMILIES.values(), "ptx"]
    }
    for device, family in FAMILIES.items():
        installed = shutil.copy(f"out/all.{family}.dbside", "bin")
        assert image_from(app, device) == images[device].read_bytes()
        os.remove(installed)


def test_a_missing_side_file_is_a_no_match_that_names_it():
    app = link_with_runtime(Path("bin/app").resolve(), PRINT_IMAGE, *embedded())
    # The working directory has the file, and does not count.
    error = run(app, "k", "gfx1100", cwd="out", status=NO_MATCH).stderr
    assert f"'{app.parent}/all.gfx11.dbside' is missing" in error


def test_side_files_are_found_from_the_library_that_holds_the_pack(images):
    sources = embedded("--side-file-dir", "../share/k")
    link_with_runtime(Path("tree/lib/libk.so"), "-shared", "-fPIC", PRINT_IMAGE, *sources)
    run("cc", "-Ltree/lib", "-lk", "-Wl,-rpath,$ORIGIN/moved tree/lib", "-o", "app")
    shutil.copytree("out", "tree/share/k")
    os.rename("tree", "moved tree")
    assert image_from("./app", "sm_90") == images["sm_90"].read_bytes()


def test_a_side_file_of_another_build_is_rejected():
    app = link_with_runtime(Path("bin/app"), PRINT_IMAGE, *embedded("--compress", "none"))
    write_ptx(Path("k/k.ptx"), comment="a later build")
    embedded("--compress", "none")
    shutil.copy("out/all.ptx.dbside", "bin")
    error = run(app, "k", "sm_75", status=BAD_PACK).stderr
    assert "'all.ptx.dbside' is damaged, or is from another build" in error


def test_packing_again_removes_only_its_own_unused_side_files(images):
    embedded()
    Path("out/other.gfx11.dbside").write_text("another pack's")
    os.remove("out/all.sm_9x.dbside")
    devbin("pack", f"k={images['sm_90']}", "-o", "out/all.dbpack", "--side-files")
    assert sorted(os.listdir("out")) == ["all.dbpack", "all.sm_9x.dbside", "other.gfx11.dbside"]
    assert [e.image for e in read_pack("out/all.dbpack")] == [images["sm_90"].read_bytes()]


def test_packs_whose_names_differ_after_a_dot_keep_their_side_files_apart(images):
    for name, target in [("k.v1", "sm_80"), ("k.v2", "sm_86"), ("k.v2", "sm_90")]:
        devbin("pack", f"k={images[target]}", "-o", f"out/{name}", "--side-files")
    assert sorted(os.listdir("out")) == ["k.v1", "k.v1.sm_8x.dbside", "k.v2", "k.v2.sm_9x.dbside"]
    assert [e.image for e in read_pack("out/k.v1")] == [images["sm_80"].read_bytes()]


def test_a_missing_side_file_is_a_missing_input_to_pack():
    embedded()
    os.remove("out/all.ptx.dbside")
    error = devbin("pack", "out/all.dbpack", "-o", "k.dbpack", status=4).stderr
    assert "all.ptx.dbside' is missing" in error

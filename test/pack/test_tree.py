"""devbin pack --tree"""

from pathlib import Path

import pytest

from formats.samples import inspect, save
from harness import devbin
from ptx_images import write_ptx

HINT = "devbin pack --tree"


def make_tree(images, files):
    for name, target in files.items():
        save(Path("tree"), name, images[target].read_bytes())


def packed(*arguments):
    devbin("pack", "--tree", *arguments, "-o", "p.dbpack")
    return sorted((image["module"], image["target"]) for image in inspect("p.dbpack"))


def test_each_path_less_its_target_is_a_module(images):
    cases = {
        "gfx1100/ops/gemm.co": ("ops.gemm", "gfx1100"),
        "ops/sm_80/gemm_sm_80.cubin": ("ops.gemm", "sm_80"),
        "ops/gemm/nvptx64-nvidia-cuda--sm_90.cubin": ("ops.gemm", "sm_90"),
        "gfx1100/norm.co": ("norm", "gfx11-generic"),
        "mul_sm_80.cubin": ("mul", "sm_80"),
        "sm_86-mul.cubin": ("mul", "sm_86"),
        "mul.sm90.cubin": ("mul", "sm_90"),
        "mul_75.ptx": ("mul", "compute_75"),
        "mul_gfx11-generic.hsaco": ("mul", "gfx11-generic"),
        "mul_gfx90a-xnack+.hsaco": ("mul", "gfx90a:xnack+"),
        "a_sm80_b.cubin": ("a_b", "sm_80"),
        "sm_80/a_sm80_c.cubin": ("a_sm80_c", "sm_80"),
        "sm_80/tile_80.cubin": ("tile_80", "sm_80"),
        "tile_64.cubin": ("tile_64", "sm_80"),
        "sm_90.cubin": ("tree", "sm_90"),
    }
    make_tree(images, {name: target for name, (_, target) in cases.items()})
    save(Path("tree"), "ops/table.csv", b"a,b\n")
    Path("tree/ops/loop").symlink_to("..")
    assert packed("tree") == sorted(cases.values())
    assert ("lib.ops.gemm", "sm_90") in packed("lib=tree")


def test_a_built_directory_in_a_tree_keeps_its_manifest(images):
    devbin("build", "k/k.ptx", "--targets", "sm_80", "-o", "tree/ops/k")
    assert packed("tree") == [("ops.k", "sm_80")]
    write_ptx(Path("k/k.ptx"), comment="changed")
    assert "stale" in devbin("pack", "--tree", "tree", "-o", "p.dbpack", status=1).stderr


def test_an_image_in_the_directory_of_another_target_is_rejected(images):
    make_tree(images, {"sm_80/k.cubin": "sm_90"})
    error = devbin("pack", "--tree", "tree", "-o", "p.dbpack", status=4).stderr
    assert "tree/sm_80/k.cubin: it is in a directory for sm_80, but holds sm_90 code" in error
    error = devbin("pack", "--tree", "k/k.ptx", "-o", "p.dbpack", status=2).stderr
    assert "--tree needs a directory" in error


@pytest.mark.parametrize(
    ("files", "inputs", "modules"),
    [
        ({"sm_80/a.ptx": 80, "sm_90/a.ptx": 90}, ["t"], {"t"}),
        ({"a_80.ptx": 80, "a_90.ptx": 90}, ["t/a_80.ptx", "t/a_90.ptx"], {"a_80", "a_90"}),
        ({"sm_80/ops/a.ptx": 80}, ["t"], None),
        ({"a_80.ptx": 80, "b_80.ptx": 80}, ["t"], None),
    ],
)
def test_without_the_flag_names_stay_and_a_note_names_it(images, files, inputs, modules):
    for name, sm in files.items():
        path = Path("t", name)
        write_ptx(path, sm=sm, kernels={path.name[0]: ["u64"]})
    assert HINT in devbin("pack", *inputs, "-o", "p.dbpack", status=0 if modules else 4).stderr
    if modules:
        assert {image["module"] for image in inspect("p.dbpack")} == modules
    assert HINT not in devbin("pack", "k", "-o", "p.dbpack").stderr

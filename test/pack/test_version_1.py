"""Packs of format version 1, which every release must read. Never make these files again.

They hold small PTX files, and one small kernel from ptxas 13.0 and clang 22:
    devbin pack gemm gemm@small=sm_80.cubin gemm@small=generic.hsaco gemm@small=xnack.hsaco
        copy=sm_80.cubin --attribute gemm@small:tile=16 --excludes gemm@small=sm_89
        --compress best -o compressed.dbpack
    devbin pack copy=small.ptx --compress none -o plain.dbpack
    devbin pack gemm=gemm/compute_75.ptx gemm=gemm/compute_80.ptx --side-files -o split.dbpack
"""

import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import devbin, run
from runtime_programs import link_with_runtime
from specified_pack import read_pack

FIXTURES = Path(__file__).with_name("version_1")
PRINT_IMAGE = Path(__file__).with_name("print_image.c")

# For each pack: the module, the target, a device that gets it, and the input file's SHA-256.
CONTENTS = {
    "compressed": [
        ("copy", "sm_80", "sm_89", "fd6cd0001b636359"),
        ("gemm", "compute_75", "sm_75", "c8fde773cb3d78e4"),
        ("gemm", "compute_80", "sm_80", "29269dc3a94f2004"),
        ("gemm", "compute_86", "sm_86", "e4e4f89c27c9717b"),
        ("gemm", "compute_89", "sm_89", "64bdc15ca2e630b8"),
        ("gemm", "compute_90", "sm_90", "60f2dc035c26c4f8"),
        ("gemm@small", "gfx11-generic", "gfx1152", "a170a1a50c9c58a2"),
        ("gemm@small", "gfx90a:xnack+", "gfx90a:xnack+", "7736d54d24f8c754"),
        ("gemm@small", "sm_80", "sm_86", "fd6cd0001b636359"),
    ],
    "plain": [
        ("copy", "compute_75", "sm_120", "5c23e7e4336726c9"),
    ],
    "split": [
        ("gemm", "compute_75", "sm_75", "c8fde773cb3d78e4"),
        ("gemm", "compute_80", "sm_90", "29269dc3a94f2004"),
    ],
}


def digest(image):
    return hashlib.sha256(image).hexdigest()[:16]


def program_with(name, directory):
    shutil.copytree(FIXTURES, directory, dirs_exist_ok=True)
    sources = devbin(
        "embed", directory / f"{name}.dbpack", "--name", "kernels", "-o", directory
    ).stdout
    return link_with_runtime(directory / "app", PRINT_IMAGE, *sources.splitlines())


@pytest.mark.parametrize("name", CONTENTS)
def test_the_runtime_reads_it(name, tmp_path):
    app = program_with(name, tmp_path)
    for module, _, device, expected in CONTENTS[name]:
        image = subprocess.run([app, module, device], capture_output=True, check=True).stdout
        assert digest(image) == expected


@pytest.mark.parametrize("name", CONTENTS)
def test_the_tool_reads_it(name, tmp_path):
    paths = devbin("extract", FIXTURES / f"{name}.dbpack", "-o", tmp_path).stdout.splitlines()
    assert [digest(Path(path).read_bytes()) for path in paths] == [row[3] for row in CONTENTS[name]]


@pytest.mark.parametrize("name", CONTENTS)
def test_the_specification_describes_it(name):
    entries = read_pack(FIXTURES / f"{name}.dbpack")
    assert [(e.target, digest(e.image)) for e in entries] == [row[1::2] for row in CONTENTS[name]]
    assert max(e.chain_length for e in entries) == {"compressed": 3, "plain": 1, "split": 2}[name]


def test_its_attributes_and_exclusions_hold(tmp_path):
    app = program_with("compressed", tmp_path)
    assert run(app, "gemm@small", "sm_80", "tile").stdout == "16"
    assert run(app, "gemm", "sm_80", "tile").stdout == "(none)"
    assert "exclude" in run(app, "gemm@small", "sm_89", status=1).stderr

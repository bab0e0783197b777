"""Whole libraries as their vendors ship them, against those vendors' own tools."""

import hashlib
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from formats.samples import inspect, llvm
from formats.vendor_tools import (
    as_readobj_gives_it,
    cubin_resources,
    cuda_library,
    cuobjdump,
    readobj_code_object,
    resources_of,
)
from harness import devbin, package, run

pytestmark = pytest.mark.opt_in


def digests(paths):
    return [hashlib.sha256(Path(path).read_bytes()).digest() for path in paths]


@pytest.mark.parametrize("name", ["libcurand.so", "libcublas.so", "libcudadevrt.a"])
def test_nvidias_libraries_give_the_cubins_that_cuobjdump_does(tmp_path, name):
    library = cuda_library(name)
    theirs = re.findall(r"ELF file +\d+: (\S+)", cuobjdump("-lelf", library))
    listed = inspect(library, "--list")
    assert theirs
    assert [image["target"] for image in listed if image["format"] == "cubin"] == [
        each.split(".")[-2] for each in theirs
    ]
    ptx_count = cuobjdump("-lptx", library).count("PTX file")
    assert Counter(image["format"] for image in listed) == {"cubin": len(theirs), "ptx": ptx_count}

    cuobjdump("-xelf", "all", library, cwd=tmp_path)
    ours = devbin("extract", library, "-o", tmp_path / "ours").stdout.splitlines()
    ours = [path for path in ours if path.endswith(".cubin")]
    assert digests(ours) == digests(tmp_path / each for each in theirs)

    for path in ours[:: len(ours) // 10]:
        (image,) = inspect(path)
        assert resources_of(image).items() <= cubin_resources(path).items()
    shutil.rmtree(tmp_path)


def test_libtorch_packs_as_it_is(tmp_path):
    library = next(package("torch").glob("lib/*/site-packages/torch/lib/libtorch_cuda.so"))
    pack = tmp_path / "torch.dbpack"
    try:
        notes = devbin("pack", library, "-o", pack, "--compress", "none").stderr
        packed = inspect(pack, "--list")
    finally:
        pack.unlink(missing_ok=True)
    assert len(notes) < 4000
    theirs = re.findall(r"ELF file +\d+: \S+\.(sm_\w+)\.cubin", cuobjdump("-lelf", library))
    assert theirs
    assert Counter(each["target"] for each in packed if each["format"] == "cubin") == Counter(
        theirs
    )


def test_cublaslt_partly_covers_hopper():
    result = devbin("coverage", cuda_library("libcublasLt.so"), "--require", "9.0", "--partial")
    answer = result.stdout[result.stdout.index("sm_90 (9.0): yes") :]
    assert "built for sm_100f" in answer and "built for sm_90" not in answer
    assert len(answer.splitlines()) <= 20
    assert max(map(len, result.stdout.splitlines())) <= 100
    assert len(result.stderr) < 1000


def test_rocsparse_gives_the_code_objects_that_llvm_does(tmp_path):
    library = next(package("rocsparse").glob("usr/lib/*/librocsparse.so.0"))
    ours = devbin("extract", library, "-o", tmp_path / "ours").stdout.splitlines()

    listing = run(llvm("llvm-readobj"), "--offloading", library).stdout
    theirs = []
    with open(library, "rb") as file:
        for target, offset, size in re.findall(r"amdhsa--(\S+)\t.*=(\d+)&size=(\d+)", listing):
            content = os.pread(file.fileno(), int(size), int(offset))
            theirs.append((target, hashlib.sha256(content).digest()))
    targets = [image["target"] for image in inspect(library, "--list")]
    assert theirs
    assert list(zip(targets, digests(ours), strict=True)) == theirs

    for path in ours[::20]:
        (image,) = inspect(path)
        assert as_readobj_gives_it(image) == readobj_code_object(path)
    shutil.rmtree(tmp_path)

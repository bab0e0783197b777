"""Packs of format version 2, which every later release must read. Never make these files again.

Modules m0 and m1 are test/corpus/tiled_gemm.c with two activations, from clang 22 and ptxas 13:
    devbin pack m0 m1 --compress best -o columns.dbpack
    devbin pack m0 m1 --side-files -o split.dbpack
"""

import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD_DIR, SOURCE_DIR, devbin, package, run
from runtime_programs import link_with_runtime
from specified_pack import read_pack

FIXTURES = Path(__file__).with_name("version_2")
PRINT_IMAGE = Path(__file__).with_name("print_image.c")

# The module, a device that gets the image, and the input file's SHA-256.
CONTENTS = [
    ("m0", "sm_90", "7534f6023561d4f9"),
    ("m0", "gfx90a", "06afd3075e4b7407"),
    ("m0", "sm_80", "212a5ee7f81162ef"),
    ("m1", "sm_90", "4de4817f9127fbbe"),
    ("m1", "gfx90a", "d6817874958d60ad"),
    ("m1", "sm_80", "ef2df09706cf4235"),
]


def digest(image):
    return hashlib.sha256(image).hexdigest()[:16]


def embedded(name, directory):
    shutil.copytree(FIXTURES, directory, dirs_exist_ok=True)
    pack = directory / f"{name}.dbpack"
    return devbin("embed", pack, "--name", "kernels", "-o", directory).stdout.splitlines()


def check_program(*command):
    for module, device, expected in CONTENTS:
        image = subprocess.run([*command, module, device], capture_output=True, check=True).stdout
        assert digest(image) == expected


@pytest.mark.parametrize("name", ["columns", "split"])
def test_the_runtime_and_the_specification_read_it(name, tmp_path):
    check_program(link_with_runtime(tmp_path / "app", PRINT_IMAGE, *embedded(name, tmp_path)))
    entries = read_pack(FIXTURES / f"{name}.dbpack")
    assert [digest(entry.image) for entry in entries] == [row[2] for row in CONTENTS]
    assert {tuple(entry.kernels) for entry in entries} == {("gemm",)}


@pytest.mark.opt_in
def test_the_runtime_decodes_it_on_aarch64(tmp_path):
    package("aarch64")
    libraries = package("aarch64-libs") / "usr/lib/aarch64-linux-gnu"
    build = tmp_path / "build"
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_FIND_ROOT_PATH": package("aarch64-libs"),
        "CMAKE_BUILD_TYPE": "Release",
        "DEVBIN_EXECUTABLE": BUILD_DIR / "bin/devbin",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", SOURCE_DIR, "-B", build, "-GNinja", *flags)
    run("cmake", "--build", build, "--target", "devbin_runtime")
    sources = [PRINT_IMAGE, *embedded("columns", tmp_path), build / "runtime/libdevbin.a"]
    options = [
        f"-I{SOURCE_DIR}/runtime/include",
        f"-L{libraries}",
        "-lzstd",
        "-lxxhash",
        "-lstdc++",
    ]
    run("aarch64-linux-gnu-gcc", *sources, *options, "-o", tmp_path / "app")
    search = f"LD_LIBRARY_PATH={libraries}"
    check_program("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", search, tmp_path / "app")

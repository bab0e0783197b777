"""devbin declares ROCr's and HIP's interfaces itself; here they meet AMD's own headers."""

import shutil
from pathlib import Path

import pytest

from harness import SOURCE_DIR, package, run

HERE = Path(__file__).parent


def check(library, *include_directories, status=0):
    includes = [f"-I{directory}" for directory in (*include_directories, SOURCE_DIR)]
    source = HERE / f"{library}_declarations.cc"
    return run("c++", "-std=c++20", "-fsyntax-only", "-w", *includes, source, status=status)


def test_hsa_agrees_with_rocr_6():
    check("hsa", package("rocm") / "include")


def test_hip_agrees_with_debians_hip_5():
    check("hip")


@pytest.mark.opt_in
def test_both_agree_with_the_rocm_7_headers_in_triton():
    (headers,) = package("triton").glob("lib/*/site-packages/triton/backends/amd/include")
    assert "HIP_VERSION_MAJOR 7" in (headers / "hip" / "hip_version.h").read_text()
    check("hip", headers)
    check("hsa", headers, package("rocm") / "include")


def test_a_wrong_declaration_is_noticed(tmp_path):
    header = Path("runtime/hip/hip_api.h")
    shutil.copytree(SOURCE_DIR / header.parent, tmp_path / header.parent)
    text = (tmp_path / header).read_text()
    (tmp_path / header).write_text(
        text.replace("HipError(void**, size_t)", "HipError(void**, int)")
    )
    assert "static assertion failed" in check("hip", tmp_path, status=None).stderr

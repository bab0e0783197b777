"""The CUDA backend against NVIDIA's own header and driver."""

from pathlib import Path

import pytest

from harness import BUILD_DIR, SOURCE_DIR, devbin, package, run

HERE = Path(__file__).parent
FAULTY_PTX = """
.version 7.0
.target sm_75
.address_size 64
.visible .entry scale() { no_such_instruction; ret; }
"""


def test_our_declarations_agree_with_cuda_h():
    includes = ["-I", SOURCE_DIR, "-isystem", package("cuda") / "include"]
    run("c++", "-std=c++20", "-fsyntax-only", *includes, HERE / "real_cuda" / "declarations.cc")


@pytest.mark.device("cuda")
def test_contexts_streams_and_logs_of_the_real_driver(tmp_path):
    devbin("build", HERE / "guests" / "scale.c", "--targets", "native", "-o", tmp_path / "good")
    (tmp_path / "faulty.ptx").write_text(FAULTY_PTX)
    inputs = ["good=good", "faulty=faulty.ptx"]
    devbin("pack", *inputs, "--compress", "none", "-o", "k.dbpack", cwd=tmp_path)
    program = BUILD_DIR / "test" / "runtime" / "cuda_contexts"
    assert "[  PASSED  ] 7 tests." in run(program, env={"TEST_PACK": tmp_path / "k.dbpack"}).stdout

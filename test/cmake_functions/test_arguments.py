"""A faulty call stops the configure step, and says what to do."""

import re

import pytest

from cmake_functions.project import NO_GPU_COMPILER, Project

K = "devbin_add_kernels(kernels"
HOST = f"{K} SOURCES k.c TARGETS host"

FAULTS = [
    (f"{K} SOURCE k.c)", "unknown keyword 'SOURCE'; closest is 'SOURCES'"),
    (f"{K} SOURCES k.c COPTS -O2)", "unknown keyword 'COPTS'"),
    (f"{K} SOURCES k.c DEFINITIONS A TARGET host)", "unknown keyword 'TARGET'"),
    (f"{HOST} STRICT yes)", "unknown keyword 'yes'"),
    (f"{K} SOURCES TARGETS host)", "SOURCES has no value"),
    (f"{K} SOURCES k.c TARGETS gfx924)", "closest is 'gfx942'"),
    (f"{HOST} MODE binary)", "unknown mode 'binary'; MODE is auto, prebuilt or source"),
    (f"set(DEVBIN_MODE fast)\n{HOST})", "unknown mode 'fast'; DEVBIN_MODE is"),
    (f"{HOST} COMPRESS most)", "COMPRESS: 'most' is not one of none fast best"),
    (f"{HOST} WAVE_SIZE wide)", "WAVE_SIZE: 'wide' is not a whole number"),
    (f"{HOST} CODE_OBJECT_VERSION 9)", "CODE_OBJECT_VERSION: '9' is not one of 4 5 6"),
    (f"{HOST} DEFINITIONS $<$<COMPILE_LANGUAGE:CUDA>:A>)", "use CUDA_OPTIONS, HIP_OPTIONS"),
    (f"{HOST} LINK_OPTIONS $<$<COMPILE_LANG_AND_ID:HIP,Clang>:-s>)", "use CUDA_OPTIONS"),
    (
        f"{HOST} PREBUILT_DIR p)\ndevbin_add_module(kernels m SOURCES k.c TARGETS host "
        "PREBUILT_DIR ./p/)",
        "is also that of devbin_add_kernels(kernels)",
    ),
    (f"{HOST} ATTRIBUTES cube)", "'cube' is not KEY=VALUE"),
    (f"{HOST} REQUIRE banana)", "REQUIRE: "),
    (f"{HOST} STANDALONE LAUNCHERS)", "LAUNCHERS needs the runtime, which STANDALONE"),
    (f"{HOST} STANDALONE COMPRESS best)", "COMPRESS needs the runtime"),
    (f"{HOST} SIDE_FILE_DIR x)", "need SIDE_FILES"),
    (f"{K} SOURCES k.c TARGETS $<1:host>)", "cannot take the generator expression"),
    (f"{K} SOURCES lost.c TARGETS host)", "the source 'lost.c' is missing"),
    (f"{K} TARGETS host)", "has no module"),
    (f"{K} TARGETS host MODE auto)", "the module is empty"),
    (f"{K} PREBUILT_DIR lost)", "PREBUILT_DIR 'lost' is missing or holds no images"),
    (f"{K} PREBUILT_DIR lost MODE source)", "the module has no SOURCES"),
    (f"{K} SOURCES k.c TARGETS sm_90 MODE prebuilt)", "add a PREBUILT_DIR"),
    (f"{K} SOURCES k.c TARGETS sm_90 MODE prebuilt PREBUILT_DIR p)", "sm_90.cubin is missing"),
    (f"{K} SOURCES k.c TARGETS gfx90a PREBUILT_DIR p)", "gfx90a.so is missing"),
    (f"{K} IMAGES lost.cubin)", "lost.cubin"),
    (f"{HOST} FOR host IMAGES k.c)", "move it before the first FOR"),
    (f"{K} SOURCES k.c TARGETS sm_80 SUPPORTS sm_90 STRICT)", "sm_80"),
    (f"{K} SOURCE_LIST lost.bzl)", "lost.bzl"),
    (f"{K} SOURCE_LIST list.bzl)", "list.bzl: 'lost.c' is missing"),
    (f"{HOST})\ntarget_sources(kernels PRIVATE k.cu)", "nothing would compile 'k.cu'"),
    (f"{HOST} SIDE_FILES s)\nadd_library(s STATIC k.c)", "'s' is no executable or shared"),
    (f"{K})", "the library 'kernels' has no module"),
    ("devbin_add_module(kernels m SOURCES k.c)", "call devbin_add_kernels(kernels) first"),
    (f"{HOST})\ndevbin_add_module(kernels kernels SOURCES k.c)", "already has a module"),
    (f"{HOST})\ndevbin_add_module(kernels a@b SOURCES k.c)", "'a@b' cannot name a module"),
    (f"{HOST})\ndevbin_add_module(kernels m COMPRESS best)", "move it to devbin_add_kernels"),
    ("devbin_embed_files(f FILE k.c)", "unknown keyword 'FILE"),
    ("devbin_embed_files(f FILES k.c FLAT)", "'FLAT' is neither a file nor a keyword"),
    ("devbin_embed_files(f FILES k.c STRIP_PREFIX)", "STRIP_PREFIX has no value"),
]


@pytest.fixture(scope="module")
def configured(tmp_path_factory, prefix):
    """One build directory for all, so that CMake examines the compiler once."""
    project = Project(tmp_path_factory.mktemp("faults"), prefix)
    project.write("list.bzl", 'SOURCES = ["lost.c"]')
    project.define("")
    project.configure(NO_GPU_COMPILER)
    return project


@pytest.mark.parametrize(("call", "message"), FAULTS)
def test_a_faulty_call_stops_the_configure_step(configured, call, message):
    configured.define(call)
    assert message in " ".join(configured.configure(status=1).split())


def test_a_macro_that_looks_like_a_keyword_gets_a_warning(configured):
    macros = "VARIANT_NAME big EXCLUDE_DEVICES NDEBUG FOO USE_FP16 TILE_SIZE=1 -DSTRICT_FP"
    configured.define(f"{HOST} DEFINITIONS {macros})")
    log = " ".join(configured.configure().split())
    assert "CMake Warning" in log
    assert re.findall(r"'(\w+)' is taken for a macro", log) == ["VARIANT_NAME", "EXCLUDE_DEVICES"]


def test_a_macro_that_has_since_become_a_keyword_stays_a_macro(configured):
    configured.define(
        f"{HOST} DEFINITIONS CHECKED TRITON N=1 HOST_LANES 64 DEFINITIONS STANDALONE)"
    )
    log = " ".join(configured.configure().split())
    assert re.findall(r"'(\w+)' is taken for a macro", log) == ["CHECKED", "TRITON", "STANDALONE"]


def test_an_explicit_toolchain_that_is_wrong_is_no_reason_to_fall_back(project):
    project.define(f"{K} SOURCES k.c TARGETS gfx90a)")
    log = project.configure("-DDEVBIN_LLVM_TOOLS_DIR=/no/llvm", status=1)
    assert "'/no/llvm' is not a directory" in log
    assert "DEVBIN_LLVM_TOOLS_DIR" in log


def test_an_executable_that_is_not_this_devbin_is_rejected(project):
    project.define("")
    log = project.configure("-DDEVBIN_EXECUTABLE=/bin/true", status=1)
    assert "'/bin/true' is not devbin" in log

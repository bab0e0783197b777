"""Bare images: what `inspect` reads from them, and which ones `pack` rejects."""

import re

import pytest

from formats import samples
from formats.samples import PARAMS, cubin, hsaco, inspect, llvm, old, params_of, patched, ptx, save
from formats.vendor_tools import (
    as_readobj_gives_it,
    cubin_resources,
    readobj_code_object,
    resources_of,
)
from harness import devbin

DEFAULT_AMD_TARGETS = [
    *("gfx9-generic", "gfx90a", "gfx9-4-generic", "gfx10-1-generic"),
    *("gfx10-3-generic", "gfx11-generic", "gfx12-generic"),
]


@pytest.fixture
def read(tmp_path):
    def read_one(content, name="image", *flags):
        (image,) = inspect(save(tmp_path, name, content), *flags)
        return image

    return read_one


@pytest.fixture
def rejection(tmp_path):
    def pack(content, name="image"):
        path = save(tmp_path, name, content)
        message = devbin("pack", path, "-o", tmp_path / "k.dbpack", status=4).stderr
        assert str(path) in message
        assert not (tmp_path / "k.dbpack").exists()
        return message

    return pack


@pytest.mark.parametrize("target", [*DEFAULT_AMD_TARGETS, "gfx942:sramecc-:xnack+", "gfx1250"])
def test_code_objects_agree_with_llvm_readobj(read, tmp_path, target):
    image = read(hsaco(target))
    assert (image["target"], image["format"], params_of(image)) == (target, "hsaco", PARAMS)
    assert as_readobj_gives_it(image) == readobj_code_object(tmp_path / "image")
    assert resources_of(image)["hungry"][1] == 256


@pytest.mark.parametrize(("version", "driver"), [(4, None), (5, "rocm-5.3"), (6, "rocm-6.2")])
def test_the_code_object_version_sets_the_minimum_driver(read, version, driver):
    image = read(hsaco("gfx90a:xnack-", f"-mcode-object-version={version}"))
    assert (image["target"], image["least_driver"]) == ("gfx90a:xnack-", driver)
    assert params_of(image) == PARAMS


def test_code_object_v3_is_read(read):
    image = read(old("code_object_v3.hsaco"))
    assert (image["target"], image["unloadable"]) == ("gfx906:sramecc-:xnack+", None)
    assert params_of(image) == PARAMS


def test_code_object_v2_is_identified(read):
    image = read(old("code_object_v2.hsaco"))
    assert image["target"] == "gfx906:sramecc-:xnack+"
    assert list(params_of(image)) == list(PARAMS)
    assert "code object v2" in image["unloadable"]


def test_a_processor_that_the_map_lacks_is_named_from_its_metadata(read):
    future = patched(hsaco("gfx1200"), 48, "<B", 0xEE).replace(b"gfx1200", b"gfx1999")
    assert read(future)["target"] == "gfx1999"


def test_a_row_of_the_users_map_names_a_processor(read, tmp_path):
    rows = save(tmp_path, "map.toml", b"[amdgpu.gfx1199]\nelf_mach = 0xee\n")
    future = patched(hsaco("gfx1200"), 48, "<B", 0xEE)
    assert read(future, "image", "--map", rows)["target"] == "gfx1199"


@pytest.mark.parametrize("sm", ["sm_75", "sm_90", "sm_90a", "sm_100a", "sm_120"])
def test_cubins_agree_with_cuobjdump(read, tmp_path, sm):
    image = read(cubin(sm))
    assert (image["target"], image["format"], image["least_driver"]) == (sm, "cubin", "cuda-13.0")
    assert params_of(image) == PARAMS
    assert resources_of(image) == cubin_resources(tmp_path / "image")
    assert resources_of(image)["hungry"][2] == 80


@pytest.mark.parametrize(
    ("sm", "abi", "driver"),
    [("sm_75", 7, "12.0"), ("sm_90a", 7, "12.0"), ("sm_120", 8, "12.8"), ("sm_120a", 8, "12.8")],
)
def test_the_cubin_layouts_of_cuda_12_are_read(read, tmp_path, sm, abi, driver):
    content = old(f"cuda_12_8.{sm}.cubin")
    assert (content[8], content[20]) == (abi, 0x80 if abi == 7 else 1)
    image = read(content)
    assert (image["target"], image["least_driver"]) == (sm, f"cuda-{driver}")
    assert params_of(image) == PARAMS
    assert resources_of(image) == cubin_resources(tmp_path / "image")


def test_an_sm_that_the_map_lacks_is_read(read):
    assert read(patched(cubin("sm_120"), 49, "<B", 150))["target"] == "sm_150"


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("nvptx64-nvidia-cuda--sm_100f.cubin", "sm_100f"),
        ("gemm.SM_100F.cubin", "sm_100f"),
        ("gemm.sm_103.cubin", "sm_100"),
        ("gfx_blit.cubin", "sm_100"),
    ],
)
def test_a_name_adds_the_family_suffix_that_a_cubin_does_not_record(read, name, target):
    assert read(cubin("sm_100f"), name)["target"] == target


AWKWARD_PTX = b"""/* .version 1.0 { */ .version 8.5 // .entry ghost() {
.target sm_80, texmode_unified
.address_size 64
.file 1 "a{b.cu"
.global .u32 table[2] = {1, 2};
.extern .entry elsewhere(.param .u32 n);
.func helper(.param .u64 p) { { ret; } /* } */ }
.visible .entry bare { ret; }
.entry mixed(.param .u8 a, .param .u64 .ptr.global.align 16 b, .param .u16 c,
             .param .align 0x10 .b8 d[3], .param .f32 e[010], .param .align 2 .b8 f[2])
.maxntid 32, 4 .pragma "nounroll"; { ret; }
.entry large(.param .u32 a, .param .align 8 .b8 b[20000]) .reqntid 8,2 { ret; }
"""


def test_ptx_parameters_lie_where_ptxas_puts_them(read):
    from_text, assembled = read(AWKWARD_PTX), read(cubin("sm_80", "-c", source=AWKWARD_PTX))
    assert (from_text["target"], from_text["least_driver"]) == ("compute_80", "cuda-12.5")
    assert params_of(from_text) == params_of(assembled)
    assert params_of(from_text)["large"] == [(0, 4), (8, 20000)]
    for image in from_text, assembled:
        _, large, mixed = image["kernels"]
        assert (large["required_block"], mixed["max_threads"]) == ([8, 2, 1], 128)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text + b"\0\0\0",
    ],
    ids=["crlf", "byte-order mark", "nul padding"],
)
def test_ptx_as_people_save_it_gives_the_clean_files_result(read, saved):
    image = read(saved(ptx("sm_90a", "8.0")), "noyau é.PTX")
    assert (image["target"], image["least_driver"]) == ("compute_90a", "cuda-12.0")
    assert (params_of(image), image["unloadable"]) == (PARAMS, None)


def test_a_host_image_has_the_parameters_of_its_source(tmp_path):
    source = b"#include <devbin/kernel.h>\nDEVBIN_KERNEL void k(char c, double d, int* p) {}\n"
    devbin("build", save(tmp_path, "k.c", source), "--targets", "host", "-o", tmp_path / "blas")
    (image,) = inspect(tmp_path / "blas" / "host--host.so")
    assert (image["module"], image["target"]) == ("blas", "host")
    assert params_of(image) == {"k": [(0, 1), (8, 8), (16, 8)]}


def test_the_text_shows_parameters_resources_and_totals(tmp_path):
    text = devbin("inspect", save(tmp_path, "blas.hsaco", hsaco("gfx11-generic"))).stdout
    size = len(hsaco("gfx11-generic"))
    assert text.startswith(f"blas: gfx11-generic, hsaco, {size} bytes\n  minimum driver: rocm-6.4")
    assert "saxpy\n    parameters: 4 bytes at 0, pointer at 8, pointer at 16, 4 bytes at 24" in text
    assert re.search(r"hungry\n.*\n    \d+ registers, 256 bytes shared, \d+ bytes scratch", text)
    assert re.search(rf"gfx11-generic +1 +{size} +{size}\n", text)


def stripped(flag):
    return samples.output_of(llvm("llvm-strip"), flag, "k", "-o", "out", k=hsaco("gfx90a"))


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 7256\n"
UNSOUND = {
    "lfs pointer": (lambda: LFS_POINTER, "git lfs pull"),
    "empty": (lambda: b"", "it is empty"),
    "other text": (lambda: b"<html>404</html>", "not a device image"),
    "bitcode": (lambda: hsaco("gfx90a", "-c", "-emit-llvm"), "LLVM bitcode"),
    "cubin less its last byte": (lambda: cubin("sm_90")[:-1], "truncated"),
    "cubin cut in its header": (lambda: cubin("sm_90")[:10], "truncated"),
    "half a code object": (lambda: hsaco("gfx90a")[:3000], "truncated"),
    "half of a ptx kernel": (lambda: ptx()[: ptx().index(b"ret;")], "truncated"),
    "ptx with an accent": (lambda: "\n// é\n".encode() + ptx(), "line 2 holds a non-ASCII"),
    "ptx in utf-16": (lambda: ptx().decode().encode("utf-16"), "UTF-16"),
    "unlinked cubin": (lambda: cubin("sm_90", "-c"), "link it with nvlink"),
    "unlinked code object": (lambda: hsaco("gfx90a", "-c"), "ld.lld -shared"),
    "no symtab": (lambda: stripped("--strip-all"), "stripped of .symtab"),
    "no sections": (lambda: stripped("--strip-sections"), "stripped of .symtab"),
    "undeclared ascend": (samples.ascend_object, "does not show its SoC"),
}


@pytest.mark.parametrize("case", UNSOUND)
def test_an_unsound_file_is_rejected_with_its_cause(rejection, case):
    make, cause = UNSOUND[case]
    assert cause in rejection(make(), "k.sm_90.cubin" if case == "lfs pointer" else "image")


@pytest.mark.parametrize(
    ("name", "make", "held"),
    [
        ("k.sm_90.cubin", lambda: cubin("sm_75"), "sm_75"),
        ("nvptx64-nvidia-cuda--sm_90.cubin", lambda: cubin("sm_90a"), "sm_90a"),
        ("nvptx64-nvidia-cuda--sm_75.cubin", ptx, "compute_75"),
        ("amdgcn-amd-amdhsa--gfx90a_xnack+.so", lambda: hsaco("gfx90a"), "gfx90a"),
        ("amdgcn-amd-amdhsa--gfx1100.so", lambda: hsaco("gfx11-generic"), "gfx11-generic"),
    ],
)
def test_a_name_that_contradicts_the_content_is_rejected(rejection, name, make, held):
    assert re.search(f"mislabelled.* holds {held} code", rejection(make(), name))

"""Vendors' containers and host files return exactly the images that went in."""

import json
import struct

import pytest

from formats import samples
from formats.samples import (
    PARAMS,
    archive,
    bundle,
    cubin,
    extract,
    fatbin,
    host_object,
    hsaco,
    inspect,
    llvm,
    make_pack,
    old,
    params_of,
    ptx,
    save,
    tool,
)
from formats.vendor_tools import cuobjdump
from harness import devbin, run


def amd_images():
    return {target: hsaco(target) for target in ("gfx90a:xnack-", "gfx11-generic")}


def cubins():
    return {sm: cubin(sm) for sm in ("sm_75", "sm_90a", "sm_100f")}


def assert_holds(path, images):
    found = inspect(path)
    extracted = extract(path, path.with_name("extracted"))
    assert len(found) == len(extracted) == len(images)
    assert (
        dict(zip((image["target"] for image in found), extracted.values(), strict=True)) == images
    )
    assert all(params_of(image) == PARAMS for image in found)
    listed = inspect(path, "--list")
    assert listed == [{key: image[key] for key in listed[0]} for image in found]
    assert [image["size"] for image in found] == [len(each) for each in extracted.values()]
    return found


@pytest.mark.parametrize("mode", ["none", "speed", "size"])
def test_fatbin_cubins(tmp_path, mode):
    found = assert_holds(save(tmp_path, "k.fatbin", fatbin(cubins(), mode)), cubins())
    assert all((image["stored_size"] < image["size"]) == (mode != "none") for image in found)


@pytest.mark.parametrize("mode", ["none", "speed", "size", "cuda 12.8"])
def test_fatbin_ptx_comes_out_as_text_that_assembles(tmp_path, mode):
    content = old("cuda_12_8.fatbin") if " " in mode else fatbin({"compute_75": ptx()}, mode)
    text = extract(save(tmp_path, "k.fatbin", content), tmp_path / "out")[
        "k/nvptx64-nvidia-cuda--compute_75.ptx"
    ]
    assert b"\0" not in text
    assert cubin("sm_75", source=text) == cubin("sm_75")


@pytest.mark.parametrize("version", [None, 2, 3, "zlib", "zstd"])
def test_bundles_are_known_by_content_whatever_their_name(tmp_path, version):
    plain = bundle(amd_images())
    content = samples.bundle_v1(plain, version) if version in ("zlib", "zstd") else None
    path = save(tmp_path, "k.hsaco", content or bundle(amd_images(), version))
    assert run(llvm("clang-offload-bundler"), "--list", "--type=bc", f"--input={path}").stdout
    assert_holds(path, amd_images())
    devbin("pack", path, "-o", tmp_path / "pack" / "k.dbpack")
    assert_holds(tmp_path / "pack" / "k.dbpack", amd_images())


def test_bundles_back_to_back_are_not_split_at_a_magic_inside_one(tmp_path):
    decoy = {"gfx90a": hsaco("gfx90a") + b"CCOB\x02\0\x01\0"}
    stored = samples.bundle_v1(bundle(decoy), "zlib", level=0)
    assert stored.count(b"CCOB") == 2
    parts = [stored, bundle(decoy), bundle(decoy, 3), samples.bundle_v1(bundle(decoy), "zstd")]
    path = save(tmp_path, "libk.o", host_object(".hip_fatbin", bytes(5).join(parts)))
    modules = ["libk", "libk.2", "libk.3", "libk.4"]
    assert extract(path, tmp_path / "out") == {
        f"{module}/amdgcn-amd-amdhsa--gfx90a.so": decoy["gfx90a"] for module in modules
    }


def test_offload_binaries_in_a_row_are_one_module(tmp_path):
    images = {"gfx90a": hsaco("gfx90a"), "sm_75": cubin("sm_75")}
    found = assert_holds(save(tmp_path, "k.bin", samples.offload_binary(images)), images)
    assert {image["module"] for image in found} == {"k"}


def test_an_object_that_the_bundler_gave_a_section_for_each_entry(tmp_path):
    targets = f"--targets={samples.HOST_ENTRY},hip-amdgcn-amd-amdhsa--gfx90a"
    command = [llvm("clang-offload-bundler"), "--type=o", targets, "--input=a", "--input=b"]
    content = samples.output_of(
        *command, "--output=out", a=host_object(".rodata", b"x"), b=hsaco("gfx90a")
    )
    assert_holds(save(tmp_path, "k.o", content), {"gfx90a": hsaco("gfx90a")})


@pytest.mark.parametrize("version", [None, 3])
def test_code_that_is_not_an_image_is_noted_and_not_listed(tmp_path, version):
    images = {"gfx90a": hsaco("gfx90a"), "gfx942": hsaco("gfx90a", "-c", "-emit-llvm")}
    result = devbin("inspect", "--json", "--list", save(tmp_path, "k", bundle(images, version)))
    assert [image["target"] for image in json.loads(result.stdout)["images"]] == ["gfx90a"]
    assert "skipped LLVM bitcode (1 entry)" in result.stderr


@pytest.mark.parametrize("kind", ["gnu", "bsd"])
def test_archives(tmp_path, kind):
    members = {
        "a_member_with_a_long_name.o": host_object(".nv_fatbin", fatbin(cubins(), "size")),
        "notes.txt": b"odd",
        "amd.o": host_object(".hip_fatbin", bundle(amd_images())),
    }
    assert_holds(save(tmp_path, "libk.a", archive(members, kind)), cubins() | amd_images())


def test_an_nvcc_library_gives_the_cubins_that_cuobjdump_does(tmp_path):
    source = save(tmp_path, "k.cu", b"__global__ void k(int* p) { *p = 1; }\n")
    codes = [
        "-gencode=arch=compute_80,code=[sm_80,compute_80]",
        "-gencode=arch=compute_90a,code=sm_90a",
    ]
    run(
        tool("cuda", "nvcc"),
        *codes,
        "-Xfatbin=-compress-all",
        "-Xcompiler=-fPIC",
        "-c",
        source,
        cwd=tmp_path,
    )
    run("cc", "-shared", "-s", "k.o", "-o", "libk.so", cwd=tmp_path)
    cuobjdump("-xelf", "all", "libk.so", cwd=tmp_path)
    theirs = sorted(path.read_bytes() for path in tmp_path.glob("*.cubin"))
    ours = extract(tmp_path / "libk.so", tmp_path / "out")
    assert len(theirs) == 2
    assert sorted(ours[name] for name in ours if name.endswith(".cubin")) == theirs
    assert len(ours) == 3


@pytest.mark.parametrize("method", ["assembly", "array"])
@pytest.mark.parametrize("strip", ["--strip-all", "--strip-sections"])
def test_a_pack_is_found_in_a_stripped_library(tmp_path, method, strip):
    images = cubins() | amd_images()
    named = [(f"k.{target}.bin", content) for target, content in images.items()]
    pack = make_pack(tmp_path, {"blas": named}, "--compress", "none")
    sources = devbin("embed", pack, "--name", "blas", "-o", tmp_path, "--method", method).stdout
    run("cc", "-shared", "-fPIC", *sources.splitlines(), "-o", tmp_path / "lib.so")
    run(llvm("llvm-strip"), strip, tmp_path / "lib.so")
    assert {image["module"] for image in assert_holds(tmp_path / "lib.so", images)} == {"blas"}
    assert devbin("select", tmp_path / "lib.so", "--device", "sm_103").stdout == "sm_100f\n"


def test_images_in_a_programs_own_arrays_are_found(tmp_path):
    data = [b"CCOB", b"__CLANG_OFFLOAD_BUNDLE__", hsaco("gfx90a"), b"\x7fELF", fatbin(cubins())]
    path = save(tmp_path, "k.o", host_object(".rodata", b"text".join(data)))
    assert_holds(path, {"gfx90a": hsaco("gfx90a")} | cubins())


def test_a_cubin_in_an_array_may_end_with_a_section_of_nvidias_own_type(tmp_path):
    image = cubin("sm_75")
    (table,), (count,) = struct.unpack_from("<Q", image, 40), struct.unpack_from("<H", image, 60)
    headers = [
        (at, *struct.unpack_from("<4xI16xQQ", image, at))
        for at in range(table, table + 64 * count, 64)
    ]
    at, _, offset, size = next(header for header in headers if header[1] == 0x70000000)
    moved = samples.patched(image, at + 24, "<Q", len(image)) + image[offset : offset + size]
    assert_holds(save(tmp_path, "k.o", host_object(".rodata", moved + b"more")), {"sm_75": moved})


def test_a_program_without_images_is_empty_to_inspect_and_a_no_to_the_others(tmp_path):
    path = save(tmp_path, "k.o", host_object(".rodata", b"text"))
    assert inspect(path) == []
    assert "holds no device images" in devbin("extract", path, "-o", tmp_path, status=1).stderr
    devbin("coverage", path, "--require", "sm_80", status=1)


def test_images_that_share_a_name_are_extracted_apart(tmp_path):
    twins = [old("cuda_12_8.sm_120.cubin"), cubin("sm_120")]
    pack = make_pack(tmp_path, {"gemm": twins, "gemm@wide": twins[:1], "gemm-2": [cubin("sm_75")]})
    files = extract(pack, tmp_path / "out")
    assert sorted(files.values()) == sorted([*twins, twins[0], cubin("sm_75")])
    assert files["gemm/wide/nvptx64-nvidia-cuda--sm_120.cubin"] == twins[0]


def test_sizes_are_totalled_for_each_target(tmp_path):
    modules = {"a": [cubin("sm_75"), hsaco("gfx90a")], "b": [old("cuda_12_8.sm_75.cubin")]}
    pack = make_pack(tmp_path, modules, "--compress", "best")
    totals = json.loads(devbin("inspect", "--list", "--json", pack).stdout)["targets"]
    assert {total["target"]: (total["images"], total["size"]) for total in totals} == {
        "sm_75": (2, len(modules["a"][0]) + len(modules["b"][0])),
        "gfx90a": (1, len(hsaco("gfx90a"))),
    }
    assert 0 < sum(total["stored_size"] for total in totals) < pack.stat().st_size


def test_equal_images_count_once_in_the_stored_total(tmp_path):
    pack = make_pack(tmp_path, {name: [cubin("sm_75")] for name in "abc"})
    for flags in [], ["--module", "c"]:
        found = json.loads(devbin("inspect", "--list", "--json", pack, *flags).stdout)
        assert found["targets"][0]["stored_size"] == found["images"][0]["stored_size"]


def test_a_listing_expands_no_fatbin_entry(tmp_path):
    content = fatbin({"sm_75": cubin("sm_75")}, "size").replace(b"\x28\xb5\x2f\xfd", b"rot!")
    path = save(tmp_path, "k.fatbin", content)
    assert inspect(path, "--list")[0]["size"] == len(cubin("sm_75"))
    assert f"{path}: entry 1: it is damaged" in devbin("inspect", path, status=4).stderr


@pytest.mark.device("cuda")
@pytest.mark.parametrize("mode", ["speed", "size"])
def test_a_cubin_out_of_a_compressed_fatbin_runs_when_packed_again(tmp_path, mode):
    (sm,) = devbin("targets", "native").stdout.split()[:1]
    source = b"""extern "C" __global__ void saxpy(float a, const float* x, float* y) {
      y[threadIdx.x] += a * x[threadIdx.x];
    }"""
    flags = [f"-gencode=arch={sm.replace('sm', 'compute')},code={sm}", f"--compress-mode={mode}"]
    flags += ["-Xfatbin=-compress-all", "-fatbin", save(tmp_path, "k.cu", source)]
    run(tool("cuda", "nvcc"), *flags, "-o", tmp_path / "k.fatbin")
    (entry,) = inspect(tmp_path / "k.fatbin")
    assert entry["stored_size"] < entry["size"]

    extract(tmp_path / "k.fatbin", tmp_path / "out")
    devbin("pack", tmp_path / "out" / "k", "-o", tmp_path / "k.dbpack")
    launch = ["--device", "cuda:0", "--grid", "1", "--block", "4", "--json"]
    arguments = ["--arg", "f32=2", "--arg", "f32[4]=iota", "--arg", "f32[4]=1"]
    result = json.loads(devbin("run", tmp_path / "k.dbpack", *launch, *arguments).stdout)
    assert (result["target"], result["buffers"][1]) == (sm, [1, 3, 5, 7])

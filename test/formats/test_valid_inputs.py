"""Unusual images and containers that are valid, beside the invalid ones that resemble them."""

import random
import struct

import pytest

from formats import samples
from formats.samples import (
    bundle,
    cubin,
    extract,
    fatbin,
    host_object,
    hsaco,
    inspect,
    llvm,
    make_pack,
    output_of,
    params_of,
    patched,
    ptx,
    save,
)
from harness import DEVBIN, devbin, run

AMD_KERNEL = "__attribute__((amdgpu_kernel)) void k(int* p, int n, int pad) { p[0] = n; }"
FOREIGN = b"code for another vendor's GPU, in its own format"


def targets_in(path):
    return [image["target"] for image in inspect(path)]


@pytest.mark.parametrize(
    "flags",
    ["", "--compress-mode=speed", "--ident=k.cu", "--ident=eight.cu --cmdline=--verbose"],
)
def test_a_concatenated_fatbin_gives_back_each_image(tmp_path, flags):
    cubins = {sm: cubin(sm) for sm in ["sm_80", "sm_90", "sm_90a", "sm_100f", "sm_120f"]}
    texts = {"compute_75": ptx(), "compute_80": ptx("sm_80", "7.0")}
    path = save(tmp_path, "k.fatbin", samples.concatenated_fatbin(texts | cubins, *flags.split()))
    assert {image["target"]: params_of(image) for image in inspect(path)} == dict.fromkeys(
        texts | cubins, samples.PARAMS
    )
    devbin("pack", path, "-o", tmp_path / "k.dbpack")
    for source in path, tmp_path / "k.dbpack":
        files = extract(source, tmp_path / source.suffix[1:])
        assert {sm: files[f"k/nvptx64-nvidia-cuda--{sm}.cubin"] for sm in cubins} == cubins


@pytest.mark.parametrize(
    ("offset", "layout", "value"),
    [(64, "<I", 1000), (72 + 8, "<Q", 1 << 40), (72 + 64 + 4, "<I", 0)],
    ids=["count", "size", "overlap"],
)
def test_a_concatenated_entry_with_a_false_table_is_rejected(tmp_path, offset, layout, value):
    content = samples.concatenated_fatbin({sm: cubin(sm) for sm in ["sm_80", "sm_90"]})
    assert struct.unpack_from("<H", content, 16) == (0x100,)
    path = save(tmp_path, "k", patched(content, 16 + offset, layout, value))
    assert "concatenated fatbin entry" in devbin("inspect", "--list", path, status=4).stderr


def test_an_offload_binary_of_version_2_holds_several_images(tmp_path):
    images = [hsaco("gfx90a:xnack-"), cubin("sm_100f")]
    entries = [
        ({"properties": "none"}, None),
        ({"triple": "amdgcn-amd-amdhsa", "arch": "gfx90a:xnack-"}, images[0]),
        ({"arch": "sm_100f", "triple": "nvptx64-nvidia-cuda"}, images[1]),
        ({"triple": "spir64_gen-unknown-unknown"}, FOREIGN),
    ]
    content = samples.offload_binary_v2(entries)
    path = save(tmp_path, "k.o", host_object(".llvm.offloading", content))
    assert targets_in(path) == ["gfx90a:xnack-", "sm_100f"]
    assert list(extract(path, tmp_path / "out").values()) == images
    later = save(tmp_path, "later", patched(content, 4, "<I", 3))
    assert "use a later devbin" in devbin("inspect", later, status=4).stderr


def with_bundle_section(entry_id):
    members = {
        "a.o": host_object(f"__CLANG_OFFLOAD_BUNDLE__{entry_id}", FOREIGN),
        "b.o": host_object(".nv_fatbin", fatbin({"sm_80": cubin("sm_80")})),
    }
    return output_of("cc", "-shared", *members, "-o", "out", **members)


@pytest.mark.parametrize(
    ("entry_id", "name"), [("sycl-spir64_gen", "SYCL code"), ("openmp-spir64", "code for spir64")]
)
def test_a_section_for_another_vendor_is_skipped_with_a_note(tmp_path, entry_id, name):
    path = save(tmp_path, "libk.so", with_bundle_section(entry_id))
    assert targets_in(path) == ["sm_80"]
    assert name in devbin("pack", path, "-o", tmp_path / "k.dbpack").stderr


def test_a_section_for_amd_that_holds_no_image_is_an_error(tmp_path):
    path = save(tmp_path, "libk.so", with_bundle_section("hipv4-amdgcn-amd-amdhsa--gfx90a"))
    assert "not a device image" in devbin("inspect", path, status=4).stderr


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_a_bundle_entry_for_another_vendor_is_skipped(tmp_path, flags):
    ids = f"{samples.HOST_ENTRY},openmp-spir64-unknown-unknown-,openmp-amdgcn-amd-amdhsa--gfx90a"
    files = {"host": b"", "intel": FOREIGN, "amd": hsaco("gfx90a")}
    command = [llvm("clang-offload-bundler"), "--type=bc", f"--targets={ids}", "--output=out"]
    content = output_of(*command, *flags, *(f"--input={name}" for name in files), **files)
    assert targets_in(save(tmp_path, "k", content)) == ["gfx90a"]


def amd_kernel_with(edits):
    clang = [llvm("clang"), "--target=amdgcn-amd-amdhsa", "-mcpu=gfx950", "-nogpulib", "-o", "out"]
    text = output_of(*clang, "-O2", "-S", "-x", "c", "k", k=AMD_KERNEL.encode()).decode()
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return output_of(*clang, "-x", "assembler", "k", k=text.encode())


def test_padding_past_the_argument_block_is_listed_and_packed(tmp_path):
    image = amd_kernel_with({"kernarg_segment_size: 16": "kernarg_segment_size: 12"})
    (packed,) = inspect(make_pack(tmp_path, {"k": [image]}))
    assert params_of(packed) == {"k": [(0, 8), (8, 4), (12, 4)]}


def test_an_argument_far_outside_its_block_is_still_damage(tmp_path):
    path = save(tmp_path, "k", amd_kernel_with({".offset:         12": ".offset:         400"}))
    assert "is outside its argument block" in devbin("inspect", path, status=4).stderr


def test_only_the_features_that_a_processor_can_select_are_read(tmp_path):
    def target_with_flags(processor, change):
        image = hsaco(processor)
        (flags,) = struct.unpack_from("<I", image, 48)
        return targets_in(save(tmp_path, "k", patched(image, 48, "<I", change(flags))))

    assert target_with_flags("gfx1250", lambda flags: flags | 0x300) == ["gfx1250"]
    assert target_with_flags("gfx1250", lambda flags: flags & ~0xFF | 0x3EB) == ["gfx1250-strict"]
    assert target_with_flags("gfx90a", lambda flags: flags | 0x300) == ["gfx90a:xnack+"]


@pytest.mark.parametrize("kind", ["constructor", "destructor"])
def test_device_constructors_for_cuda_are_rejected(tmp_path, kind):
    source = f"""
        volatile int value;
        __attribute__(({kind})) void set(void) {{ value = 3; }}
        __attribute__((device_kernel)) void k(int* p) {{ *p = value; }}
    """
    path = save(tmp_path, "k.c", source.encode())
    clang = [llvm("clang"), "--target=nvptx64-nvidia-cuda", "-march=sm_80", "--cuda-feature=+ptx70"]
    text = output_of(*clang, "-O2", "-S", path, "-o", "out")
    reason = f"it has a device {kind}, which the CUDA driver never runs"
    for image in save(tmp_path, "k.ptx", text), save(tmp_path, "k", cubin("sm_80", source=text)):
        assert reason in inspect(image)[0]["unsupported"]
        assert reason in devbin("pack", image, "-o", tmp_path / "k.dbpack", status=4).stderr
    for target in "sm_80", "compute_80":
        result = devbin("build", path, "--targets", target, "-o", tmp_path / "o", status=None)
        assert kind in result.stderr


@pytest.mark.parametrize("compressed", [False, True])
def test_extract_holds_one_image_at_a_time(tmp_path, compressed):
    processors = [*range(1010, 1014), *range(1030, 1037), *range(1100, 1104), 1150]
    filler = random.Random(0).randbytes(1 << 16) * 128
    content = bundle({f"gfx{name}": hsaco(f"gfx{name}") + filler for name in processors})
    path = save(tmp_path, "k", samples.bundle_v1(content, "zstd") if compressed else content)
    result = run("/usr/bin/time", "-f", "%M", DEVBIN, "extract", path, "-o", tmp_path / "out")
    files = list((tmp_path / "out/k").iterdir())
    assert [file.read_bytes().endswith(filler) for file in files] == [True] * len(processors)
    assert int(result.stderr) * 1024 < len(content) / 2
    for file in [path, *files]:
        file.unlink()

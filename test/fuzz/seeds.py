"""Sound inputs for each fuzzer to start from, made by the real tools."""

import struct
import tempfile
import zipfile
from pathlib import Path

from formats import samples
from formats.samples import archive, bundle, cubin, fatbin, host_object, hsaco, old, patched, ptx
from shrink.hand_linked import link, link_for_aarch64
from specified_columns import decode_code
from specified_pack import Pack

SMALL_PTX = b""".version 8.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 .ptr.global.align 8 p, .param .align 4 .b8 s[0x10]) .maxntid 64,2
{ /* } */ ret; }
"""


def small_cubin():
    return cubin("sm_75", source=SMALL_PTX)


def without_checksums(pack):
    """The fuzzer's reader takes zeros for right. docs/pack-format.md has the offsets."""
    content = patched(pack.data, 56, "8x")
    for index in range(pack.count):
        entry = pack.entries + 104 * index
        content = patched(patched(content, entry + 80, "16x"), entry + 100, "4x")
        strings, (offset, _, _, _, codec, link, *_) = pack.fields(index)
        if pack.version == 2 and codec != 0 and not strings[10]:
            for stream in filter(None, [offset, link]):
                content = patched(content, stream, "4x")
    return content


def sample_packs(*settings):
    modules = {
        "a": [SMALL_PTX, SMALL_PTX.replace(b"sm_75", b"sm_80"), small_cubin()],
        "b@wide": [hsaco("gfx11-generic")],
        "c": [cubin("sm_90"), cubin("sm_100a"), hsaco("gfx90a:xnack+")],
    }
    for flags in settings:
        with tempfile.TemporaryDirectory() as directory:
            yield Pack(samples.make_pack(Path(directory), modules, "--compress", *flags))


def packs():
    settings = [
        ["none"],
        ["best", "--attribute=k=v", "--excludes=sm_86"],
        ["fast", "--side-files"],
        ["fast", "--format-version=1"],
    ]
    return map(without_checksums, sample_packs(*settings))


def column_streams():
    for pack in sample_packs(["fast"]):
        for index in range(pack.count):
            _, (_, _, image_size, table_size, codec, *_) = pack.fields(index)
            data, *code = (chain[-1] for chain in pack.chains(index))
            if codec == 2:
                yield struct.pack("<HB", image_size + 1 + table_size, 0) + data
            for stream in code:
                yield struct.pack("<HB", len(decode_code(stream)), 1) + stream


def elf_files():
    yield from (path.read_bytes() for path in samples.OLD_TOOLS.glob("*.hsaco"))
    yield from (old("cuda_12_8.sm_90a.cubin"), small_cubin(), cubin("sm_100a"))
    yield from (hsaco("gfx90a:xnack+"), hsaco("gfx11-generic", "-c"), samples.ascend_object())
    source = b"const unsigned devbin_params_k[] = {2, 0, 4, 8, 8};"
    command = ["cc", "-shared", "-nostdlib", "-s", "-Wl,-n", "-x", "c", "source", "-o", "out"]
    yield samples.output_of(*command, source=source)
    inner = fatbin({"compute_75": SMALL_PTX})
    yield host_object(".rodata", inner + small_cubin())
    for kind in "gnu", "bsd":
        yield archive({"a_member_with_a_long_name.o": host_object(".nv_fatbin", inner)}, kind)


def fatbins():
    yield old("cuda_12_8.fatbin")
    for mode in "none", "speed", "size":
        yield fatbin({"sm_75": small_cubin(), "compute_75": SMALL_PTX}, mode)


def bundles():
    images = {"gfx90a": hsaco("gfx90a")}
    plain = bundle(images)
    yield from (plain, bundle(images, 2), bundle(images, 3), bundle({"gfx90a": plain}))
    yield from (samples.bundle_v1(plain, codec, level=0) for codec in ("zlib", "zstd"))
    yield samples.offload_binary({"sm_75": SMALL_PTX, "gfx90a": plain})


def zip_files():
    library = host_object(".nv_fatbin", fatbin({"compute_75": SMALL_PTX}))
    members = {"k/k.ptx": SMALL_PTX, "k/k.o": library, "k/": b"", "notes.txt": b"text"}
    stored = samples.zip_file(members, zipfile.ZIP_STORED)
    yield from (stored, samples.zip_file(members), samples.zip_file({"inner.zip": stored}))


def windows_files():
    inner = fatbin({"compute_75": SMALL_PTX})
    for section in ".nv_fatbin", ".rdata":
        content = samples.coff_object(section, inner)
        yield from (content, samples.windows_dll(content))


def linked_files():
    """They have small pages, so that a short file has holes to cut."""
    container = fatbin({"sm_75": small_cubin(), "sm_80": cubin("sm_80"), "compute_75": SMALL_PTX})
    units = [(use, container) for use in ("registered", "unreferenced", "registered")]
    shared = ["-shared", "-fPIC", "-Wl,-z,noseparate-code"]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        files = [
            link(directory, units, *flags).read_bytes()
            for flags in (shared, [*shared, "-s", "-Wl,-z,pack-relative-relocs"], ["-no-pie"])
        ]
        files.append(link_for_aarch64(directory, units, "-Wl,-z,max-page-size=4096").read_bytes())
        for content in bundles():
            files.append(link(directory, [("registered", content)], *shared, hip=True).read_bytes())
    return [*files, *(patched(content, 9, "B", 1) for content in files)]


def selectors():
    yield b"7.5 8.6+PTX;9.0a,12.0f Hopper 90a-real 80-virtual all-major"
    yield b"gfx1100,exact:gfx110X-all gfx90a:xnack+:sramecc- gfx11-generic\tdcgpu-all"
    yield b"sm_100f;compute_80\r\nhost ascend-a2 Ascend910B1 native"


def source_lists():
    yield b"# Sources.\nSRCS = [\n    \"a.c\",  # First.\n    'b/c.cu',\n]\n"
    yield b'"""About."""\r\nload("//x.bzl", "y")\r\nA = ["a\\"b.c"]\r\nB = ("x.c",)\r\n'


def ptx_files():
    head = b".version 8.0\n.target sm_75\n.address_size 64\n"
    caller = b'.extern .func f();\n.file 1 "a.c"\n.entry k() { .loc 1 2 3\ncall f, (); ret; }\n'
    callee = (
        b".weak .global .u32 g[2] = {1, 2};\n.func h() { ret; }\n.visible .func f() { call h; }"
    )
    yield from (head + caller + b"\f" + head + callee, ptx() + b"\f" + SMALL_PTX)


def preprocessed_kernels():
    yield b'# 1 "k.c"\nDEVBIN_KERNEL void k(float a, const int* x, struct s v, int (*f)[2]) {}\n'
    yield b"DEVBIN_KERNEL __attribute__((cold)) void j(void);\nDEVBIN_KERNEL void j() { '}'; }\n"


def names_and_sources():
    yield b"k\n#define T const U\ntypedef float U; typedef struct {} s, *p;\nvoid k(T a, s b[]);"
    yield b'k\nusing r = std::size_t; extern "C" { void k(int a = 1, n::v<1, r>* b); }'
    yield b"::lib::gemm<(lib::Mode)1, -3u, A<const half*>>(int, float*)\n"


SEEDS = {
    "bundle": bundles,
    "columns": column_streams,
    "elf": elf_files,
    "fatbin": fatbins,
    "host_stubs": preprocessed_kernels,
    "names": names_and_sources,
    "pack": packs,
    "pe": windows_files,
    "ptx": lambda: [SMALL_PTX, ptx("sm_90a", "8.0")],
    "ptx_link": ptx_files,
    "selectors": selectors,
    "shrink": linked_files,
    "source_list": source_lists,
    "zip": zip_files,
}

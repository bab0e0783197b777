"""Binaries made from kernels.c by the vendors' own tools, for the tests and the fuzzers' seeds."""

import functools
import hashlib
import io
import json
import struct
import tempfile
import zipfile
import zlib
from pathlib import Path

from harness import devbin, package, run

KERNELS = Path(__file__).with_name("kernels.c")
OLD_TOOLS = Path(__file__).with_name("old_tools")
HOST_ENTRY = "host-x86_64-unknown-linux-gnu-"

# (offset, size) of each parameter, by the rules of C.
PARAMS = {
    "hungry": [(0, 8), (8, 4)],
    "idle": [],
    "padded": [(0, 1), (8, 24), (32, 2), (40, 8)],
    "saxpy": [(0, 4), (8, 8), (16, 8), (24, 4)],
}


@functools.cache
def tool(package_set, name):
    return package(package_set) / "bin" / name


def llvm(name):
    return tool("llvm-22", name)


def output_of(*command, env=None, **inputs):
    """Runs a command beside files named by the keywords, and gives the file `out` that it makes."""
    with tempfile.TemporaryDirectory() as directory:
        for name, content in inputs.items():
            Path(directory, name).write_bytes(content)
        run(*command, cwd=directory, env=env)
        return Path(directory, "out").read_bytes()


def old(name):
    return (OLD_TOOLS / name).read_bytes()


@functools.cache
def hsaco(target, *flags):
    version = 6 if "generic" in target else 5
    machine = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", f"-mcode-object-version={version}"]
    return output_of(llvm("clang"), *machine, "-nogpulib", "-O2", *flags, KERNELS, "-o", "out")


@functools.cache
def _ptx_for_sm_75():
    machine = ["--target=nvptx64-nvidia-cuda", "-march=sm_75", "--cuda-feature=+ptx63"]
    return output_of(llvm("clang"), *machine, "-O2", "-S", KERNELS, "-o", "out")


def ptx(sm="sm_75", isa="6.3"):
    text = _ptx_for_sm_75().replace(b".version 6.3", f".version {isa}".encode())
    return text.replace(b".target sm_75", f".target {sm}".encode())


@functools.cache
def cubin(sm, *flags, source=None):
    return output_of(
        tool("cuda", "ptxas"), f"-arch={sm}", *flags, "k", "-o", "out", k=source or ptx()
    )


def fatbin(images, mode="none"):
    """`images` maps targets to bytes. The mode "speed" gives LZ4, and "size" zstd."""
    flags = (
        ["--compress=false"] if mode == "none" else ["--compress-all", f"--compress-mode={mode}"]
    )
    for target in images:
        kind, sm = target.split("_")
        flags.append(f"--image3=kind={'elf' if kind == 'sm' else 'ptx'},sm={sm},file={target}")
    return output_of(tool("cuda", "fatbinary"), "--64", "--create=out", *flags, **images)


def bundle(images, version=None):
    """`images` maps AMD targets to bytes. A version, 2 or 3, asks for compression."""
    ids = [HOST_ENTRY, *(f"hipv4-amdgcn-amd-amdhsa--{target}" for target in images)]
    files = {f"image{i}": content for i, content in enumerate([b"", *images.values()])}
    flags = ["--type=bc", f"--targets={','.join(ids)}", *(f"--input={name}" for name in files)]
    flags += ["--compress"] if version else []
    env = {"COMPRESSED_BUNDLE_FORMAT_VERSION": version or 3}
    return output_of(llvm("clang-offload-bundler"), *flags, "--output=out", env=env, **files)


def zstd(content):
    return output_of("zstd", "-q", "--no-check", "content", "-o", "out", content=content)


def bundle_v1(plain, codec, level=6):
    """No current tool writes version 1, though LLVM still reads it."""
    method, stream = (0, zlib.compress(plain, level)) if codec == "zlib" else (1, zstd(plain))
    digest = hashlib.md5(plain).digest()[:8]
    return b"CCOB" + struct.pack("<HHI", 1, method, len(plain)) + digest + stream


def offload_binary(images):
    files = {f"image{i}.o": content for i, content in enumerate(images.values())}
    flags = [
        f"--image=file={name},arch={arch},kind=openmp,triple="
        + ("amdgcn-amd-amdhsa" if arch.startswith("gfx") else "nvptx64-nvidia-cuda")
        for name, arch in zip(files, images, strict=True)
    ]
    return output_of(llvm("llvm-offload-binary"), *flags, "-o", "out", **files)


def offload_binary_v2(entries):
    """Laid out as LLVM's OffloadBinary.h describes; LLVM 22's tools write only version 1.

    Each entry is a dictionary of strings and an image, or None for an entry of metadata alone.
    """
    start = 32 + 40 * len(entries)
    table, rest = b"", b""
    for strings, image in entries:
        rows = b""
        for key, value in strings.items():
            at = start + len(rest)
            rows += struct.pack("<QQQ", at, at + len(key) + 1, len(value))
            rest += f"{key}\0{value}".encode()
        rest += bytes(-len(rest) % 8)
        at = start + len(rest)
        content = image or b""
        flags = int(image is None)
        table += struct.pack(
            "<HHIQQQQ", 1, 1, flags, at, len(strings), at + len(rows), len(content)
        )
        rest += rows + content + bytes(-len(content) % 8)
    header = struct.pack("<IQQQ", 2, start + len(rest), 32, len(entries))
    return b"\x10\xff\x10\xad" + header + table + rest


def concatenated_fatbin(images, *flags):
    """`images` maps targets to bytes. Only CUDA 13.5's fatbinary has --concat."""
    fatbinary = next(package("cuda13.5").glob("lib/*/site-packages/nvidia/cu13/bin/fatbinary"))
    inputs = []
    for target in images:
        kind, sm = target.split("_")
        inputs.append(f"--image3=kind={'elf' if kind == 'sm' else 'ptx'},sm={sm},file={target}")
    return output_of(fatbinary, "--64", "--create=out", "--concat", *flags, *inputs, **images)


def host_object(section, content):
    source = f'.section "{section}", "a"\n.balign 8\n.incbin "content"\n'
    source += '.section .note.GNU-stack, ""\n'
    command = ["cc", "-c", "-x", "assembler", "source", "-o", "out"]
    return output_of(*command, source=source.encode(), content=content)


def coff_object(section, content, machine="x86_64", other_sections=0):
    """With more than 65,279 sections, clang writes the format of /bigobj."""
    source = "".join(f'.section .s{i}, "dr"\n' for i in range(other_sections))
    source += f'.section {section}, "dr"\n.balign 8\n.incbin "content"\n'
    command = [llvm("clang"), f"--target={machine}-pc-windows-msvc", "-c", "-x", "assembler"]
    return output_of(*command, "source", "-o", "out", source=source.encode(), content=content)


def windows_dll(content):
    """Links one COFF object."""
    flags = ["/dll", "/noentry", "/force:unresolved", "/nodefaultlib", "/out:out"]
    return output_of(llvm("lld-link"), *flags, "k.obj", **{"k.obj": content})


def zip_file(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name, content in members.items():
            file.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def archive(members, kind="gnu"):
    return output_of(llvm("llvm-ar"), f"--format={kind}", "rcS", "out", *members, **members)


@functools.cache
def ascend_object(marker=0):
    """Synthetic: the host's code, under the ELF machine number of an Ascend kernel."""
    source = f"int add_mix_aic(void) {{ return {marker}; }}\nint add_mix_aiv(void) {{ return 2; }}"
    command = ["cc", "-nostdlib", "-static", "-Wl,-e,0,-n", "-x", "c", "source", "-o", "out"]
    return patched(output_of(*command, source=source.encode()), 18, "<H", 0x1029)


def patched(content, offset, layout, *values):
    changed = bytearray(content)
    struct.pack_into(layout, changed, offset, *values)
    return bytes(changed)


def save(directory, name, content):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def make_pack(directory, modules, *flags):
    """`modules` maps MODULE[@VARIANT] to a list of images: bytes, or (file name, bytes)."""
    inputs = []
    for module, images in modules.items():
        for image in images:
            name, content = image if isinstance(image, tuple) else ("image", image)
            inputs.append(f"{module}={save(directory, f'inputs/{len(inputs)}/{name}', content)}")
    devbin("pack", *inputs, *flags, "-o", directory / "k.dbpack")
    return directory / "k.dbpack"


def inspect(path, *flags):
    return json.loads(devbin("inspect", "--json", path, *flags).stdout)["images"]


def extract(path, directory):
    """The extracted files' contents, by their paths below the directory, in the order printed."""
    paths = map(Path, devbin("extract", path, "-o", directory).stdout.splitlines())
    return {str(each.relative_to(directory)): each.read_bytes() for each in paths}


def params_of(image):
    return {
        kernel["name"]: [(param["offset"], param["size"]) for param in kernel["params"]]
        for kernel in image["kernels"]
    }

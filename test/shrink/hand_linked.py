"""Libraries and programs with wrappers as nvcc writes them, for linkers that nvcc does not drive.

Their runtime saves each fatbin that is registered, so a test sees what the real one would get.
"""

import functools
import random
import tempfile
from pathlib import Path

from formats.samples import cubin, fatbin, llvm, ptx
from formats.vendor_tools import cuobjdump
from harness import run

RECORDER = r"""
#include <stdint.h>
#include <stdio.h>
struct Wrapper { int magic, version; const uint64_t* fatbin; void* unused; };
void** __cudaRegisterFatBinary(const struct Wrapper* wrapper) {
  static int count;
  static void* handle;
  char name[32];
  snprintf(name, sizeof name, "%d.fatbin", count++);
  FILE* file = fopen(name, "wb");
  if (wrapper->magic == 0x466243b1) fwrite(wrapper->fatbin, 1, 16 + wrapper->fatbin[1], file);
  fclose(file);
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void** handle) {}
void __cudaUnregisterFatBinary(void** handle) {}
void cudaLaunchFromTheFuture(void) {}
void load_by_hand(const void* data) { __cudaRegisterFatBinary(data); }
"""

DECLARATIONS = r"""
struct Wrapper { int magic, version; const void* fatbin; void* unused; };
void** __cudaRegisterFatBinary(const struct Wrapper*);
void __cudaRegisterFatBinaryEnd(void**);
void load_by_hand(const void*);
#define DATA(n) \
  __asm__(".pushsection .nv_fatbin, \"a\"\n.balign 8\ndata" #n ": .incbin \"" #n ".in\"\n" \
          ".size data" #n ", . - data" #n "\n.popsection"); \
  extern const char data##n[] __attribute__((visibility("hidden")));
#define WRAPPED(n) DATA(n) \
  __attribute__((section(".nvFatBinSegment"), aligned(8))) \
  static struct Wrapper wrapper##n = {0x466243b1, 1, data##n};
#define REGISTER(n) __cudaRegisterFatBinaryEnd(__cudaRegisterFatBinary(&wrapper##n));
static const char after_the_fatbins[] = "intact";
static char zeros[1 << 16];
"""

# How the program reaches a fatbin: its declaration, and the statement that registers it.
USES = {
    "registered": ("WRAPPED(#)", "REGISTER(#)"),
    "loaded": ("WRAPPED(#)", "load_by_hand(&wrapper#);"),
    "unreferenced": ("DATA(#)", ""),
    "read_by_code": ("WRAPPED(#)", "REGISTER(#) if (*(volatile char*)data# != 0x50) return 1;"),
    "in_a_table": ("WRAPPED(#) const void* table# = data#;", "REGISTER(#)"),
}
HIP_NAMES = {
    ".nv_fatbin": ".hip_fatbin",
    ".nvFatBin": ".hipFatBin",
    "0x466243b1": "0x48495046",
    "__cudaRegisterFatBinary(": "__hipRegisterFatBinary(",
}


@functools.cache
def large_cubin(sm, seed=0):
    """It has 80 kB that do not compress, which is more than a page of any machine."""
    values = ",".join(map(str, random.Random(f"{sm}{seed}").randbytes(80_000)))
    return cubin(sm, source=ptx() + f".visible .global .b8 table[80000] = {{{values}}};".encode())


@functools.cache
def three_gpus(seed=0):
    return fatbin({sm: large_cubin(sm, seed) for sm in ("sm_80", "sm_90", "sm_100")})


def link(
    directory, units, *flags, name="libk.so", compiler=("cc",), extra="", runtime=True, hip=False
):
    """`units` lists (use, fatbin). Unless `flags` has -shared, the result is a program."""
    declarations, statements = "", ""
    for number, (use, content) in enumerate(units):
        (directory / f"{number}.in").write_bytes(content)
        declaration, statement = (text.replace("#", str(number)) for text in USES[use])
        declarations, statements = f"{declarations}{declaration}\n", f"{statements}{statement}\n"
    source = (
        f"{DECLARATIONS}{declarations}int main(void) {{ {statements} {extra}\n"
        "  return *(volatile char*)after_the_fatbins != 'i' || ((volatile char*)zeros)[65535]++; }"
    )
    for cuda_name, hip_name in HIP_NAMES.items() if hip else ():
        source = source.replace(cuda_name, hip_name)
    (directory / "k.c").write_text(source)
    libraries = []
    if runtime:
        (directory / "recorder.c").write_text(RECORDER)
        soname = "libcudart.so.13"
        shared = ["-shared", "-fPIC", f"-Wl,-soname,{soname},--default-symver"]
        run(compiler[0], *shared, "recorder.c", "-o", soname, cwd=directory)
        libraries = [soname]
    run(*compiler, "-O2", "k.c", *flags, *libraries, "-o", name, cwd=directory)
    return directory / name


def link_for_aarch64(directory, units, *flags):
    compiler = [llvm("clang"), "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib"]
    return link(directory, units, "-shared", "-fPIC", *flags, compiler=compiler, runtime=False)


def registered_fatbins(file, runtime_directory, *emulator):
    """Runs the `main` of a program or a library, and returns what it registered."""
    call = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).main())"
    command = ["python3", "-S", "-c", call, file] if ".so" in file.name else [*emulator, file]
    environment = {"LD_LIBRARY_PATH": runtime_directory, "DEVBIN_SHIM_EAGER": 1}
    with tempfile.TemporaryDirectory() as directory:
        run(*command, cwd=directory, env=environment)
        return [path.read_bytes() for path in sorted(Path(directory).iterdir())]


def cubins_in(container):
    """By NVIDIA's own reader."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "k.fatbin").write_bytes(container)
        cuobjdump("-xelf", "all", "k.fatbin", cwd=directory)
        return sorted(path.read_bytes() for path in Path(directory).glob("*.cubin"))

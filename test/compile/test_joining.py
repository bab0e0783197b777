"""A kernel's code and resources are the same built alone as built with other files, in any order.

Each generated file has one kernel, and reuses the other files' private names for different things.
"""

import json
import random
import re
import struct

import pytest

from harness import devbin, package, run

SEED = 11
HIP_PRELUDE = """#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
"""


def c_source(name, number, rng, target):
    dynamic = "char* smem = (char*)devbin_dynamic_shared();"
    if target == "gfx90a":
        alignment = 16 << number
        dynamic = f"extern __attribute__((address_space(3), aligned({alignment}))) char smem[];"
    return f"""#include <devbin/kernel.h>
    static const int table[4] = {{{number}, {rng.randrange(99)}, 7, {rng.randrange(99)}}};
    static __attribute__((noinline)) int helper(int x) {{ return x * {rng.randrange(99, 999)}; }}
    DEVBIN_KERNEL void {name}(int* y) {{
      DEVBIN_SHARED volatile int tile[{4 * rng.randrange(1, 9)}];
      {dynamic}
      tile[*y & 3] = smem[*y] = {number};
      devbin_barrier();
      *y = helper(y[1]) + table[y[1] & 3] + tile[0] + smem[0] + tanf(y[1]);
    }}"""


def cuda_source(name, number, rng, target):
    """CUDA or HIP. On NVIDIA, the tile's size is a multiple of every file's alignment."""
    is_hip = target == "gfx90a"
    kernel = "__attribute__((global))"
    return f"""{HIP_PRELUDE if is_hip else ""}
    extern __shared__ __attribute__((aligned({16 << number}))) char smem[];
    __device__ int counter = {rng.randrange(99)};
    static __constant__ int table[{rng.randrange(2, 9)}];
    inline __device__ __attribute__((noinline)) int helper(int x) {{ return x * {101 + number}; }}
    static {kernel} void fill(int* y) {{ *y = {rng.randrange(999)}; }}
    void* keep_{name} = (void*)fill;
    template <class T> {kernel} void scale(T* y) {{ *y = helper(*y); }}
    template {kernel} void scale(int*);
    extern "C" {kernel} void {name}(int* y) {{
      __shared__ volatile int tile[{rng.randrange(1, 4) * (1 if is_hip else 32)}];
      tile[*y] = smem[y[1]] = {number};
      *y = helper(y[2]) + table[1] + counter++ + tile[0] + smem[y[4]];
    }}"""


def ir_source(name, number, rng, target):
    is_amd = target == "gfx90a"
    sine = "__ocml_sin_f32" if is_amd else "__nv_sinf"
    return f"""@smem = external addrspace(3) global [0 x i8], align {16 << number}
    @tile = internal addrspace(3) global [{rng.randrange(1, 4) * (1 if is_amd else 32)} x i32] undef
    declare float @{sine}(float)
    define internal i32 @helper(i32 %x) noinline {{
      %y = mul i32 %x, {rng.randrange(99, 999)}
      ret i32 %y
    }}
    define {"amdgpu" if is_amd else "ptx"}_kernel void @{name}(ptr %y, i32 %x, float %f) {{
      %h = call i32 @helper(i32 %x)
      store volatile i32 %h, ptr addrspace(3) @tile
      store volatile i32 %h, ptr addrspace(3) @smem
      %t = load volatile i32, ptr addrspace(3) @tile
      store volatile i32 %t, ptr %y
      %s = call float @{sine}(float %f)
      store volatile float %s, ptr %y
      ret void
    }}
    !llvm.module.flags = !{{!0}}
    !0 = !{{i32 4, !"{"nvvm-reflect-ftz" if number == 1 else "other"}", i32 1}}"""


def ptx_source(name, number, rng, _target):
    loop = """mov.u32 %i, 0;
      again: ld.volatile.global.u32 %v, [%y];
      mad.lo.u32 %v, %v, FACTOR, %i;
      st.volatile.global.u32 [%y], %v;
      add.u32 %i, %i, 1;
      setp.lt.u32 %p, %i, 8;
      @%p bra again;"""
    registers = ".reg .b32 %i, %v; .reg .pred %p;"
    return f""".version 7.{number}
    .target sm_80
    .address_size 64
    {'.pragma "nounroll";' if number == 1 else ""}
    .extern .shared .align {16 << number} .b8 smem[];
    .weak .func helper(.reg .b64 %y) {{
      {registers}
      {loop.replace("FACTOR", str(rng.randrange(99, 999)))}
      ret;
    }}
    .visible .entry {name}(.param .u64 y) {{
      {registers} .reg .b64 %y;
      ld.param.u64 %y, [y];
      {loop.replace("FACTOR", str(rng.randrange(99, 999)))}
      st.shared.u32 [smem], %v;
      call helper, (%y);
      ret;
    }}"""


def assembly_source(name, number, rng, _target):
    shared = 4 * rng.randrange(1, 99)
    return f""".text
    .globl {name}
    .p2align 8
    .type {name},@function
    {name}: s_mov_b32 s0, {number + 100}
    s_branch done
    done: s_endpgm
    .size {name}, . - {name}
    .rodata
    .p2align 6
    .amdhsa_kernel {name}
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 8
    .amdhsa_accum_offset 4
    .amdhsa_group_segment_fixed_size {shared}
    .end_amdhsa_kernel
    .amdgpu_metadata
    amdhsa.version: [1, 2]
    amdhsa.kernels:
      - {{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4,
         .group_segment_fixed_size: {shared}, .private_segment_fixed_size: 0, .wavefront_size: 64,
         .sgpr_count: 8, .vgpr_count: 4, .max_flat_workgroup_size: 256}}
    .end_amdgpu_metadata
    """


GENERATORS = {
    "c": c_source,
    "cu": cuda_source,
    "hip": cuda_source,
    "ll": ir_source,
    "ptx": ptx_source,
    "s": assembly_source,
}


def without_suffix(name):
    return re.sub(r"\$file\d+", "", name)


def disassembled_functions(image, llvm):
    """Each function's instructions, without the distances to other symbols."""
    flags = ["-d", "--no-leading-addr", "--no-show-raw-insn"]
    text = run(llvm / "llvm-objdump", *flags, image).stdout
    text = re.sub(r"(//|#|Disassembly).*|.*(nop|s_code_end|int3|\.\.\.).*\n", "", text)
    text = re.sub(r"(s_addc?_u32 (s\d+), \2), \S+", r"\1", text)
    text = re.sub(r"-?0x\w+( <.*>|(?=\(%))", "", text)
    parts = re.split(r"^<(.*)>:$", text, flags=re.MULTILINE)[1:]
    return list(zip(parts[::2], (body.split() for body in parts[1::2]), strict=True))


def cubin_functions(image):
    """Each kernel's instructions, with its callees, without the offsets of variables."""
    data = image.read_bytes()
    (table,), (count, names) = (
        struct.unpack_from("<Q", data, 40),
        struct.unpack_from("<HH", data, 60),
    )
    sections = [struct.unpack_from("<I20xQQ", data, table + 64 * i) for i in range(count)]
    for name_at, start, size in sections:
        name = data[sections[names][1] + name_at :].partition(b"\0")[0].decode()
        if not name.startswith(".text."):
            continue
        code = []
        for low, high in struct.iter_unpack("<QQ", data[start : start + size]):
            # Bits 9 to 11 give the operands' form. A constant operand has its bank in bits 54 to 58
            # and its offset below them; banks 3 and 4 hold variables and their addresses.
            is_variable = low >> 9 & 7 in (3, 5) and low >> 54 & 31 in (3, 4)
            code.append((low & ~(0xFFFF << 38) if is_variable else low, high))
        yield without_suffix(name), code


def describe(project, target, llvm):
    """The image's code and its kernels' resources, in no particular order."""
    image = project.image(target)
    (info,) = json.loads(devbin("inspect", image, "--json").stdout)["images"]
    facts = [{**kernel, "name": without_suffix(kernel["name"])} for kernel in info["kernels"]]
    if target == "sm_80":
        facts += cubin_functions(image)
    elif target == "host":
        functions = disassembled_functions(image, llvm)
        facts += [code for name, code in functions if re.match("devbin_entry|helper|k[0-9]", name)]
    else:
        facts += [code for _, code in disassembled_functions(image, llvm)]
    assert len(facts) > len(info["kernels"]) > 0
    return [json.dumps(fact) for fact in facts]


@pytest.mark.parametrize(
    ("target", "languages"),
    [
        ("sm_80", "c c c"),
        ("sm_80", "cu cu"),
        ("sm_80", "ll ll ll"),
        ("sm_80", "ptx ptx ptx"),
        ("sm_80", "ll ptx cu"),
        ("gfx90a", "c c c"),
        ("gfx90a", "hip hip hip"),
        ("gfx90a", "ll ll ll"),
        ("gfx90a", "s s c hip ll"),
        ("host", "c c c"),
    ],
)
def test_joining_does_not_change_a_kernel(project, llvm, cuda, device_libs, target, languages):
    rng = random.Random(f"{SEED} {target} {languages}")
    flags = ["--cuda-root", cuda, "--device-libs-dir", device_libs, "--hip-option=-nogpuinc"]
    if target != "sm_80":
        flags.append("--compile-option=-g")  # It keeps the symbols of private functions.
    sources, alone = [], []
    for number, language in enumerate(languages.split()):
        sources.append(f"k{number}.{language}")
        project.write(sources[-1], GENERATORS[language](f"k{number}", number, rng, target))
        project.build(sources[-1], *flags, targets=target)
        alone += describe(project, target, llvm)
    rng.shuffle(sources)
    for order in (sources, sources[::-1]):
        project.build(*order, *flags, targets=target)
        assert sorted(describe(project, target, llvm)) == sorted(alone), order


def test_padding_that_another_files_alignment_causes_is_noted(project, cuda):
    project.kernel("a.c", "DEVBIN_SHARED volatile int tile[3]; *y = tile[*y];")
    project.write("b.ptx", ptx_source("b", 6, random.Random(SEED), "sm_80").replace("7.6", "7.0"))
    notes = project.build("a.c", "b.ptx", "--cuda-root", cuda, targets="compute_80").stderr
    assert "'b.ptx' aligns dynamic shared memory to 1024 bytes" in notes
    assert ".extern .shared .align 1024" in project.image("compute_80").read_text()


def variables(project, llvm):
    table = run(llvm / "llvm-nm", "-D", project.image("gfx90a")).stdout
    return sorted(re.findall(r" [BDRV] (\w*(?:table|counter|unused)\S*)", table))


@pytest.mark.parametrize("flags", [[], ["--relocatable"]])
def test_static_hip_variables_stay_for_the_host_to_set(project, llvm, flags):
    text = """static __constant__ float table[4], scalar_table;
    static __constant__ _Float16 half_table;
    static __device__ int counter, unused;
    extern "C" __attribute__((global)) void NAME(int* y) {
      *y = table[*y] * scalar_table + counter + half_table;
    }"""
    for name in "ab":
        project.write(f"{name}.hip", HIP_PRELUDE + text.replace("NAME", name))
    flags = [*flags, "--hip-option=-nogpuinc"]
    assert project.build("a.hip", *flags, targets="gfx90a").stderr == ""
    assert variables(project, llvm) == [
        "_ZL10half_table",
        "_ZL12scalar_table",
        "_ZL5table",
        "_ZL7counter",
    ]
    notes = project.build("a.hip", "b.hip", *flags, targets="gfx90a").stderr
    assert "'table' is in both 'a.hip' and 'b.hip'" in notes
    assert len(variables(project, llvm)) == 8


def test_hip_files_share_an_identical_template_kernel_but_no_variable(project, llvm):
    text = """__device__ int counter;
    template <class T> __attribute__((global)) void zero(T* y) { *y = 0; }
    template __attribute__((global)) void zero(int*);"""
    for name in "ab":
        project.write(f"{name}.hip", HIP_PRELUDE + text)
    result = project.build("a.hip", "b.hip", "--hip-option=-nogpuinc", targets="gfx90a")
    (note,) = result.stderr.splitlines()
    assert "'counter' is in both 'a.hip' and 'b.hip'" in note
    assert project.kernels("gfx90a") == ["_Z4zeroIiEvPT_"]


def test_a_source_may_replace_a_library_function_for_the_others(project, device_libs):
    project.kernel("k.c", "*y = sinf(*y) + cosf(*y);")
    project.write("sine.c", "float __ocml_sin_f32(float x) { return x * 12345.0f; }")
    flags = ["--device-libs-dir", device_libs, "--emit", "isa"]
    project.build("k.c", "sine.c", *flags, targets="gfx90a")
    assert struct.pack(">f", 12345).hex() in project.image("gfx90a").read_text()


def test_debians_device_libraries_serve_debians_hip(project):
    root = package("debian-device-libs") / "usr"
    project.write(
        "k.hip",
        """#include <hip/hip_runtime.h>
        extern "C" __global__ void k(int* y) { y[0] = 1; __syncthreads(); y[1] = y[2]; }""",
    )
    project.build("k.hip", "--device-libs-dir", root, "--emit", "isa", targets="gfx90a")
    assert "s_barrier" in project.image("gfx90a").read_text()


def test_missing_hip_headers_get_a_hint(project):
    project.write("k.hip", "#include <hip/hip_runtime.h>")
    flags = ["--hip-option=-nogpuinc", "--hip-option=-nostdlibinc"]
    assert "--rocm-root" in project.build("k.hip", *flags, targets="gfx90a", status=3).stderr

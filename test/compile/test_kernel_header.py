"""<devbin/kernel.h>: the same kernels and checks on the CPU and on NVIDIA GPUs."""

import ctypes
import functools
import json
import operator
import os
import re
from pathlib import Path

import pytest

from harness import SOURCE_DIR, devbin, run

KERNELS = Path(__file__).parent / "kernels"
SOURCES = sorted(KERNELS.glob("*.c"))
GPU = pytest.mark.device("cuda")
WAYS = [
    "host",
    pytest.param("nvcc cubin", marks=GPU),
    pytest.param("nvcc ptx", marks=GPU),
    pytest.param("clang cubin", marks=GPU),
    pytest.param("clang ptx", marks=GPU),
]


def build_with_clang(directory, work_directory, **options):
    arguments = ["--targets", "sm_80 sm_90 compute_75", "-o", directory]
    devbin("build", *SOURCES, *arguments, "--work-dir", work_directory, **options)
    return directory


@pytest.fixture(scope="module")
def clang_images(tmp_path_factory, work_directory):
    """Without clang, DEVBIN_TEST_CLANG_IMAGES may name the same build, made on another machine."""
    if directory := os.environ.get("DEVBIN_TEST_CLANG_IMAGES"):
        devbin("verify", directory)
        return Path(directory)
    report = json.loads(devbin("doctor", "--json", "--no-self-test").stdout)
    if not any(tool["name"] == "LLVM" and tool["path"] for tool in report["toolchains"]):
        pytest.skip("needs clang, or its images in DEVBIN_TEST_CLANG_IMAGES")
    return build_with_clang(tmp_path_factory.mktemp("clang"), work_directory)


@pytest.fixture(scope="module", params=WAYS)
def run_kernel(request, launch, tmp_path_factory, work_directory):
    directory = tmp_path_factory.mktemp("images")
    compiler, _, form = request.param.partition(" ")
    if compiler == "clang":
        directory = request.getfixturevalue("clang_images")
    else:
        targets = {"": "host", "cubin": "native", "ptx": "compute_75"}[form]
        flags = ["--tool", "clang=none", "--work-dir", work_directory]
        devbin("build", *SOURCES, "--targets", targets, "-o", directory, *flags)
    pack = tmp_path_factory.mktemp("pack") / "kernels.dbpack"
    devbin(
        "pack", *(f"kernels={image}" for image in directory.glob(f"*.{form or 'so'}")), "-o", pack
    )
    return functools.partial(launch, pack, device="cuda:0" if form else "host")


def test_ids_cover_a_three_dimensional_grid(run_kernel):
    (out,) = run_kernel("ids", "u32[288]=0", grid="2,3,2", block="4,2,3")
    blocks = [(x, y, z) for z in range(2) for y in range(3) for x in range(2)]
    threads = [(x, y, z) for z in range(3) for y in range(2) for x in range(4)]
    assert out == [
        (4 * bx + x) + 100 * (2 * by + y) + 10000 * (3 * bz + z)
        for bx, by, bz in blocks
        for x, y, z in threads
    ]


def test_shared_memory_barriers_and_a_global(run_kernel):
    (out,) = run_kernel("reverse", "u32[288]=iota", grid=3, block=96, flags=["--shared", 384])
    assert out == [1000 + 96 * block + 95 - (i + 1) % 96 for block in range(3) for i in range(96)]


def test_static_functions_of_one_name_stay_apart(run_kernel):
    assert run_kernel("linkage", "u32[3]=0") == [[1, 2, 1]]


def test_atomics_of_every_type(run_kernel):
    types = ["i32", "u32", "i64", "u64"]
    buffers = [f"{name}[9]=7" for name in types] + ["f32[1]=0", "f64[1]=0"]
    *integers, f32, f64 = run_kernel("atomics", *buffers, grid=5, block=51)
    ids = range(255)
    values = [
        [i - 100 for i in ids],
        [(i - 100) % 2**32 for i in ids],
        [(i - 100) << 33 for i in ids],
        [i << 33 for i in ids],
    ]
    for name, given, got in zip(types, values, integers, strict=True):
        total = (7 + sum(given)) % 2**32 if name == "u32" else 7 + sum(given)
        bits = [functools.reduce(op, given, 7) for op in (operator.or_, operator.xor)]
        swapped = [3, 7 + 7 + 3 * 254, 7 + 2 * 255]
        assert got == [total, min(7, *given), max(given), 6, *bits, *swapped], name
    assert (f32, f64) == ([127.5], [0.25 * sum(ids)])


def test_atomics_in_shared_memory(run_kernel):
    (out,) = run_kernel("histogram", "u32[4]=0", grid=3, block=128)
    assert out == [3 * sum(range(first, 128, 4)) for first in range(4)]


def test_lane_operations(run_kernel):
    out, sums = run_kernel("lanes", "u64[1152]=0", "f64[128]=0", block=128)
    for thread in range(128):
        lane = thread % 32
        wave = range(thread - lane, thread - lane + 32)
        assert out[9 * thread : 9 * thread + 9] == [
            32,
            lane,
            sum(1 << i for i, other in enumerate(wave) if other % 3 == 0),
            70 in wave,
            70 not in wave,
            (wave[5] << 40) + wave[5],
            thread ^ 17,
            thread - 3 if lane >= 3 else thread,
            thread + 3 if lane < 29 else thread,
        ]
        assert sums[thread] == sum(wave) / 2


@pytest.mark.parametrize("block", [43, 64])
def test_a_sum_leaves_out_lanes_that_ended_or_never_began(run_kernel, block):
    (sums,) = run_kernel("sum_of_first", "i32[43]=0", "u32=43", block=block)
    assert sums == [sum(range(1, 33))] * 32 + [sum(range(33, 44))] * 11


def test_16_bit_floats_and_rsqrt(run_kernel):
    assert run_kernel("halves", "f16[1]=16", "bf16[1]=0.25") == [[0.25], [2]]


def test_bit_operations(run_kernel):
    x = 0b1011 << 33
    assert run_kernel("bits", f"u64[5]={x}") == [[3, 27, 33, int(f"{x:064b}"[::-1], 2), 64]]


def test_math_agrees_with_the_c_library(run_kernel):
    x, y = 0.625, -2.75
    libm = ctypes.CDLL("libm.so.6")

    def call(name, *arguments):
        function = getattr(libm, name)
        integral = {"ilogb": ctypes.c_int, "lrint": ctypes.c_long, "lround": ctypes.c_long}
        function.restype = integral.get(name, ctypes.c_double)
        return function(*map(ctypes.c_double, arguments))

    unary, binary = (KERNELS / "math.c").read_text().split("#define BINARY")
    expected = [call(name, x) for name in re.findall(r"DO\((\w+)\)", unary)]
    expected += [call(name, x, y) for name in re.findall(r"DO\((\w+)\)", binary)]
    expected += [call("acosh", x + 1), x * y + 3.141592653589793, 20, -0.6875, 2, -0.75, -2, 1]
    count = len(expected)
    doubles, floats = run_kernel(
        "all_math", f"f64[{count}]=9", f"f32[{count}]=9", f"f64={x}", f"f64={y}"
    )
    assert doubles == pytest.approx(expected, rel=1e-14)
    assert floats == pytest.approx(expected, rel=2e-6)


def test_clang_builds_every_kernel_for_nvidia(tmp_path, work_directory, llvm, cuda):
    directory = build_with_clang(tmp_path, work_directory, env={"CUDA_PATH": cuda})
    ptx = (directory / "nvptx64-nvidia-cuda--compute_75.ptx").read_text()
    assert ".version 6.3\n" in ptx
    assert ".extern .func" not in ptx


def test_nvcc_builds_every_kernel_without_clang(project, cuda):
    project.root.mkdir()
    result = project.build(*SOURCES, "--tool", "clang=none", "--cuda-root", cuda, targets="sm_90")
    assert result.stderr == ""
    assert project.manifest()["images"][0]["toolchain"].startswith("nvcc 13.")
    assert project.kernels("sm_90") == [
        *("all_math", "atomics", "bits", "halves", "histogram", "ids", "lanes", "linkage"),
        *("reverse", "sum_of_first"),
    ]


def test_every_kernel_builds_for_amd_with_no_warning(project, device_libs, llvm):
    project.root.mkdir()
    flags = ["--device-libs-dir", device_libs, "--compile-option=-Wall", "--compile-option=-Wextra"]
    assert project.build(*SOURCES, *flags, targets="gfx90a gfx12-generic").stderr == ""
    for target in project.targets():
        assert " U " not in run(llvm / "llvm-nm", project.image(target)).stdout
        assert len(project.kernels(target)) == 10


SHUFFLES = """#include <devbin/kernel.h>
DEVBIN_KERNEL void k(uint32_t* out, uint32_t live) {
  uint32_t id = devbin_thread_id(0), mine = 100 + id;
  out[5 * id + 0] = devbin_shuffle(mine, 0);
  out[5 * id + 1] = devbin_shuffle(mine, live - 1);
  out[5 * id + 2] = devbin_shuffle(mine, live - 1 - id);
  out[5 * id + 3] = devbin_shuffle_up(mine, 3);
  out[5 * id + 4] = devbin_lane_sum(id);
}"""


def amd_ir_for_the_cpu(ir):
    """Calls the functions of amd_wave_model.c in place of AMD's intrinsics."""
    ir = re.sub(r"(?m)^(target|attributes|@).*|amdgpu_kernel| addrspace\(\d\)| #\d+", "", ir)
    ir = re.sub(r"addrspacecast (ptr %\w+) to ptr", r"bitcast \1 to ptr", ir)
    ir = re.sub(r"(@llvm\.amdgcn\.ballot\.i\d+\(i1)", r"\1 zeroext", ir)
    return re.sub(
        r"@llvm\.amdgcn\.([\w.]+?)(\.i32|\.i64)?\(",
        lambda match: f"@model_{match[1].replace('.', '_')}(",
        ir,
    )


@pytest.mark.parametrize(
    ("target", "lanes", "reach"),
    [
        ("gfx90a", 64, 64),
        ("gfx10-3-generic", 64, 32),
        ("gfx11-generic", 32, 32),
        ("gfx11-generic", 64, 32),
        ("gfx12-generic", 64, 64),
    ],
)
def test_amd_lane_operations_span_the_wave(project, llvm, target, lanes, reach):
    """`reach` is that of ds_bpermute, after LLVM's supportsWaveWideBPermute."""
    project.write("k.c", SHUFFLES)
    project.build("k.c", "--wave-size", lanes, "--emit", "isa", targets=target)
    code = project.image(target).read_text()
    assert f".wavefront_size: {lanes}" in code
    assert ("v_permlane64" in code) == (target == "gfx11-generic" and lanes == 64)

    project.build("k.c", "--wave-size", lanes, "--emit", "llvm", targets=target)
    (ir,) = project.out.glob("*.ll")
    model = project.root / "model"
    run(
        *(llvm / "clang", "-w", "-pthread", f"-DLANES={lanes}", f"-DPERMUTE_LANES={reach}"),
        *(KERNELS.parent / "amd_wave_model.c", "-o", model),
        project.write("cpu.ll", amd_ir_for_the_cpu(ir.read_text())),
    )
    for live in (lanes, lanes - 21, 5):
        expected = [
            [100, 99 + live, 99 + live - i, 100 + (i - 3 if i >= 3 else i), sum(range(live))]
            for i in range(live)
        ]
        assert run(model, live).stdout.split() == [str(n) for row in expected for n in row]


def test_gfx125x_keeps_the_cluster_size_that_its_code_assumes(project, llvm):
    project.write(
        "k.hip", 'extern "C" __attribute__((global, cluster_dims(2, 1, 1))) void k(int* y) {}'
    )
    project.build("k.hip", "--hip-option=-nogpuinc", targets="exact:gfx1250")
    assert ".cluster_dims" in run(llvm / "llvm-readelf", "-n", project.image("gfx1250")).stdout


def test_math_through_clang_approximates_only_where_nvcc_does(project, cuda):
    header = (SOURCE_DIR / "runtime/include/devbin/kernel/math.h").read_text()
    arguments = {"X": "y[0]", "XY": "y[0], y[1]", "XYZ": "y[0], y[1], y[2]", "XN": "y[0], *n"}
    kernels = [
        f"DEVBIN_KERNEL void k_{name}{f}({T}* y, int* n) {{ *y = {name}{f}({arguments[form]}); }}"
        for name, form in re.findall(r"(?m)^DEVBIN_\w+_\((\w+), DEVBIN_(\w+)_", header)
        for T, f in [("float", "f"), ("double", "")]
    ]
    kernels.append("DEVBIN_KERNEL void k_divide(float* y) { *y = y[1] / y[2] + 1 / y[3]; }")
    project.write("k.c", "\n".join(["#include <devbin/kernel.h>", *kernels]))

    def inexact_instructions(*flags):
        project.build("k.c", "--cuda-root", cuda, *flags, "--emit", "isa", targets="sm_80")
        parts = re.split(r"\.entry (\w+)|\.func", project.image("sm_80").read_text())[1:]
        pattern = r"\b\w+(?:\.\w+)*?\.(?:approx|full|ftz)[\w.]*"
        bodies = zip(parts[::2], parts[1::2], strict=True)
        return {name: set(re.findall(pattern, body)) for name, body in bodies if name}

    by_clang, by_nvcc = inexact_instructions(), inexact_instructions("--tool", "clang=none")
    assert len(by_clang) == len(kernels) > 90
    assert {
        name: found - by_nvcc[name] for name, found in by_clang.items() if found - by_nvcc[name]
    } == {}


def test_a_large_frame_on_the_host_cannot_jump_over_the_guard_page(project):
    big = """__attribute__((noinline)) static void big(int n) {
      volatile int frame[720 * 256];
      for (int i = 0; i < n; i++) frame[i] = 0;
    }"""
    body = """volatile int mine[16384];
      for (int i = 0; i < 16384; i++) mine[i] = 1;
      devbin_barrier();
      if (devbin_thread_id(0) == 1) big(1000);
      devbin_barrier();
      for (int i = 0; i < 16384; i++) y[devbin_thread_id(0)] += mine[i];"""
    project.kernel(body=body, before=big)
    project.build("k.c", targets="host")
    shape = ["--device", "host", "--grid", 1, "--block", 8, "--arg", "i32[8]=0"]
    devbin("run", project.image("host"), *shape, status=1)


def test_math_has_the_constants_and_classes_of_the_c_library(project):
    header = (SOURCE_DIR / "runtime/include/devbin/kernel/math.h").read_text()
    constants = re.findall(r"#define (M_\w+|FP_\w+) (\d\S*)", header)
    assert len(constants) == 18
    checks = [f"{name} == {value}" for name, value in constants]
    checks += ["fpclassify(1e-40f) == FP_SUBNORMAL", "fpclassify(0.0) == FP_ZERO"]
    checks += ["isunordered(NAN, 1.0f)", "islessgreater(1.0, 2.0)", "!isgreaterequal(1.0, 2.0)"]
    project.kernel(body=f"if (!({' && '.join(checks)})) absent();", before="void absent(void);")
    project.build("k.c", targets="gfx90a compute_80 host")


def test_math_libraries_are_needed_only_where_they_are_used(project, tmp_path):
    project.kernel("plain.c", "*y = sqrtf(*y) + fabs(*y);")
    project.kernel("sine.c", "*y = sinf(*y);")
    project.build("plain.c", "--device-libs-dir", tmp_path, targets="gfx90a")
    failure = project.build("sine.c", "--device-libs-dir", tmp_path, targets="gfx90a", status=3)
    assert "--device-libs-dir" in failure.stderr and "oclc_isa_version_90a.bc" in failure.stderr


def test_host_stubs_take_any_declaration_of_a_parameter(project, launch):
    project.write(
        "k.c",
        """#include <devbin/kernel.h>
        typedef struct { short a; const short b; } Pair;
        typedef float Row[4];
        #define NAMED(suffix) DEVBIN_KERNEL void __attribute__((cold)) named_##suffix
        DEVBIN_KERNEL void later(void);
        const char* text = "DEVBIN_KERNEL void in_a_string(int x) {";
        NAMED(k)(const unsigned char args, double (*m)[2], const Pair all, Row row,
                 register long long /* a, b) */ n, int list[static 1 << 0],
                 __typeof__(1.0f) f __attribute__((unused))) {
          m[0][0] = args, m[0][1] = all.a, m[1][0] = all.b, m[1][1] = n + row[3] + list[0] + f;
        }
        DEVBIN_KERNEL void later(void) {}
        """,
    )
    project.build("k.c", "--compile-option=-Wall", "--compile-option=-Werror", targets="host")
    assert project.kernels("host") == ["later", "named_k"]
    arguments = ["u8=200", "f64[4]=0", f"u32={7 << 16 | 5}", "f32[4]=iota", "i64=-9", "i32[1]=20"]
    matrix, _, _ = launch(project.image("host"), "named_k", *arguments, "f32=0.5")
    assert matrix == [200, 5, 7, 14.5]


def test_sources_that_never_include_our_header_build_as_they_are(project, llvm):
    project.write(
        "k.c",
        """#include <gpuintrin.h>
        #include <stdint.h>
        #include <string.h>
        __gpu_kernel void k(uint32_t* y) {
          memset(y, 0, 8);
          y[__gpu_thread_id(0)] = __gpu_lane_id();
        }
        """,
    )
    project.build("k.c", "--llvm-tools-dir", llvm, targets="gfx90a compute_80")
    assert project.kernels("gfx90a") == project.kernels("compute_80") == ["k"]

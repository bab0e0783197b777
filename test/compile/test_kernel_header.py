"""<devbin/kernel.h>: the same kernels and checks on the CPU and on NVIDIA GPUs."""

import ctypes
import functools
import operator
import re
from pathlib import Path

import pytest

from harness import BUILD_DIR, SOURCE_DIR, devbin, run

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


def build_with_clang(work_folder, **options):
    """Into the build folder, which can be carried to a machine that has a GPU and no clang."""
    folder = BUILD_DIR / "kernel-header-images"
    arguments = ["--targets", "sm_80 sm_90 compute_75", "-o", folder]
    devbin("build", *SOURCES, *arguments, "--work-dir", work_folder, **options)
    return folder


@pytest.fixture(scope="module", params=WAYS)
def run_kernel(request, launch, tmp_path_factory, work_folder):
    folder = tmp_path_factory.mktemp("images")
    compiler, _, form = request.param.partition(" ")
    if compiler == "clang":
        folder = BUILD_DIR / "kernel-header-images"
        if not folder.exists():
            pytest.skip("run test_clang_builds_every_kernel_for_nvidia first, where there is clang")
    else:
        targets = {"": "host", "cubin": "native", "ptx": "compute_75"}[form]
        flags = ["--tool", "clang=none", "--work-dir", work_folder]
        devbin("build", *SOURCES, "--targets", targets, "-o", folder, *flags)
    pack = tmp_path_factory.mktemp("pack") / "kernels.dbpack"
    devbin("pack", *(f"kernels={image}" for image in folder.glob(f"*.{form or 'so'}")), "-o", pack)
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


def test_clang_builds_every_kernel_for_nvidia(work_folder, llvm, cuda):
    folder = build_with_clang(work_folder, env={"CUDA_PATH": cuda})
    ptx = (folder / "nvptx64-nvidia-cuda--compute_75.ptx").read_text()
    assert ".version 6.3\n" in ptx
    assert ".extern .func" not in ptx


def test_nvcc_builds_every_kernel_without_clang(project, cuda):
    project.root.mkdir()
    result = project.build(*SOURCES, "--tool", "clang=none", "--cuda-root", cuda, targets="sm_90")
    assert result.stderr == ""
    assert project.manifest()["images"][0]["toolchain"].startswith("nvcc 13.")
    assert project.kernels("sm_90") == [
        *("all_math", "atomics", "histogram", "ids", "lanes", "linkage", "reverse", "sum_of_first")
    ]


def test_every_kernel_builds_for_amd_with_no_warning(project, device_libs, llvm):
    project.root.mkdir()
    flags = ["--device-libs-dir", device_libs, "--compile-option=-Wall", "--compile-option=-Wextra"]
    assert project.build(*SOURCES, *flags, targets="gfx90a gfx12-generic").stderr == ""
    for target in project.targets():
        assert " U " not in run(llvm / "llvm-nm", project.image(target)).stdout
        assert len(project.kernels(target)) == 8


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
    project.root.mkdir()
    project.build(KERNELS / "lanes.c", "--wave-size", lanes, "--emit", "isa", targets=target)
    code = project.image(target).read_text()
    assert f".wavefront_size: {lanes}" in code
    assert ("v_permlane64" in code) == (target == "gfx11-generic" and lanes == 64)

    amd = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib"]
    macros = run(llvm / "clang", *amd, "-dM", "-E", "-x", "c", "/dev/null").stdout
    (family,) = re.findall(r"__GFX\d+__", macros)
    model = project.root / "model"
    run(
        *(llvm / "clang", "-w", "-pthread", "-I", SOURCE_DIR / "runtime/include"),
        *(f"-D{family}", f"-DLANES={lanes}", f"-DPERMUTE_LANES={reach}"),
        *(KERNELS.parent / "amd_wave_model.c", "-o", model),
    )
    run(model)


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

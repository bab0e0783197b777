"""The languages that a module may hold, alone and mixed."""

import json
import struct
import sys

import pytest

from harness import SOURCE_DIR, devbin, package, run

TRIPLE_IR = "define i32 @triple(i32 %x) {\n  %y = mul i32 %x, 3\n  ret i32 %y\n}\n"
ADD_7_PTX = """// A helper written by hand.
.version 6.0
.target sm_50
.address_size 64
.global .u32 amount = 7;
.visible .func (.param .b32 result) add_7(.param .b32 x)
{
  .reg .b32 %r<3>;
  ld.param.b32 %r0, [x];
  ld.global.u32 %r1, [amount]; /* { */
  add.s32 %r2, %r0, %r1;
  st.param.b32 [result], %r2;
  ret;
}
"""
STORE_PTX = """.version 6.0
.target sm_50
.address_size 64
.visible .entry store(.param .u64 y) .maxntid 64, 1, 1 .pragma "nounroll";
{
  .reg .b64 %rd;
  ld.param.u64 %rd, [y];
  st.u32 [%rd], 5;
  ret;
}
"""
CUDA_PART = """template <int N> __device__ __noinline__ int scaled(int x) { return N * x; }
static __device__ int amount = NUMBER;
extern "C" __global__ void NAME(int* y) { *y = scaled<10>(*y) + amount++; }
"""


@pytest.fixture(autouse=True)
def _toolkit(monkeypatch, cuda):
    monkeypatch.setenv("CUDA_PATH", str(cuda))


def build_mixed_for_nvidia(project, *flags, targets):
    helpers = "DEVBIN_FN int add_7(int); static DEVBIN_GLOBAL volatile int amount = 100;"
    project.kernel("k.c", "*y = add_7(*y) + amount;", before=helpers.replace("static ", ""))
    project.write("add.ptx", b"\xef\xbb\xbf" + ADD_7_PTX.replace("\n", "\r\n").encode())
    project.write("store.PTX", STORE_PTX)
    for name, number in [("one", "1"), ("two", "2")]:
        project.write(f"{name}/part.cu", CUDA_PART.replace("NAME", name).replace("NUMBER", number))
    sources = ["k.c", "add.ptx", "store.PTX", "one/part.cu", "two/part.cu"]
    project.build(*sources, *flags, targets=targets)


def test_c_cuda_and_ptx_make_one_image(project, cuda):
    build_mixed_for_nvidia(project, targets="compute_90")
    assert project.kernels("compute_90") == ["k", "one", "store", "two"]
    run(cuda / "bin/ptxas", "-arch=sm_90", project.image("compute_90"), "-o", project.root / "x")


@pytest.mark.device("cuda")
@pytest.mark.parametrize("form", ["native", "compute_75", "native --relocatable"])
def test_mixed_sources_run(project, launch, form):
    target, *flags = form.split()
    build_mixed_for_nvidia(project, "--compile-option=-lineinfo", *flags, targets=target)
    image = project.image(project.targets()[0])
    for kernel, result in [("k", 110), ("one", 31), ("two", 32), ("store", 5)]:
        assert launch(image, kernel, "i32[1]=3", device="cuda:0") == [[result]]


def test_nvccs_internal_error_on_float16_is_explained(project):
    project.write("k.cu", "__global__ void k(_Float16* y, _Float16 x) { *y = x; }")
    assert "use devbin_half" in project.build("k.cu", targets="sm_90", status=1).stderr


def test_calls_between_cuda_sources_need_relocatable_code(project):
    project.write(
        "a.cu", '__device__ int f(int); extern "C" __global__ void k(int* y) { *y = f(*y); }'
    )
    project.write("b.cu", "__device__ int f(int x) { return x + 1; }")
    failure = project.build("a.cu", "b.cu", targets="sm_90", status=1)
    assert "relocatable" in failure.stderr
    project.build("a.cu", "b.cu", "--relocatable", targets="sm_90")
    assert project.kernels("sm_90") == ["k"]


def test_a_template_kernel_may_be_instantiated_in_two_sources(project):
    for name in ["a.cu", "b.cu"]:
        project.write(
            name,
            """#include <cub/device/device_for.cuh>
            template <class T> __global__ void zero(T* y) { *y = 0; }
            template __global__ void zero(int*);""",
        )
    assert project.build("a.cu", "b.cu", targets="sm_90").stderr == ""
    zero, empty = project.kernels("sm_90")
    assert zero == "_Z4zeroIiEvPT_" and "EmptyKernel" in empty

    for name in ["a.cu", "b.cu"]:
        project.write(name, "template <class T> struct Box {}; __global__ void k(Box<int>) {}")
    assert "defined in both" in project.build("a.cu", "b.cu", targets="sm_90", status=1).stderr


def test_a_variable_that_the_host_can_no_longer_name_is_noted(project):
    for name in ["a", "b"]:
        project.write(
            f"{name}.cu",
            f"""__constant__ int table[2]; namespace {{ __device__ int own; }}
            __global__ void {name}(int* y) {{ *y = table[own++] + "text"[*y]; }}""",
        )
    (note,) = project.build("a.cu", "b.cu", targets="compute_90").stderr.splitlines()
    assert "'table' is in both 'a.cu' and 'b.cu'" in note


def test_a_form_feed_in_ptx_is_white_space(project):
    project.kernel()
    project.write("store.ptx", "\f" + STORE_PTX.replace(".visible", "\f.visible"))
    project.build("k.c", "store.ptx", targets="compute_80")
    assert project.kernels("compute_80") == ["k", "store"]


def test_line_numbers_survive_the_joining_of_ptx(project):
    for name in ["one", "two"]:
        project.write(f"{name}.cu", CUDA_PART.replace("NAME", name).replace("NUMBER", "1"))
    project.build("one.cu", "two.cu", "--compile-option=-lineinfo", targets="sm_90")
    image = project.image("sm_90").read_bytes()
    assert b"one.cu" in image and b"two.cu" in image


def test_cub_builds_and_the_toolkits_headers_are_not_the_projects(project):
    project.write("tile.cuh", "#define TILE 64")
    project.write(
        "k.cu",
        """#include <cub/warp/warp_reduce.cuh>
        #include <devbin/kernel.h>
        #include "tile.cuh"
        static_assert(sizeof(TEXT) == sizeof("a, 'b' $(c) `d` \\\\"), "");
        DEVBIN_KERNEL void k(int* y) {
          __shared__ cub::WarpReduce<int>::TempStorage storage;
          *y = cub::WarpReduce<int>(storage).Sum(y[devbin_thread_id(0) % TILE]);
        }""",
    )
    project.build("k.cu", "-DTEXT=\"a, 'b' $(c) `d` \\\\\"", targets="sm_80")
    assert project.kernels("sm_80") == ["k"]
    assert [header["path"] for header in project.manifest()["images"][0]["headers"]] == [
        "../tile.cuh"
    ]


@pytest.mark.device("cuda")
def test_cubs_sort_sorts(project, launch):
    numpy = pytest.importorskip("numpy")
    keys = numpy.random.default_rng(1).integers(-(2**31), 2**31, 3 * 512, dtype="int32")
    numpy.save(project.write("keys.npy", ""), keys)
    project.build(SOURCE_DIR / "test/corpus/block_algorithms.cu", targets="native")
    image = project.image(project.targets()[0])
    shape = {"device": "cuda:0", "grid": 3, "block": 128}
    (out,) = launch(image, "sort_i32_128_4", project.root / "keys.npy", **shape)
    assert out == numpy.sort(keys.reshape(3, 512)).flatten().tolist()


def test_hip_c_ir_and_assembly_make_one_code_object(project, llvm, device_libs):
    project.write(
        "k.hip",
        """#include <hip/hip_runtime.h>
        #include <devbin/kernel.h>
        extern "C" __device__ int from_c(int);
        extern "C" __global__ void hip(float* y) {
          y[threadIdx.x] = sinf(y[0]) + from_c(blockIdx.x) + devbin_lane_sum(y[1]);
        }""",
    )
    project.kernel(
        "k.c", "*y = from_c(*y);", "int triple(int); int from_c(int x) { return triple(x); }"
    )
    project.write("triple.ll", TRIPLE_IR)
    project.write(
        "marker.S", '#include "name.h"\n.text\n.globl NAME\n.protected NAME\nNAME: s_endpgm\n'
    )
    project.write("name.h", "#define NAME from_assembly")
    sources = ["k.hip", "k.c", "triple.ll", "marker.S", "name.h"]
    project.build(*sources, "--device-libs-dir", device_libs, targets="gfx90a:xnack+")
    assert project.kernels("gfx90a:xnack+") == ["hip", "k"]
    assert "T from_assembly" in run(llvm / "llvm-nm", project.image("gfx90a:xnack+")).stdout


def test_calls_between_hip_sources_need_relocatable_code(project):
    device, kernel = "__attribute__((device))", 'extern "C" __attribute__((global))'
    project.write("a.hip", f"{device} int f(int); {kernel} void k(int* y) {{ *y = f(*y); }}")
    project.write("b.hip", f"{device} int f(int x) {{ return x + 1; }}")
    flags = ["a.hip", "b.hip", "--compile-option=-nogpuinc"]
    assert "undefined" in project.build(*flags, targets="gfx90a", status=1).stderr
    project.build(*flags, "--relocatable", targets="gfx90a")
    assert project.kernels("gfx90a") == ["k"]


def test_bitcode_serves_both_vendors(project, llvm):
    project.kernel("k.c", "*y = triple(*y);", "int triple(int);")
    run(llvm / "llvm-as", project.write("triple.ll", TRIPLE_IR))
    project.build("k.c", "triple.bc", "--emit", "llvm", targets="gfx90a sm_90")
    for target in ["gfx90a", "sm_90"]:
        assert project.image(target).read_text().count(" = mul i32 ") == 2  # Also inlined.


@pytest.mark.parametrize("target", ["gfx90a", "sm_90", "compute_90", "host"])
def test_a_function_that_no_source_defines_is_an_error(project, target):
    project.kernel("k.c", "*y = cuda_helper(*y);", "int cuda_helper(int);")
    assert "cuda_helper" in project.build("k.c", targets=target, status=1).stderr


def test_ptx_for_a_later_gpu_is_rejected(project):
    project.write("k.ptx", STORE_PTX.replace("6.0", "8.0").replace("sm_50", "sm_90a"))
    project.build("k.ptx", targets="sm_90a")
    for target in ["compute_80", "sm_90", "sm_100a"]:
        assert "is written for sm_90a" in project.build("k.ptx", targets=target, status=1).stderr


def test_a_kernel_in_two_ptx_files_names_both(project):
    project.write("a.ptx", STORE_PTX)
    project.write("b.ptx", STORE_PTX)
    failure = project.build("a.ptx", "b.ptx", targets="compute_80", status=1)
    assert "'store' is defined in both 'a.ptx' and 'b.ptx'" in failure.stderr


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("k.s", 2, "is AMD assembly, which sm_90 cannot take"),
        ("k.rs", 2, "producer"),
        ("k.ptx", 4, "is not PTX"),
        ("missing.c", 4, "'missing.c' does not exist"),
    ],
)
def test_a_source_that_cannot_be_built_says_why(project, source, status, words):
    project.write(source.replace("missing", "other"), "text")
    assert words in project.build(source, targets="sm_90", status=status).stderr


PRODUCER = """import pathlib, sys
output, depfile, target, variant, source, *rest = sys.argv[1:]
text = pathlib.Path(source).read_text().replace("sm_50", target.replace("compute", "sm"))
pathlib.Path(output).write_text(text.replace("6.0", "8.0") + f"// {variant} {rest}\\n")
pathlib.Path(depfile).write_text("x: extra\\\\ file.txt\\n")
"""


def test_a_producer_makes_each_image_and_its_inputs_are_recorded(project):
    project.write("make.py", PRODUCER)
    project.write("k.template", STORE_PTX)
    project.write("extra file.txt", "1")
    command = f"{sys.executable} make.py "
    command += "{output} {depfile} {target} {variant} {sources} {definitions}"
    flags = ["k.template", "--producer", command, "--variant", "big", "-D", "N={target};$(x)"]
    project.build(*flags, targets="compute_80")
    assert "// big ['-DN={target};$(x)']" in project.image("compute_80", "big").read_text()
    assert project.build(*flags, targets="compute_80").stdout == ""
    for name in ["make.py", "extra file.txt"]:
        project.write(name, (project.root / name).read_text() + "\n")
        assert name in devbin("verify", project.out, status=1).stderr
        assert "compute_80" in project.build(*flags, targets="compute_80").stdout


def test_a_producers_output_is_checked_against_the_target(project):
    project.write("k.ptx", STORE_PTX)
    failure = project.build("--producer", "cp k.ptx {output}", targets="compute_80", status=1)
    assert "compute_50" in failure.stderr
    failure = project.build("--producer", "true {output}", targets="compute_80", status=1)
    assert "wrote nothing" in failure.stderr
    assert "{output}" in project.build("--producer", "true", targets="sm_80", status=2).stderr
    assert project.files() == {}


def test_a_vendor_with_no_compiler_asks_for_a_producer(project):
    project.kernel()
    assert "name a producer" in project.build("k.c", targets="Ascend910B1", status=3).stderr


def test_an_ascend_image_goes_from_its_producer_to_the_choice(project):
    path = project.root / "made.o"
    run("cc", "-c", project.write("add.c", "void add(void) {}"), "-o", path)
    host_object = path.read_bytes()
    path.write_bytes(host_object[:16] + struct.pack("<HH", 2, 0x1029) + host_object[20:])
    flags = ["--producer", "cp made.o {output}", "--attribute", "core=vector"]
    project.build(*flags, targets="Ascend910B1")
    pack = project.root / "add.dbpack"
    devbin("pack", f"add={project.out}", "-o", pack)
    answer = devbin("select", pack, "--device", "Ascend910B1", "--json").stdout
    (choice,) = json.loads(answer)["modules"]
    assert (choice["target"], choice["attributes"]) == ("Ascend910B1", {"core": "vector"})


MLIR_KERNEL = """
gpu.module @kernels {
  gpu.func @double(%values: memref<64xf32>) kernel {
    %i = gpu.thread_id x
    %value = memref.load %values[%i] : memref<64xf32>
    %twice = arith.addf %value, %value : f32
    %result = math.exp %twice : f32
    memref.store %result, %values[%i] : memref<64xf32>
    gpu.return
  }
}"""


@pytest.mark.opt_in
@pytest.mark.parametrize(
    ("dialect", "targets"), [("rocdl", "gfx11-generic gfx90a:xnack-"), ("nvvm", "compute_80 sm_90")]
)
def test_a_kernel_lowered_by_mlir_builds(project, device_libs, dialect, targets):
    tools = package("mlir") / "bin"
    lowering = (
        f"builtin.module(gpu.module(convert-gpu-to-{dialect}{{use-bare-ptr-memref-call-conv}}))"
    )
    source = project.write("k.mlir", MLIR_KERNEL)
    lowered = run(tools / "mlir-opt", source, f"--pass-pipeline={lowering}").stdout
    # mlir-translate takes only a plain module.
    project.write("k.mlir", "module {\n" + "\n".join(lowered.strip().splitlines()[2:-1]))
    run(tools / "mlir-translate", "--mlir-to-llvmir", source, "-o", project.root / "k.ll")
    project.build("k.ll", "--device-libs-dir", device_libs, targets=targets)
    assert project.targets() == targets.split()
    for target in project.targets():
        (image,) = json.loads(devbin("inspect", project.image(target), "--json").stdout)["images"]
        assert [(kernel["name"], len(kernel["params"])) for kernel in image["kernels"]] == [
            ("double", 1)
        ]

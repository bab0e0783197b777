"""CUDA, HIP and C++ sources, on the vendors whose language they are not."""

import ctypes
import json
import re

import numpy as np
import pytest

from harness import SOURCE_DIR, devbin, run

EVERY_VENDOR = "sm_80 gfx90a host"


def image_of(project, target):
    (image,) = json.loads(devbin("inspect", project.image(target), "--json").stdout)["images"]
    return image


@pytest.fixture(params=["host", pytest.param("cuda:0", marks=pytest.mark.device("cuda"))])
def device(request):
    return request.param


@pytest.fixture
def build_for_device(project, device, request):
    """Returns the device's image. A run on the CPU also builds for the other vendors."""

    def build(*arguments):
        if device != "host":
            project.build(*arguments, targets="native")
            return next(project.out.glob("*.cubin"))
        libraries = ["--device-libs-dir", request.getfixturevalue("device_libs")]
        project.build(*arguments, *libraries, targets=EVERY_VENDOR)
        assert project.kernels("host") == project.kernels("sm_80") == project.kernels("gfx90a")
        return project.image("host")

    return build


def test_cxx_kernels_may_be_templates(project, launch, device, build_for_device):
    project.write(
        "k.cc",
        """#include <devbin/kernel.h>
        template <typename T, int N>
        DEVBIN_KERNEL void DEVBIN_LAUNCH_BOUNDS(64) sum(T* y) {
          T* staged = devbin_dynamic_shared();
          DEVBIN_SHARED T total;
          staged[devbin_thread_id(0)] = total = 0;
          devbin_barrier();
          devbin_atomic_add(&total, devbin_lane_sum(T(N)));
          devbin_barrier();
          *y = total + devbin_shuffle_xor(staged[0], 1);
        }
        DEVBIN_KERNEL void plain(float* y) { printf("%g\\n", *y = sqrtf(*y)); }""",
    )
    image = build_for_device("k.cc", "--instantiate", "sum<float, 3>")
    shape = {"device": device, "block": 64, "flags": ["--shared", 256]}
    assert launch(image, "sum<float, 3>", "f32[1]", **shape) == [[64 * 96]]


def test_printf_from_c(project, device, build_for_device):
    project.write(
        "k.c",
        """#include <devbin/kernel.h>
        #include <stdio.h>
        DEVBIN_KERNEL void say(int x) { printf("%s %*d %.1f%%\\n", "x is", 3, x, 0.5); }""",
    )
    shape = ["--device", device, "--grid", 1, "--block", 1, "--arg", "i32=7"]
    assert devbin("run", build_for_device("k.c"), *shape).stdout.startswith("x is   7 0.5%")
    if device == "host":
        assert b"hidden_hostcall_buffer" in project.image("gfx90a").read_bytes()
        project.build("k.c", "--tool", "clang=none", targets="sm_80")


def test_printf_for_amd_sends_each_argument_with_its_own_size(project):
    """The header's function runs on the CPU here, with stand-ins for ROCm's three functions."""
    source = project.write(
        "main.c",
        r"""#include <stdbool.h>
        #include <stdint.h>
        #include <stdio.h>
        uint64_t __ockl_printf_begin(uint64_t version) { return 0; }
        uint64_t __ockl_printf_append_string_n(uint64_t m, const char* s, uint64_t n,
            uint32_t last) {
          return printf("%lu:%.1s%s", n, s, last ? "." : " ");
        }
        uint64_t __ockl_printf_append_args(uint64_t m, uint32_t n, uint64_t a, uint64_t b,
            uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint32_t last) {
          return printf("%lx%s", a, last ? "." : " ");
        }
        #include <devbin/kernel/amdgpu_printf.h>
        int main(void) {
          printf("a%%d");
          printf("%-*hd %s%lld %.2lf %c", 4, -1, "xy", -1ll, 1.0, 'A');
        }""",
    )
    run("clang-22", "-I", SOURCE_DIR / "runtime/include", source, "-o", project.root / "main")
    expected = "5:a.22:% 4 ffffffff 3:x ffffffffffffffff 3ff0000000000000 41."
    assert run(project.root / "main").stdout == expected


HIP_SOURCE = """#include <hip/hip_runtime.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>
__global__ void k(float* y) {
  HIP_DYNAMIC_SHARED(float2, staged)
  staged[hipThreadIdx_x] = make_float2(1, 2) * 2.0f + make_float2(__half(1.0f), 0);
  float sum = hipCabsf(staged[threadIdx.x]);
  for (int gap = warpSize / 2; gap != 0; gap /= 2) sum += __shfl_xor(sum, gap);
  y[0] = sum, y[1] = __popcll(__ballot(1));
}
__global__ void diverge(float* y) {
  if (threadIdx.x & 1) y[0] = __shfl(y[0], 1);
  y[1] = __shfl(y[1], 0);
}"""


@pytest.mark.parametrize("lanes", [32, 64])
def test_hip_builds_for_nvidia_and_the_cpu_and_its_warp_is_the_wave(project, launch, lanes):
    project.write("k.hip", HIP_SOURCE)
    project.build("k.hip", "--host-lanes", lanes, targets="sm_80 host" if lanes == 32 else "host")
    host = project.image("host")
    assert launch(host, "k", "f32[2]", block=64, flags=["--shared", 512]) == [[5 * lanes, lanes]]
    with pytest.raises(AssertionError, match="calls another warp function than the rest"):
        launch(host, "diverge", "f32[2]", block=64)


@pytest.mark.device("cuda")
def test_hip_runs_on_nvidia(project, launch):
    project.write("k.hip", HIP_SOURCE)
    project.build("k.hip", targets="native")
    shape = {"device": "cuda:0", "block": 64, "flags": ["--shared", 512]}
    assert launch(next(project.out.glob("*.cubin")), "k", "f32[2]", **shape) == [[5 * 32, 32]]


def test_files_keep_their_own_functions_and_variables(project, launch):
    for name, value in [("a", 1), ("b", 2)]:
        project.write(
            f"{name}.cu",
            f"""#include <iostream>
            __noinline__ __device__ inline int inlined() {{ return {value} + threadIdx.x; }}
            __device__ int helper() {{ return {value}; }}
            struct Value {{ int x; __device__ Value() : x({value}) {{}} }};
            __device__ int variable = {value};
            static __global__ void local() {{}}
            void* keep = (void*)local;
            __global__ void {name}(int* y) {{
              y[0] = inlined(), y[1] = helper(), y[2] = Value().x, y[3] = variable;
            }}""",
        )
    # Without optimization each call goes through a symbol.
    notes = project.build("a.cu", "b.cu", "--compile-option=-O0", targets="host").stderr
    assert "variable" in notes and "local" in notes
    assert launch(project.image("host"), "a", "i32[4]") == [[1] * 4]
    assert launch(project.image("host"), "b", "i32[4]") == [[2] * 4]


def test_relocatable_files_call_each_other(project, launch):
    project.write(
        "a.cu", "__device__ int own_id() { return threadIdx.x; }\n__device__ int base = 5;"
    )
    project.write(
        "b.cu",
        """__device__ int own_id();
        extern __device__ int base;
        __global__ void k(int* y) { y[own_id()] = base + own_id(); }""",
    )
    project.build("a.cu", "b.cu", "--relocatable", targets="host gfx90a")
    assert launch(project.image("host"), "k", "i32[3]", block=3) == [[5, 6, 7]]


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_kernels_have_the_symbols_and_parameters_that_nvcc_gives_them(project, compiler):
    project.write(
        "k.cu",
        """#include <cuda_bf16.h>
        enum class Mode { kFast };
        struct alignas(16) Shape { char tag; double size; };
        __constant__ float weights[4];
        namespace lib {
        __device__ int counter;
        __device__ float over(float x) { return x; }
        __global__ void over(float* y) { *y = over(weights[0]) + counter; }
        __global__ void over(char, Shape, __nv_bfloat16, const float4 (*rows)[2], dim3) {}
        template <Mode mode, bool on, typename... Ts>
        __global__ void pack(Ts...) {}
        template <typename T, int N>
        __global__ typename std::enable_if<(N > 2)>::type
        picked(T*, typename std::enable_if<(N > 1), int>::type) {}
        template __global__ void pack<Mode::kFast, true, half2, short>(half2, short);
        template __global__ void picked<unsigned char, 3>(unsigned char*, int);
        }
        extern "C" __global__ void none() {}""",
    )
    project.build("k.cu", f"--tool=cc={compiler}", targets="sm_80 host")

    def layouts(target):
        kernels = image_of(project, target)["kernels"]
        return {k["name"]: [(p["offset"], p["size"]) for p in k["params"]] for k in kernels}

    assert layouts("host") == layouts("sm_80") and len(layouts("host")) == 5
    library = ctypes.CDLL(project.image("host"))
    assert hasattr(library, "weights") and hasattr(library, "_ZN3lib7counterE")


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_habits_that_nvcc_allows_keep_their_meaning(project, launch, compiler):
    project.write(
        "k.cu",
        """template <typename T> __device__ T amount = 32;
        __device__ int from_first(int v) { return __shfl_sync(~0u, v, 0); }
        static __global__ void reserve(int* y) {
          int base;
          if (threadIdx.x == 0) base = atomicAdd(y, amount<int>);
          y[1] = from_first(base);
        }
        namespace { __global__ void unnamed() {} }""",
    )
    project.kernel(
        "r.c",
        before="""static int change(int* restrict y) {
          int before = *y;
          devbin_barrier();
          if (devbin_thread_id(0) == 1) *y = 7;
          devbin_barrier();
          return *y - before;
        }""",
        body="int difference = change(y); if (devbin_thread_id(0) == 0) y[1] = difference;",
    )
    project.build("k.cu", "r.c", f"--tool=cc={compiler}", targets="host")
    assert len(project.kernels("host")) == 3
    assert launch(project.image("host"), "reserve", "i32[2]=5", block=32) == [[37, 5]]
    assert launch(project.image("host"), "k", "i32[2]", block=2) == [[7, 7]]


UNCOVERED = {
    "inline PTX": "__global__ void k(unsigned* y) {"
    'asm volatile("mov.u32 %0, %%laneid;" : "=r"(*y)); }',
    "inline PTX or": '__global__ void k(long* y) { asm("mov.u64 %0, %%clock64;" : "=l"(*y)); }',
    "textures": "__global__ void k(cudaTextureObject_t t, float* y) {"
    "*y = tex1Dfetch<float>(t, 0); }",
    "tensor cores": "#include <mma.h>",
    "host code": "__global__ void k() {}\nvoid launch() { k<<<1, 1>>>(); }",
    "grid synchronization": "#include <cooperative_groups.h>\n"
    "__global__ void k() { cooperative_groups::this_grid().sync(); }",
}


@pytest.mark.parametrize("target", ["gfx90a", "host"])
@pytest.mark.parametrize("construct", UNCOVERED)
def test_what_is_not_covered_is_named(project, construct, target):
    project.write("k.cu", UNCOVERED[construct] + "\n")
    error = project.build("k.cu", targets=target, status=1).stderr
    assert f"devbin does not cover {construct}" in error and "FOR in CMake" in error


def test_a_body_that_depends_on_the_architecture_is_kept(project, launch):
    project.write(
        "k.cu",
        "__global__ void k(int* y) {\n#if __CUDA_ARCH__ >= 530\n*y = __CUDA_ARCH__;\n#endif\n}",
    )
    for flags, expected in [([], 800), (["-D__CUDA_ARCH__=610"], 610)]:
        project.build("k.cu", *flags, targets="host")
        assert launch(project.image("host"), "k", "i32[1]") == [[expected]]


def test_overloads_and_declarations_are_those_of_nvcc(project):
    project.write(
        "k.cu",
        """#include <cuda.h>
        #include <type_traits>
        static_assert(__CUDACC_VER_MAJOR__ >= 9 && CUDA_VERSION >= 9000, "");
        #define SAME(T, ...) static_assert(std::is_same_v<T, decltype(__VA_ARGS__)>, "")
        template <int A, int B> constexpr int kThreads = A * B;
        __global__ void __launch_bounds__(kThreads<2, 64>, 2) k(short s, unsigned char c, float f) {
          __shared__ alignas(16) char bytes[3];
          __shared__ alignas(double) char more[3];
          static_assert(__alignof__(bytes) == 16 && __alignof__(more) == 8, "");
          SAME(int, min(s, 1)); SAME(int, max(c, c)); SAME(unsigned, max(c, 1u));
          SAME(float, rsqrt(f)); SAME(float, exp10(f)); SAME(int, __shfl_sync(1, c, 0));
        }
        template <typename T> __device__ T min(T a, T b) { return a; }
        __device__ float powif(float x, int n) { return x; }
        #define value 1
        #define offset 2""",
    )
    project.build("k.cu", targets=EVERY_VENDOR)


def test_rarer_functions_on_pairs_bytes_and_coalesced_groups(
    project, launch, device, build_for_device
):
    project.write(
        "k.cu",
        """#include <cooperative_groups.h>
        #include <cuda_fp16.h>
        __global__ void k(unsigned* y) {
          if (threadIdx.x % 2 == 0) return;
          y[0] = cooperative_groups::coalesced_threads().ballot(threadIdx.x > 2);
          half2 a = __half2_raw{0x3c00, 0x7fff}, b = {0.0f, 0.0f};  // 1 and NaN
          y[1] = __hgt2_mask(a, b), y[2] = __hgtu2_mask(b++, a);
          y[3] = __half2_raw(b).y, y[4] = __vsetltu4(0x01020304, 0x02020202);
        }""",
    )
    expected = [0b1110, 0xFFFF, 0xFFFF0000, 0x3C00, 0x01000000]
    assert launch(build_for_device("k.cu"), "k", "u32[5]", device=device, block=8) == [expected]


ACTIVE_LANES = """#include <cooperative_groups.h>
__device__ void count(int* counter) {
  auto group = cooperative_groups::coalesced_threads();
  if (group.thread_rank() == 0) atomicAdd(counter, group.size());
}
__global__ void k(int* counters, int* lanes) {
  const int i = threadIdx.x;
  if (i % 4 == 0) count(counters); else count(counters + 1);
  __syncwarp();
  if (i % 2) lanes[i] = 100;
  if (i < 16) lanes[i] += __shfl_xor_sync(0xffff, 0, 1);
  const int active = __popc(__activemask());
  if (i % 2) lanes[i] -= 100;
  lanes[i] += active;
}"""


@pytest.mark.parametrize("flags", [[], ["--check"]])
@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_active_lanes_follow_the_branches_of_the_source(project, launch, compiler, flags):
    source, flags = project.write("k.cu", ACTIVE_LANES), [*flags, f"--tool=cc={compiler}"]
    assert launch(source, "k", "i32[2]", "i32[32]", block=32, flags=flags) == [[8, 24], [32] * 32]


@pytest.mark.device("cuda")
def test_a_gpu_counts_the_same_active_lanes(project, launch):
    source = project.write("k.cu", ACTIVE_LANES)
    assert launch(source, "k", "i32[2]", "i32[32]", block=32, device="cuda:0")[0] == [8, 24]


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_a_restrict_pointer_is_read_again_after_a_barrier(project, launch, compiler):
    project.write(
        "k.cu",
        """__global__ void k(int* __restrict__ y) {
          const int before = y[0];
          __syncthreads();
          if (threadIdx.x == 1) y[0] = 7;
          __syncthreads();
          if (threadIdx.x == 0) y[1] = y[0] - before;
        }""",
    )
    project.build("k.cu", f"--tool=cc={compiler}", targets="host")
    assert launch(project.image("host"), "k", "i32[2]", block=2) == [[7, 7]]


def test_hip_headers_are_used_only_on_request(project, device_libs):
    project.write(
        "k.cu",
        """#include <cuda_runtime.h>
        __global__ void k(float2* y) { y[threadIdx.x] = make_float2(1, warpSize); }
        static_assert(warpSize == EXPECTED, "");""",
    )
    project.build("k.cu", "-DEXPECTED=32", targets="gfx90a")
    project.build(
        "k.cu", "-DEXPECTED=64", "--hip-headers", "--device-libs-dir", device_libs, targets="gfx90a"
    )


def test_volatile_shared_memory_gets_a_note_for_the_cpu(project):
    project.write("sum.h", "__device__ void add(volatile int* s) { s[0] += s[1]; }")
    project.write("k.cu", '#include "sum.h"\n__global__ void k() { __shared__ int s[2]; add(s); }')
    assert re.search("'sum.h' uses volatile.*--check", project.build("k.cu", targets="host").stderr)


CONVERSIONS = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <initializer_list>
#define MODES(name, x) name##_rn(x), name##_rz(x), name##_rd(x), name##_ru(x)
#define KIND(T, kind, bits) { \\
  const T rounded[] = {MODES(__float2##kind, x), __int2##kind##_rn(n), \\
                       __ull2##kind##_rn(wide), \\
                       __double2##kind(x * (1 + 1e-12)), __hadd(T(x), T(1.5f)), \\
                       __hmul(T(x), T(0.3f))}; \\
  for (T one : rounded) *y++ = __hisnan(one) ? -1 : bits(one); \\
  *y++ = __##kind##2int_rz(T(x)), *y++ = __##kind##2ushort_rz(T(x)); \\
  const float back = __##kind##2float(__ushort_as_##kind(n)); \\
  if (back == back) memcpy(y, &back, 4); \\
  ++y; }
extern "C" ENTRY void convert(const int* bits, int* y, int count) {
  for (int i = 0; i < count; ++i) {
    float x;
    memcpy(&x, &bits[i], 4);
    const int n = bits[i] >> i % 32;
    const unsigned long long wide = (unsigned long long)(unsigned)bits[i] << i % 33 | 1;
    for (__half one : {MODES(__int2half, n)}) *y++ = __half_as_ushort(one);
    KIND(__half, half, __half_as_ushort) KIND(__nv_bfloat16, bfloat16, __bfloat16_as_ushort)
  }
}
"""


def test_16_bit_floats_equal_those_of_cudas_own_headers_on_the_cpu(project, cuda):
    source = project.write("k.cu", CONVERSIONS)
    # Every exponent and leading digits, exactly at each tie, and just beside it.
    ties = np.arange(1 << 20, dtype=np.uint32) << 12
    bits = np.concatenate(
        [ties[::3], ties[1::15] + 1, ties[2::15] - 1, np.arange(1 << 21, step=7, dtype=np.uint32)]
    )
    expected = np.zeros((bits.size, 28), np.int32)
    includes = [f"-I{path}" for path in cuda.glob("targets/*/include")]
    library = project.root / "reference.so"
    run("c++", "-O1", "-shared", "-fPIC", "-DENTRY=", *includes, "-x", "c++", source, "-o", library)
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in (bits, expected)]
    ctypes.CDLL(library).convert(*pointers, bits.size)
    np.save(project.root / "bits.npy", bits.view(np.int32))
    arguments = ["--arg", "bits.npy", "--arg", f"i32[{expected.size}]", "--arg", f"i32={bits.size}"]
    shape = ["--device", "host", "--grid", 1, "--block", 1, "--save", "y.npy"]
    devbin("run", source, "-DENTRY=__global__", *arguments, *shape, cwd=project.root)
    actual = np.load(project.root / "y.npy").reshape(expected.shape)
    wrong = [
        (hex(bits[i]), j, actual[i, j], expected[i, j])
        for i, j in np.argwhere(actual != expected)[:9]
    ]
    assert expected.any() and wrong == []

"""`devbin run --check`, and device tests with CHECK."""

import pytest

from ctest_results import ctest, verdicts
from harness import devbin, package, run

# Each kernel is on one line, and comes with what its report says. LINE is that line's place.
FAULTY = {
    "missing_barrier": (
        "__shared__ int s[64]; s[t] = t; y[t] = s[63 - t];",
        ["a race: thread (32, 0, 0)", "shared memory at LINE that thread (31, 0, 0)"],
    ),
    "missing_second_barrier": (
        "__shared__ int s[64]; s[t] = 1; __syncthreads(); y[t] = s[t ^ 32]; s[t] = 2;",
        ["a race:", "at LINE"],
    ),
    "missing_barrier_for_a_scalar": (
        "__shared__ int s; if (t == 0) s = 7; y[t] = s;",
        ["a race:"],
    ),
    "missing_barrier_in_global_memory": (
        "y[t] = t + 1; if (t == 63) y[0] = y[5];",
        ["depends on the order", "In reverse order, buffer 0"],
    ),
    "warp_synchronous_sum": (
        "__shared__ int s[64]; s[t] = t; __syncthreads(); "
        "if (t < 32) for (int gap = 32; gap; gap /= 2) s[t] += s[t + gap]; if (!t) *y = s[0];",
        ["a race:", "at LINE", "lockstep"],
    ),
    "order_of_atomics": ("y[1 + atomicAdd(y, 1) % 63] = t;", ["depends on the order"]),
    "overrun": (
        "y[t + 1] = 1;",
        ["thread (63, 0, 0) writes 4 bytes at offset 256 of a buffer of 256 bytes at LINE"],
    ),
    "underrun": ("y[t] = y[t - 1];", ["reads 4 bytes at offset -4 of a buffer", "at LINE"]),
    "shared_overrun": ("__shared__ int s[63]; s[t] = 1;", ["index 63 of an array", "at LINE"]),
    "dynamic_overrun": (
        "extern __shared__ int d[]; d[t] = 1;",
        ["at offset 128 of 128 bytes of dynamic shared memory at LINE"],
    ),
    "table_overrun": ("const int* p = table; y[t] = p[t];", ["the variable 'table'", "at LINE"]),
    "skipped_barrier": (
        "if (t < 16) __syncthreads(); y[t] = 1;",
        ["a divergent barrier: thread (0, 0, 0) waits at LINE, but thread (16, 0, 0) skips"],
    ),
    "two_barriers": (
        "if (t < 16) __syncthreads(); else __syncthreads();",
        ["a divergent barrier:", "at another barrier at LINE"],
    ),
    "wrong_mask": (
        "if (t < 16) y[t] = __shfl_sync(~0u, t, 0); __syncthreads();",
        ["thread (0, 0, 0) waits in a warp function for lanes of its mask"],
    ),
    "misaligned": ("y[0] = ((int4*)(y + 1))->w;", ["a misaligned address for", "int4", "at LINE"]),
    "failed_assertion": (
        "assert(t != 5);",
        ["thread (5, 0, 0) fails the assertion 't != 5' at LINE"],
    ),
}
CORRECT = {
    "early_return": "if (t > 40) return put(y + t, 0); __syncthreads(); put(y + t, 1);",
    "return_in_a_loop": "for (int n = 32; ; n /= 2) { __syncthreads(); "
    "if (t >= n) { y[t] = 1; return; } }",
    "common_flag": "__shared__ int s[2]; s[t & 1] = 1; __syncthreads(); y[t] = s[t & 1];",
    "synchronized_warp": "__shared__ int s[64]; s[t] = t; __syncwarp(); y[t] = s[t ^ 1];",
    "counter": "__shared__ int s[1]; s[t / 64] = 0; __syncthreads(); atomicAdd(s + t / 64, 1);",
}
BODIES = {name: body for name, (body, _) in FAULTY.items()} | CORRECT
HEAD = [
    "#include <assert.h>",
    "__device__ int table[8];",
    "__device__ void put(int* p, int v) { *p = v; }",
]
LINES = [
    f"__global__ void {name}(int* y) {{ int t = threadIdx.x; {body} }}"
    for name, body in BODIES.items()
]
LAUNCH = ["--grid", 1, "--block", 64, "--shared", 128, "--arg", "i32[64]"]


@pytest.fixture(scope="module", params=["gcc", "clang"])
def checked(request, tmp_path_factory, work_directory):
    """The arguments that name a checked image, and the compiler that it came from."""
    directory = tmp_path_factory.mktemp("checked")
    (directory / "k.cu").write_text("\n".join(HEAD + LINES) + "\n")
    compiler = package("llvm-22") / "bin/clang" if request.param == "clang" else "gcc"
    flags = [f"--tool=cc={compiler}", "--work-dir", work_directory]
    devbin("build", "k.cu", "--targets", "host", "--checked", "-o", "out", *flags, cwd=directory)
    return [directory / "out", *flags]


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_is_reported_with_its_kernel_and_line(checked, name):
    error = devbin("run", *checked, "--check", "-e", name, *LAUNCH, status=1).stderr
    line = f"k.cu:{len(HEAD) + 1 + list(BODIES).index(name)}"
    for part in [f"kernel '{name}'", *FAULTY[name][1]]:
        assert part.replace("LINE", line) in error


@pytest.mark.parametrize("name", CORRECT)
def test_correct_code_that_resembles_a_fault_passes(checked, name):
    assert devbin("run", *checked, "--check", "-e", name, *LAUNCH).stderr == ""


def test_a_checked_image_does_not_run_without_the_sanitizer(checked):
    error = devbin("run", *checked, "--device", "host", "-e", "overrun", *LAUNCH, status=3).stderr
    assert "a checked image needs AddressSanitizer" in error


def test_a_c_source_is_built_checked_and_an_unchecked_image_gets_a_note(project):
    source = project.kernel(body="static int runs; y[devbin_thread_id(0) + runs++ / 63] = 1;")
    assert "at offset 256" in devbin("run", source, "--check", *LAUNCH, status=1).stderr
    project.kernel(body="static int runs; if (devbin_thread_id(0) == 0) *y = ++runs;")
    project.build("k.c", targets="host")
    assert "without --checked" in devbin("run", project.out, "--check", *LAUNCH).stderr


def test_the_check_runs_only_on_the_cpu(project):
    error = devbin(
        "run", project.kernel(), "--check", "--device", "cuda:0", *LAUNCH, status=2
    ).stderr
    assert "leave out --device" in error


def test_a_device_test_fails_on_a_bad_access_and_on_another_order(project, prefix):
    project.write(
        "k.c",
        """#include <devbin/kernel.h>
        DEVBIN_KERNEL void fine(int* y) { y[devbin_thread_id(0)] = 1; }
        DEVBIN_KERNEL void overrun(int* y) { y[devbin_thread_id(0) + 1] = y[0] = 1; }
        DEVBIN_KERNEL void ordered(int* y) { y[0] = devbin_thread_id(0) == 7; }""",
    )
    project.write(
        "main.c",
        """#include <devbin/devbin.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include "kernels.h"
        int main(int argc, char** argv) {
          devbin_device* device; devbin_module* module; devbin_kernel* kernel;
          int* y = calloc(8, sizeof *y);
          const void* args[] = {&y};
          devbin_launch_config config = {{1, 1, 1}, {8, 1, 1}};
          if (devbin_device_get(NULL, &device) ||
              devbin_module_load(device, kernels_pack(), NULL, &module) ||
              devbin_module_kernel(module, argv[1], &kernel) ||
              devbin_launch(kernel, &config, args, NULL, 1)) return puts(devbin_last_error()), 2;
          return y[0] != 1;
        }""",
    )
    project.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.25)
        project(tests C CXX)
        enable_testing()
        find_package(devbin REQUIRED)
        devbin_add_kernels(kernels SOURCES k.c TARGETS host CHECKED)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE kernels)
        foreach(name IN ITEMS fine overrun ordered)
          devbin_add_device_test(NAME ${name} COMMAND app ${name} CHECK)
        endforeach()""",
    )
    run("cmake", "-GNinja", "-S", project.root, "-B", project.out, f"-Ddevbin_ROOT={prefix}")
    run("cmake", "--build", project.out)
    outcomes = ctest(project.out, status=None)
    assert verdicts(outcomes) == {"fine": "passed", "overrun": "failed", "ordered": "failed"}
    assert "offset 32 of a buffer of 32 bytes at k.c:3" in outcomes["overrun"].output
    assert "in reverse order" in outcomes["ordered"].output

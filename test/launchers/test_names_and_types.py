"""C++ names, parameter types and clusters, from real compilers to `inspect` and the launchers."""

import json
import shutil
from pathlib import Path

import pytest

from cmake_functions.project import NO_GPU_COMPILER, Project, compiled
from harness import SOURCE_DIR, devbin, run

HERE = Path(__file__).parent
PRIVATE = """
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
namespace { __global__ void hidden_%(n)s(float4* p) { p->x = 1; } }
template <int N> static __global__ void tile_%(n)s(int* p) { *p = N; }
void* keep_%(n)s = (void*)hidden_%(n)s;
namespace other_%(n)s { int tile_a, tile_b; }
"""


@pytest.fixture(autouse=True)
def _in_a_new_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kernels_by_target(path):
    images = json.loads(devbin("inspect", path, "--json").stdout)["images"]
    return {image["target"]: image["kernels"] for image in images}


def signature(kernel):
    types = ", ".join(param.get("type", "?") for param in kernel["params"])
    return f"{kernel.get('cxx_name', kernel['name'])}({types})"


def check_launchers_compile(*flags):
    notes = devbin("embed", "k.dbpack", "--name=k", "--launchers", *flags, "-o", ".").stderr
    include = f"-I{SOURCE_DIR}/runtime/include"
    run("c++", "-std=c++20", "-fsyntax-only", include, "-xc++", "k_launchers.h")
    run("cc", "-std=c11", "-fsyntax-only", include, "-xc", "k_launchers.h")
    return notes


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_names_are_the_same_on_every_vendor_and_in_any_order(order):
    flags = [
        "--instantiate=tile_a<1>",
        "--instantiate=tile_b<2>",
        "--targets=gfx90a sm_80 compute_80",
    ]
    for vendor, extension in [("nvidia-all", "cu"), ("amdgpu-all", "hip")]:
        flags += ["--for", vendor]
        for name in order:
            Path(f"{name}.{extension}").write_text(PRIVATE % {"n": name})
            flags += ["--source", f"{name}.{extension}"]
    devbin("build", "-o", "m", *flags)
    assert devbin("pack", "m", "-o", "k.dbpack").stderr == ""  # No kernel counts as missing.
    found = kernels_by_target("k.dbpack")
    assert len(found) == 3
    for kernels in found.values():
        assert sorted(map(signature, kernels)) == [
            "hidden_a(float4*)",
            "hidden_b(float4*)",
            "tile_a<1>(int*)",
            "tile_b<2>(int*)",
        ]
    assert "  kernel tile_a<1>\n    symbol: _Z" in devbin("inspect", "m").stdout


@pytest.mark.parametrize("instance", ["k", "k<1>; int x = k<1>", "k<(1>", 'k<"a">', "k<1\n>"])
def test_an_instance_is_only_a_name(instance):
    Path("k.cu").write_text("template <int N> __global__ void k() {}\n")
    arguments = ["build", "k.cu", "--targets=sm_80", "-o", "m", f"--instantiate={instance}"]
    assert "is not an instance of a template" in devbin(*arguments, status=2).stderr


def test_an_instance_that_does_not_exist_is_a_compile_error():
    Path("k.cu").write_text("template <int N> __global__ void k() {}\n")
    arguments = ["build", "k.cu", "--targets=sm_80", "-o", "m", "--instantiate=j<1>"]
    assert "the list of instances" in devbin(*arguments, status=1).stderr


def test_a_required_cluster_is_recorded_and_shown():
    Path("k.cu").write_text(
        'extern "C" __global__ void __cluster_dims__(2, 4, 1) fixed() {}\n'
        'extern "C" __global__ void __cluster_dims__() open() {}\n'
        'extern "C" __global__ void plain() {}\n'
    )
    devbin("build", "k.cu", "--targets=sm_90 compute_90", "-o", "m")
    devbin("pack", "m", "-o", "k.dbpack")
    for kernels in kernels_by_target("k.dbpack").values():
        assert [k.get("required_cluster") for k in kernels] == [[2, 4, 1], [0, 0, 0], None]
    shown = devbin("inspect", "k.dbpack").stdout
    assert shown.count("clusters of 2 x 4 x 1") == shown.count("needs a cluster") == 2


def test_an_amd_kernels_cluster_is_recorded():
    Path("k.hip").write_text(
        'extern "C" __attribute__((global, cluster_dims(2, 2, 1))) void fixed() {}\n'
        'extern "C" __attribute__((global)) void plain() {}\n'
    )
    devbin("build", "k.hip", "--hip-option=-nogpuinc", "--targets=exact:gfx1250", "-o", "m")
    (kernels,) = kernels_by_target("m").values()
    assert [k.get("required_cluster") for k in kernels] == [[2, 2, 1], None]


def test_types_from_the_source_survive_packing_again():
    devbin("build", HERE / "plain.c", "--targets=gfx90a sm_80 host", "-o", "m")
    devbin("pack", "m", "-o", "first.dbpack")
    devbin("pack", "first.dbpack", "--compress=none", "-o", "k.dbpack")
    for path in ["m", "k.dbpack"]:
        for kernels in kernels_by_target(path).values():
            assert list(map(signature, kernels)) == [
                "nothing()",
                "saxpy(float, float const*, float*, unsigned int)",
                "transform(float*, affine, bool)",
            ]


def test_bare_images_get_launchers_that_check_sizes():
    built = devbin("build", HERE / "plain.c", "--targets=gfx90a host", "-o", "m").stdout
    devbin("pack", *(f"m={path}" for path in built.split()), "-o", "k.dbpack")
    assert "'saxpy', 'transform' have unknown types" in check_launchers_compile()
    devbin("pack", "k.dbpack", "--format-version=1", "-o", "old.dbpack")
    error = devbin("embed", "old.dbpack", "--name=k", "--launchers", "-o", ".", status=2).stderr
    assert "format 1 has no names or types" in error


def test_kernels_that_host_code_cannot_name_still_give_a_valid_header():
    Path("k.cu").write_text("""
        namespace { struct Local { int a; }; }
        __device__ float twice(float x) { return 2 * x; }
        template <float (*F)(float)> __global__ void map(float* p) { *p = F(*p); }
        template <typename T> __global__ void typed(T value, T* p) { *p = value; }
        template <typename... T> __global__ void any(T...) {}
        template <int N, char C> __global__ void signs() {}
        __global__ void callback(void (*f)(int), int (*rows)[4]) {}
        __global__ void over(int) {}
        __global__ void over(unsigned) {}
        __global__ void over(Local) {}
        extern "C" __global__ void pack(int device, int options, struct opaque* p) {}
    """)
    instances = [
        "map<twice>",
        "typed<Local>",
        "any<>",
        "any<int, float>",
        "signs<-1, 1>",
        "signs<1, 1>",
    ]
    devbin(
        "build", "k.cu", *(f"--instantiate={i}" for i in instances), "--targets=sm_80", "-o", "m"
    )
    devbin("pack", "m", "m2@tile-64=m", "-o", "k.dbpack")
    check_launchers_compile()
    header = Path("k_launchers.h").read_text()
    for name in ["map_twice", "typed_Local", "over_unsigned_int", "k_m2_tile_64_signs_m1_1"]:
        assert f" {name}(" in header


def test_named_types_of_an_extern_c_kernel_are_checked_in_both_languages():
    Path("k.h").write_text(
        "struct Params { int n; }; enum Mode { kOn }; typedef struct { short x; } half;"
    )
    Path("k.cu").write_text(
        '#include "k.h"\nextern "C" __global__ void f(Params p, Mode m, half* h) {}'
    )
    devbin("build", "k.cu", "--targets=sm_80", "-o", "m")
    devbin("pack", "m", "-o", "k.dbpack")
    devbin("embed", "k.dbpack", "--name=k", "--launchers", "--launcher-include=k.h", "-o", "out")
    flags = ["-fsyntax-only", f"-I{SOURCE_DIR}/runtime/include"]
    for compiler, call in [
        (["cc", "-xc"], "k_f(0, 0,"),
        (["c++", "-std=c++20", "-xc++"], "k::f(devbin::Device(), {},"),
    ]:
        for arguments, status in [("p, kOn, h", 0), ("p, *x, h", None), ("p, kOn, x", None)]:
            head = '#include "out/k_launchers.h"\nvoid g(struct Params p, half* h, float* x)'
            Path("use").write_text(f"{head} {{ (void){call} {arguments}); }}")
            run(*compiler, *flags, "use", status=status)


def test_run_takes_a_cxx_name_and_notes_an_argument_of_another_type():
    shape = ["--device=host", "--grid=1", "--block=1"]
    scale = ["run", HERE / "stand_ins.c", *shape, "-e", "scale<float, 2>"]
    assert devbin(*scale, "--arg=f32[1]=3").stderr == ""
    assert "float*" in devbin(*scale, "--arg=i32[1]=3").stderr
    arguments = [f"--arg={value}" for value in ("u32=2", "f32[1]=1", "f32[1]=1", "u32=1")]
    assert "float" in devbin("run", HERE / "plain.c", *shape, "-e", "saxpy", *arguments).stderr


def test_prebuilt_c_kernels_have_types_without_a_host_image(prefix, tmp_path):
    project = Project(tmp_path, prefix)
    devbin("build", "k.c", "--targets=gfx90a", "-o", "images", cwd=project.source)
    project.make(
        "devbin_add_kernels(blas SOURCES k.c PREBUILT_DIR images TARGETS gfx90a LAUNCHERS)"
    )
    assert "int* out" in (project.binary / "blas.devbin/include/blas_launchers.h").read_text()


def test_prebuilt_images_get_typed_launchers_with_no_gpu_compiler(prefix, tmp_path):
    project = Project(tmp_path, prefix)
    for name in ["plain.c", "params.h"]:
        shutil.copy(HERE / name, project.source)
    devbin("build", "plain.c", "--targets=gfx90a sm_80 host", "-o", "images", cwd=project.source)
    project.write(
        "main.cc",
        """#include "blas_launchers.h"
        int main() {
          float y = 4;
          blas::transform(devbin::Device::get("host").value(), {}, &y, affine{2, 1}, false).value();
          return y == 9 ? 0 : 1;
        }""",
    )
    project.define(
        """devbin_add_kernels(blas SOURCES plain.c PREBUILT_DIR images TARGETS gfx90a sm_80 host
                              LAUNCHERS LAUNCHER_INCLUDES params.h)
        add_executable(app main.cc)
        target_compile_features(app PRIVATE cxx_std_20)
        target_link_libraries(app PRIVATE blas)""",
        languages="C CXX",
    )
    project.configure(NO_GPU_COMPILER)
    assert compiled(project.build()) == ["blas host"]
    run(project.binary / "app")

    # A changed kernel changes the header, and the program no longer compiles.
    project.write("plain.c", (HERE / "plain.c").read_text().replace("bool negate", "int negate"))
    project.write(
        "CMakeLists.txt",
        (project.source / "CMakeLists.txt").read_text().replace("gfx90a sm_80 ", ""),
    )
    assert "main.cc:4" in project.build(status=None)

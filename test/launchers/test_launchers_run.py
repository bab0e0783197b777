"""Programs that launch through generated launchers, and what the compiler must reject."""

import re
import shutil
from pathlib import Path

import pytest

from harness import SOURCE_DIR, devbin, package, run
from runtime_programs import link_with_runtime
from simulated_amd import simulator

HERE = Path(__file__).parent
INSTANCES = [
    "lib::scale<float, 2>",
    "lib::scale<int,3>",
    "lib::update<lib::Mode::kAdd>",
    "lib::update<lib::Mode::kSet>",
]
STRICT = [
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-Wpedantic",
    "-Werror",
    "-Wno-missing-field-initializers",
]


def embed(directory, *inputs, name="kernels", includes=()):
    """Returns the compiler's arguments for the pack and its launchers."""
    devbin("pack", *inputs, "-o", directory / "kernels.dbpack")
    headers = [f"--launcher-include={header}" for header in (*includes, HERE / "params.h")]
    flags = [f"--name={name}", "--launchers", *headers, "--override-variable=OTHER_PACK"]
    sources = devbin("embed", directory / "kernels.dbpack", *flags, "-o", directory).stdout
    run("cc", "-c", *sources.splitlines(), cwd=directory)
    return [f"-I{directory}", directory / f"{name}.o", directory / f"{name}_data.o"]


def build_programs(directory, targets):
    hip = shutil.copy(HERE / "templates.cu", directory / "templates.hip")
    instances = [f"--instantiate={instance}" for instance in INSTANCES]
    sections = [
        *["--for", "host", "--source", HERE / "stand_ins.c"],
        *["--for", "nvidia-all", "--source", HERE / "templates.cu", *instances],
        *["--for", "amdgpu-all", "--source", hip, *instances],
    ]
    common = ["--targets", f"host {targets}", f"-I{HERE}"]
    devbin("build", *common, "-o", directory / "templates", *sections)
    devbin("build", HERE / "plain.c", *common, "--attribute=kind=plain", "-o", directory / "plain")
    arguments = embed(directory, directory / "templates", directory / "plain")
    gmock = ["-lgmock_main", "-lgmock", "-lgtest"]
    cxx = ("c++", "-std=c++20", *STRICT)
    link_with_runtime(
        directory / "cxx", HERE / "use_launchers.cc", *arguments, *gmock, compiler=cxx
    )
    c = ("cc", "-std=c11", *STRICT)
    link_with_runtime(directory / "c", HERE / "use_launchers.c", *arguments, compiler=c)
    return directory


def check_programs(directory, device, *launcher, **environment):
    environment["TEST_DEVICE"] = device
    assert "[  PASSED  ] 7 tests." in run(*launcher, directory / "cxx", env=environment).stdout
    assert "6 5\n" in run(*launcher, directory / "c", env=environment).stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return build_programs(tmp_path_factory.mktemp("launchers"), "exact:gfx1100 sm_90 compute_80")


def test_on_the_host(programs):
    check_programs(programs, "host")


@pytest.mark.parametrize("backend", ["hsa", "hip"])
def test_on_a_simulated_amd_device(programs, backend, tmp_path):
    simulated = simulator.environment(tmp_path, kernels=[programs / "kernels.dbpack"])
    check_programs(programs, f"{backend}:0", **simulated)


def sanitizer():
    return [package("cuda") / "bin/compute-sanitizer", "--error-exitcode=9"]


@pytest.mark.device("cuda")
@pytest.mark.parametrize("target", ["native", "compute_75"])
def test_on_an_nvidia_gpu(target, tmp_path):
    check_programs(build_programs(tmp_path, target), "cuda:0", *sanitizer())


def build_tma_program(directory):
    instances = [f"--instantiate=lib::scale_tiles<{each}>" for each in ("int, 16", "float, 32")]
    devbin("build", HERE / "tma_tiles.cu", "--targets=sm_90a", *instances, "-o", directory / "tma")
    cuda = package("cuda")
    header = next(cuda.glob("**/include/cuda.h"))
    stub = next(cuda.glob("**/stubs/libcuda.so"))
    arguments = embed(directory, directory / "tma", name="tiles", includes=[header])
    cxx = ("c++", "-std=c++20")
    return link_with_runtime(directory / "app", HERE / "use_tma.cc", *arguments, stub, compiler=cxx)


def test_launchers_of_a_tma_template_compile(tmp_path):
    symbols = run("nm", "-C", build_tma_program(tmp_path)).stdout
    assert "tiles::lib::scale_tiles<float, 32>" in symbols


@pytest.mark.device("cuda")
def test_two_instances_of_a_tma_template_run(tmp_path):
    if "sm_90" not in devbin("targets", "native").stdout:
        pytest.skip("needs sm_90")
    assert "1 1\n" in run(*sanitizer(), build_tma_program(tmp_path)).stdout


CXX_CONTEXT = """#include "kernels_launchers.h"
using namespace kernels::plain;
namespace ours = kernels::templates::lib;
struct other { float a; int b; };
devbin::Result<> f(devbin::Device d, float a, const float* x, float* y, uint32_t n, int* i,
                   const devbin::Buffer<double>& wide, affine by, other like) { return %s; }
"""
C_CONTEXT = """#include "kernels_launchers.h"
typedef struct { float a; int b; } other;
devbin_status f(devbin_device* d, const devbin_launch_config* c, float a, const float* x, float* y,
                uint32_t n, int* i, affine by, other like) { return %s; }
"""
# For each language, the first call is right, so that the others fail for their one difference.
CALLS = {
    "cc": [
        "saxpy(d, {}, a, x, y, n) ? transform(d, {}, y, by, true) : ours::scale<int, 3>(d, {}, i)",
        "saxpy(d, {}, n, x, y, a)",
        "saxpy(d, {}, n, x, y, n)",
        "saxpy(d, {}, a, x, y, a)",
        "saxpy(d, {}, a, y, x, n)",
        "saxpy(d, {}, a, x, i, n)",
        "saxpy(d, {}, a, wide, y, n)",
        "saxpy(d, {}, a, x, y)",
        "saxpi(d, {}, a, x, y, n)",
        "transform(d, {}, y, like, true)",
        "transform(d, {}, y, by, y)",
        "ours::scale<int, 4>(d, {}, i)",
        "ours::scale<float, 2>(d, {}, i)",
        "ours::update<1>(d, {}, i, 1)",
    ],
    "c": [
        "kernels_plain_saxpy(d, c, a, x, y, n) ? 0 : kernels_plain_transform(d, c, y, by, 1)",
        "kernels_plain_saxpy(d, c, n, x, y, n)",
        "kernels_plain_saxpy(d, c, a, x, y, a)",
        "kernels_plain_saxpy(d, c, a, y, x, n)",
        "kernels_plain_saxpy(d, c, a, x, i, n)",
        "kernels_plain_saxpy(d, c, a, x, y)",
        "kernels_plain_saxpi(d, c, a, x, y, n)",
        "kernels_plain_transform(d, c, y, like, 1)",
    ],
}


@pytest.mark.parametrize(
    ("language", "compiler"), [("cc", "c++"), ("c", "cc"), ("cc", "clang++-22"), ("c", "clang-22")]
)
def test_wrong_arguments_and_names_do_not_compile(programs, language, compiler, tmp_path):
    context, *flags = {
        "cc": [CXX_CONTEXT, "-std=c++20"],
        "c": [C_CONTEXT, "-std=c11", "-pedantic-errors"],
    }[language]
    flags += [f"-I{programs}", f"-I{SOURCE_DIR}/runtime/include", "-fsyntax-only"]
    for number, call in enumerate(CALLS[language]):
        source = tmp_path / f"call{number}.{language}"
        source.write_text(context % call)
        errors = run(compiler, *flags, source, status=None if number else 0).stderr
        assert bool(re.search(rf"{source.name}:\d+", errors)) == bool(number), call


def test_a_launcher_rejects_an_override_pack_with_other_types(programs, tmp_path):
    source = tmp_path / "plain.c"
    source.write_text((HERE / "plain.c").read_text().replace("uint32_t n", "int32_t n"))
    devbin("build", source, f"-I{HERE}", "--targets=host", "-o", tmp_path / "plain")
    devbin("pack", tmp_path / "plain", "-o", tmp_path / "other.dbpack")
    environment = {"TEST_DEVICE": "host", "OTHER_PACK": tmp_path / "other.dbpack"}
    message = run(programs / "c", env=environment, status=1).stdout
    assert (
        "other parameters than the loaded image's saxpy(float, float const*, float*, int)"
        in message
    )

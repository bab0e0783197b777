"""Every PTX image is assembled by ptxas, once, and has the lowest ISA version that works."""

import random
import re
import shlex

import pytest

from harness import devbin, run

PTX = """.version 7.0
.target sm_80
.address_size 64
.visible .entry k() {{ .reg .b32 %r; {} ret; }}
"""


@pytest.fixture(autouse=True)
def _toolkit(monkeypatch, cuda):
    monkeypatch.setenv("CUDA_PATH", str(cuda))


def isa_version(project, target):
    return re.search(r"\.version (\S+)", project.image(target).read_text())[1]


def write_source(project, origin, instruction):
    """Returns the arguments that build it."""
    if origin in ("c", "cu"):
        project.kernel(f"k.{origin}", f'__asm__ volatile("{instruction}");')
    elif origin == "ll":
        call = f'call void asm sideeffect "{instruction}", ""()'
        project.write("k.ll", f"define ptx_kernel void @k() {{\n{call}\nret void\n}}")
    else:
        project.write("k.ptx", PTX.format(instruction))
    return ["--producer", "cp k.ptx {output}"] if origin == "producer" else [f"k.{origin}"]


@pytest.mark.parametrize("origin", ["c", "cu", "ll", "ptx", "producer"])
def test_a_ptx_image_builds_only_if_ptxas_accepts_it(project, cuda, origin):
    rng = random.Random(origin)
    good = ["membar.gl;", "bar.sync 1;", "nanosleep.u32 9;"]
    bad = ["no.such.opcode;", "bra nowhere;", "barrier.cluster.arrive;", "call missing;"]
    project.build(*write_source(project, origin, rng.choice(good)), targets="compute_80")
    run(cuda / "bin/ptxas", "-arch=sm_80", project.image("compute_80"), "-o", project.root / "x")
    before = project.files()
    for instruction in rng.sample(bad, 2):
        arguments = write_source(project, origin, instruction)
        assert "ptxas rejects" in project.build(*arguments, targets="compute_80", status=1).stderr
        assert project.files() == before


@pytest.mark.parametrize("origin", ["c", "cu", "ptx"])
@pytest.mark.parametrize("targets", ["sm_80 compute_80", "compute_80 sm_80"])
def test_a_cubin_and_ptx_of_the_same_code_share_one_run(project, cuda, origin, targets):
    log = project.write("log", "")
    script = f'#!/bin/sh\necho "$1" >> {shlex.quote(str(log))}\nexec {cuda}/bin/ptxas "$@"\n'
    flags = ["--tool", f"ptxas={project.write('ptxas', script, executable=True)}"]
    flags += ["--cuda-root", cuda, "--ptxas-option=-v", *write_source(project, origin, "trap;")]
    result = project.build(*flags, targets=targets)
    assert log.read_text().count("-arch") == 1
    assert result.stderr.count("registers") == 1
    assert project.kernels("sm_80") == ["k"]


def test_a_good_cubin_does_not_vouch_for_different_ptx(project):
    project.kernel(body='\n#ifdef DEVBIN_TARGET_COMPUTE_80\n__asm__("no.such.opcode;");\n#endif\n')
    assert "ptxas rejects" in project.build("k.c", targets="sm_80 compute_80", status=1).stderr


@pytest.mark.parametrize(
    ("text", "target", "reason"),
    [
        (PTX.format("call (%r), _optix_get_launch_index_x, ();"), "compute_80", "it is OptiX PTX"),
        (PTX.format("").replace("7.0", "9.4"), "compute_80", "does not support PTX ISA 9.4"),
        (PTX.format("").replace("sm_80", "sm_50"), "compute_50", "does not support sm_50"),
    ],
    ids=["optix", "new", "old"],
)
def test_ptx_that_ptxas_cannot_judge_gets_a_note(project, text, target, reason):
    project.write("k.ptx", text)
    (note,) = project.build("k.ptx", targets=target).stderr.splitlines()
    assert f"{target} was not checked with ptxas" in note and reason in note


LARGE = """#include <devbin/kernel.h>
typedef struct { float v[2000]; } Big;
DEVBIN_KERNEL void k(Big b, float* o) { *o = b.v[devbin_thread_id(0)]; }"""


def test_large_parameters_raise_the_isa_version(project):
    project.write("k.c", LARGE)
    project.build("k.c", targets="sm_90 compute_80")
    assert isa_version(project, "compute_80") == "8.1"


@pytest.mark.parametrize(
    ("body", "version"),
    [
        ("*y = 1;", "7.8"),
        ('__asm__ volatile("{ .reg .pred p; elect.sync _|p, -1; }");', "8.0"),
    ],
)
def test_c_gets_the_lowest_isa_version_that_works(project, body, version):
    project.kernel(body=body)
    project.build("k.c", targets="sm_90 compute_90")
    assert isa_version(project, "compute_90") == version
    project.build("k.c", "--relocatable", targets="sm_90")


def test_a_builtin_raises_the_isa_version(project):
    project.kernel(body="*y = __nvvm_ff_to_e4m3x2_rn(y[1], y[2]);")
    project.build("k.c", targets="sm_89 compute_89")
    assert isa_version(project, "compute_89") == "8.1"


def test_c_may_use_the_builtins_of_a_family(project):
    project.kernel(body="*y = __nvvm_ff_to_e2m3x2_rn_satfinite(y[1], y[2]);")
    project.build("k.c", targets="sm_100f compute_100f")
    assert ".target sm_100f" in project.image("compute_100f").read_text()
    project.build("k.c", targets="sm_100", status=1)


LAUNCHER = """__global__ void child(int* y) { *y = 42; }
extern "C" __global__ void parent(int* y) { child<<<1, 1>>>(y); }"""


def test_a_launch_from_a_kernel_links_the_device_runtime(project, cuda):
    project.write("k.cu", LAUNCHER)
    project.build("k.cu", "--relocatable", targets="sm_80")
    assert "parent" in project.kernels("sm_80")
    failure = project.build("k.cu", "--relocatable", targets="compute_80", status=1)
    assert "libcudadevrt.a" in failure.stderr
    run(cuda / "bin/nvcc", "-rdc=true", "-ptx", "k.cu", cwd=project.root)
    assert "libcudadevrt.a" in devbin("pack", "k.ptx", "-o", "p", cwd=project.root, status=4).stderr


@pytest.mark.device("cuda")
def test_a_launch_from_a_kernel_runs(project, launch):
    project.write("k.cu", LAUNCHER)
    project.build("k.cu", "--relocatable", targets="native")
    image = project.image(project.targets()[0])
    assert launch(image, "parent", "i32[1]=0", device="cuda:0") == [[42]]

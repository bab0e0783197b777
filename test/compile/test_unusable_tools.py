"""A compiler that is missing, broken or not the default one."""

import shutil

import pytest

from harness import devbin

CUDA_KERNEL = 'extern "C" __global__ void k(int* p) { *p = 7; }'
BROKEN = "#!/bin/sh\necho 'libfoo.so.1: cannot open shared object file' >&2; exit 127"


@pytest.mark.parametrize(
    ("tool", "source", "target"),
    [
        ("clang", "k.c", "gfx90a"),
        ("ld.lld", "k.c", "gfx90a"),
        ("ptxas", "k.c", "sm_80"),
        ("nvcc", "k.cu", "sm_80"),
        ("cc", "k.c", "host"),
    ],
)
def test_build_and_doctor_both_give_a_broken_tools_complaint(
    project, llvm, cuda, tool, source, target
):
    project.kernel()
    project.write("k.cu", CUDA_KERNEL)
    broken = project.write("broken", BROKEN, executable=True)
    flags = ["--tool", f"{tool}={broken}", "--cuda-root", cuda]
    complaint = f"'{broken}' does not work (status 127): libfoo.so.1: cannot open"
    assert complaint in project.build(source, *flags, targets=target, status=3).stderr
    status = 0 if tool in ("clang", "ld.lld") else 3
    report = devbin("doctor", "--no-self-test", *flags, status=status).stdout
    assert complaint in report
    assert "Devices" in report


def test_nvcc_uses_the_host_compiler_in_cudahostcxx(project, cuda):
    project.write("k.cu", CUDA_KERNEL)
    script = f'#!/bin/sh\nexec {shutil.which("g++")} -U__GNUC__ -D__GNUC__=99 "$@"'
    too_new = {"CUDAHOSTCXX": project.root.parent / "g++", "CUDA_PATH": cuda}
    shutil.copy(project.write("g++", script, executable=True), too_new["CUDAHOSTCXX"])
    rejection = "unsupported GNU version"
    assert rejection in project.build("k.cu", targets="compute_80", env=too_new, status=1).stderr
    assert rejection in devbin("doctor", "--no-self-test", env=too_new).stdout
    for flags in (["--tool", "nvcc-host=g++"], ["--cuda-option=-ccbin=g++"]):
        assert project.build("k.cu", *flags, targets="compute_80", env=too_new).stderr == ""


def test_a_missing_compiler_is_an_error_that_names_the_targets_to_drop(project):
    project.kernel()
    flags = ["k.c", "--tool", "clang=none"]
    error = project.build(*flags, targets="gfx110X-all host exact:gfx942", status=3).stderr
    assert "drop gfx110X-all exact:gfx942" in error


@pytest.mark.parametrize(
    ("source", "kept", "left_out"), [("k.cu", "nvptx64", "amdgpu"), ("k.hip", "amdgcn", "nvidia")]
)
def test_all_means_the_vendors_whose_language_the_sources_are_in(
    project, llvm, cuda, source, kept, left_out
):
    project.write(source, CUDA_KERNEL)
    for targets in (["--targets=all"], []):
        flags = [source, *targets, "-oout", "--dry-run", "--cuda-root", cuda]
        result = devbin("build", *flags, cwd=project.root)
        images = [line for line in result.stdout.splitlines() if line.startswith("#")]
        assert len(images) > 5 and all(kept in line for line in images)
        assert (
            f"no image for {left_out} targets: the module is not written for them: '{source}'"
            in result.stderr
        )
    assert (
        left_out
        in project.build(
            source, "--dry-run", "--cuda-root", cuda, targets=f"{left_out}-all"
        ).stdout.lower()
    )
    assert "strict" in project.build(source, "--strict", targets="all", status=1).stderr

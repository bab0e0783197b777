"""Shrunk CUDA libraries on a stand-in runtime, which prints the image that each call would get."""

import os

import pytest

from harness import run
from shrink.built_libraries import (
    CUDA_FLAVORS,
    CUDA_RESULTS,
    NO_KERNEL_IMAGE,
    cuda_library_directory,
    installed,
    run_steps,
    side_file,
)

EVERY_CALL = [*CUDA_RESULTS, "second_template", "first_template"]


@pytest.fixture
def on_gpus(libraries):
    def run_on(gpus, *steps, runtimes=(), cwd=None, **env):
        directories = [str(runtime.parent) for runtime in (libraries.stand_in(), *runtimes)]
        env |= {"STAND_IN_GPUS": gpus, "LD_LIBRARY_PATH": os.pathsep.join(directories)}
        return run_steps(*steps, env=env, cwd=cwd)

    return run_on


@pytest.fixture
def repacked(libraries):
    return libraries.repacked(libraries.cuda())


@pytest.fixture
def split(libraries, copy_of):
    return copy_of(libraries.repacked(libraries.cuda(), "--side-files"))


def targets_used(outcome, runtime="cudart"):
    return [event.split()[0] for event in outcome.events("uses", runtime)]


@pytest.mark.parametrize("flavor", CUDA_FLAVORS)
def test_each_of_mixed_gpus_gets_the_same_bytes_as_before(libraries, on_gpus, flavor):
    original = libraries.cuda(flavor)
    steps = [step for device in range(3) for step in (f"device={device}", *EVERY_CALL)]
    before = on_gpus("86 90 120", original, *steps)
    assert {"sm_80", "sm_90"} <= set(targets_used(before))
    for shrunk in (
        libraries.kept(original, "sm_86 sm_90 sm_120"),
        libraries.repacked(original),
        libraries.repacked(original, "--side-files"),
    ):
        after = on_gpus("86 90 120", shrunk, *steps)
        assert after.events("uses") == before.events("uses")
        assert (after.results, after.errors) == (before.results, [])


@pytest.mark.parametrize("flavor", CUDA_FLAVORS)
def test_any_call_may_be_the_first(libraries, on_gpus, flavor):
    original = libraries.cuda(flavor)
    for call in EVERY_CALL:
        before = on_gpus("90", original, call)
        after = on_gpus("90", libraries.repacked(original), call)
        assert after.events("uses") == before.events("uses") != [], call
        assert after.results == before.results, call


def test_keep_leaves_other_gpus_with_no_image(libraries, on_gpus):
    kept = libraries.kept(libraries.cuda(), "sm_90")
    outcome = on_gpus("90 80", kept, "chevrons", "old_gpus_only", "device=1", "chevrons")
    assert outcome.results == [0, NO_KERNEL_IMAGE, NO_KERNEL_IMAGE]


def test_only_used_units_and_needed_images_are_registered(on_gpus, repacked):
    assert on_gpus("90", repacked).lines == []
    assert on_gpus("90", repacked, "chevrons", "launch").events("registers") == ["sm_90"]
    (targets,) = on_gpus("90 86 90", repacked, "chevrons").events("registers")
    assert sorted(targets.split()) == ["sm_80", "sm_90"]


def test_eager_registration_does_not_start_the_driver(on_gpus, split):
    side_file(split, "sm_8x").unlink()
    outcome = on_gpus("90", split, DEVBIN_SHIM_EAGER=1)
    targets = [sorted(event.split()) for event in outcome.events("registers")]
    assert targets == [["compute_80", "sm_90"], ["compute_80", "sm_90"], ["sm_75"]]
    assert (outcome.events("starts"), outcome.errors) == ([], [])


def test_forcing_the_jit_compiler_keeps_the_ptx(on_gpus, repacked):
    (targets,) = on_gpus("90", repacked, "launch", CUDA_FORCE_PTX_JIT=1).events("registers")
    assert "compute_80" in targets


def test_a_machine_with_no_gpu_gets_the_runtimes_own_error(on_gpus, repacked):
    outcome = on_gpus("", repacked, "chevrons", "launch")
    assert (outcome.results, outcome.errors) == ([-100, -100], [])


@pytest.mark.parametrize("flavor", ["plain", "separable"])
def test_nvidias_own_runtime_accepts_the_registrations(libraries, flavor):
    env = {"LD_LIBRARY_PATH": cuda_library_directory(), "CUDA_VISIBLE_DEVICES": ""}
    original = libraries.cuda(flavor)
    before, after = (
        run_steps(library, "attributes", "close", library, "read_variable", env=env)
        for library in (original, libraries.repacked(original))
    )
    assert max(before.results) < 0 and after == before


def test_a_gpu_that_was_never_supported_gets_no_message(on_gpus, split):
    outcome = on_gpus("90", split, "old_gpus_only", "chevrons")
    assert (outcome.results, outcome.errors) == ([NO_KERNEL_IMAGE, 0], [])


def test_a_missing_side_file_falls_back_to_ptx(on_gpus, split):
    side_file(split, "sm_9x").unlink()
    outcome = on_gpus("90", split, "keeps_errno", "chevrons")
    assert targets_used(outcome) == ["compute_80", "compute_80"]
    assert (outcome.results, outcome.errors) == ([1, 0], [])


@pytest.mark.parametrize("eager", [0, 1])
@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_a_needed_side_file_is_named_once(on_gpus, split, fault, eager):
    side_file(split, "ptx").unlink()
    needed = side_file(split, "sm_9x")
    if fault == "missing":
        needed.unlink()
    else:
        needed.write_bytes(needed.read_bytes()[:64].ljust(needed.stat().st_size, b"x"))
    calls = ["chevrons", "launch", "second_unit"]
    outcome = on_gpus("90 80", split, *calls, "device=1", *calls, DEVBIN_SHIM_EAGER=eager)
    assert outcome.results == [NO_KERNEL_IMAGE] * 3 + [0] * 3
    (line,) = outcome.errors
    assert needed.name in line and fault in line and "sm_90" in line


def test_a_library_with_no_side_files_registers_a_valid_fatbin(on_gpus, split):
    for path in split.parent.glob("*.dbside"):
        path.unlink()
    outcome = on_gpus("90", split, "chevrons", "read_variable")
    assert outcome.results == [NO_KERNEL_IMAGE] * 2
    assert len(outcome.errors) == 1


def test_side_files_are_found_after_a_change_of_directory(on_gpus, split):
    outcome = on_gpus("90", f"open=./{split.name}", "chdir=/", "launch", cwd=split.parent)
    assert targets_used(outcome) == ["sm_90"]


def test_threads_register_a_unit_once(on_gpus, repacked):
    outcome = on_gpus("90", repacked, "threads=launch", STAND_IN_SLOW="register")
    assert (outcome.events("registers"), outcome.results) == (["sm_90"], [0] * 8)


def test_a_fork_during_a_first_use_leaves_the_child_working(on_gpus, repacked):
    steps = ["background=chevrons", "fork", "launch"]
    outcome = on_gpus("90", repacked, *steps, STAND_IN_SLOW="register")
    assert outcome.lines.count("launch = 0") == 2


def test_a_library_loads_while_another_starts_the_driver(on_gpus, repacked, split):
    steps = [repacked, "background=launch", split, "launch", "use=0", "launch"]
    assert set(on_gpus("90", *steps, STAND_IN_SLOW="start").results) == {0}


def test_a_reloaded_library_is_registered_again(on_gpus, repacked):
    outcome = on_gpus("90", f"global={repacked}", "launch", "close", repacked, "launch", "close")
    assert outcome.results == [0, 0]
    assert len(outcome.events("registers")) == len(outcome.events("unregisters")) == 2


def test_a_first_use_works_in_an_exit_handler(on_gpus, repacked):
    assert on_gpus("90", repacked, "at_exit=second_unit", "launch").results == [0, 0]


def test_unloading_one_library_leaves_another_working(libraries, on_gpus, repacked):
    other = libraries.repacked(libraries.cuda("separable"))
    steps = [repacked, "launch", other, "launch", "use=0", "close", "use=1", "launch", "managed"]
    outcome = on_gpus("90", *steps)
    assert (outcome.results, len(outcome.events("unregisters"))) == ([0] * 4, 1)


def link_with(runtime, libraries, directory, *flags):
    """The objects of the plain library, linked against another runtime and then repacked."""
    objects = sorted(libraries.cuda().parent.glob("*.o"))
    run("c++", "-shared", *objects, runtime, *flags, "-o", directory / "libother.so")
    return libraries.repacked(directory / "libother.so")


@pytest.mark.parametrize(
    ("major", "scope", "expected"),
    [(13, "open", "renamed"), (13, "global", "cudart"), (12, "global", "renamed")],
)
def test_each_library_calls_the_runtime_that_the_linker_would_choose(
    libraries, on_gpus, repacked, tmp_path, major, scope, expected
):
    runtime = libraries.stand_in("renamed", major)
    other = link_with(runtime, libraries, tmp_path)
    for first, second in [(libraries.cuda(), tmp_path / other.name), (repacked, other)]:
        steps = [f"{scope}={first}", second, "launch", "use=0", "launch", "use=1", "chevrons"]
        outcome = on_gpus("90", *steps, runtimes=[runtime])
        users = [line.split()[0] for line in outcome.lines if " uses " in line]
        assert users == [expected, "cudart", expected]


def test_a_preloaded_profiler_still_sees_launches(on_gpus, repacked, tmp_path):
    source = '#include <stdio.h>\nint cudaLaunchKernel(void) { puts("seen"); return 0; }'
    (tmp_path / "profiler.c").write_text(source)
    run("cc", "-shared", "-fPIC", tmp_path / "profiler.c", "-o", tmp_path / "profiler.so")
    assert "seen" in on_gpus("90", repacked, "launch", LD_PRELOAD=tmp_path / "profiler.so").lines


def test_another_library_can_launch_an_exported_kernel(libraries, on_gpus, tmp_path):
    (tmp_path / "owner.cu").write_text('extern "C" __global__ void exported() {}')
    (tmp_path / "user.c").write_text(
        "void exported(void); int cudaFuncGetAttributes(void*, void*);\n"
        "int query(void) { long out[64]; return cudaFuncGetAttributes(out, exported); }"
    )
    link = ["-shared", f"-L{cuda_library_directory()}"]
    flags = ["-cudart=shared", "-arch=sm_90", "-Xcompiler=-fPIC", "--no-device-link"]
    flags += ["-device-entity-has-hidden-visibility=false"]
    owner = tmp_path / "libowner.so"
    run(installed("cuda") / "bin" / "nvcc", *link, *flags, tmp_path / "owner.cu", "-o", owner)
    run("cc", *link, "-fPIC", tmp_path / "user.c", "-lcudart", "-o", tmp_path / "libuser.so")
    outcome = on_gpus("90", f"global={libraries.repacked(owner)}", tmp_path / "libuser.so", "query")
    assert (outcome.results, targets_used(outcome)) == ([0], ["sm_90"])


def test_a_stripped_library_still_runs(on_gpus, split):
    run("strip", split)
    assert targets_used(on_gpus("90", split, "chevrons")) == ["sm_90"]


def test_a_unit_that_is_registered_at_load_leaves_a_shared_template_to_the_earlier_one(
    libraries, on_gpus, tmp_path
):
    template = "template <int N> __global__ void shared() {}\n"
    call = 'extern "C" int {}() {{ shared<1><<<1, 1>>>(); return cudaGetLastError(); }}\n'
    (tmp_path / "sm_90.cu").write_text(template + call.format("first"))
    exported = 'extern "C" __attribute__((visibility("default"))) __global__ void exported() {}'
    (tmp_path / "sm_80.cu").write_text(template + call.format("second") + exported)
    nvcc = [installed("cuda") / "bin" / "nvcc", "-Xcompiler=-fPIC", "--no-device-link"]
    for sm in "90", "80":
        flags = [f"-gencode=arch=compute_{sm},code=sm_{sm}", "-static-global-template-stub=false"]
        run(*nvcc, *flags, "-c", f"sm_{sm}.cu", cwd=tmp_path)
    (tmp_path / "exports").write_text("{ global: first; exported; local: *; };")
    link = ["-shared", "-cudart=shared", f"-L{cuda_library_directory()}"]
    link += ["-Xlinker=--version-script=exports"]
    run(*nvcc, *link, "sm_90.o", "sm_80.o", "-o", "libt.so", cwd=tmp_path)
    outcome = on_gpus("90", libraries.repacked(tmp_path / "libt.so"), "first")
    assert (outcome.results, targets_used(outcome)) == ([0], ["sm_90"])

"""devbin run."""

import json
import os

import numpy as np
import pytest

from harness import BUILD_DIR, devbin, run
from simulated_amd import simulator

SAXPY = """
#include <devbin/kernel.h>
DEVBIN_KERNEL void saxpy(float a, const float* x, float* y, uint32_t n) {
  uint64_t i = devbin_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}
"""
OTHERS = """
#include <devbin/kernel.h>
DEVBIN_KERNEL void keep(void* buffer) {}
DEVBIN_KERNEL void crash(volatile int* nowhere) { *nowhere = 1; }
"""
LAUNCH = ["--grid", "2", "--block", "4", "--arg", "f32=2", "--arg", "f32[8]=iota"]
LAUNCH += ["--arg", "f32[8]=1", "--arg", "u32=7"]
BUFFERS = [[0, 1, 2, 3, 4, 5, 6, 7], [1, 3, 5, 7, 9, 11, 13, 1]]
KEEP = ["others", "-e", "keep", "--grid", "1", "--block", "1"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run ü")
    for name, source in {"saxpy": SAXPY, "others": OTHERS}.items():
        (directory / f"{name}.c").write_text(source)
        devbin("build", f"{name}.c", "--targets", "host", "-o", name, cwd=directory)
    devbin("pack", "saxpy", "others", "-o", "both.dbpack", cwd=directory)
    return directory


@pytest.fixture
def run_kernel(directory, tmp_path):
    """Runs the command, and checks that it left no file behind."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def run_kernel(*arguments, env=None, **options):
        before = os.listdir(directory)
        clean = {"DEVBIN_TARGET": "", "TEST_GPU_ARCH": "", "XDG_CACHE_HOME": scratch}
        variables = {**clean, "TMPDIR": scratch, **(env or {})}
        result = devbin("run", *arguments, cwd=directory, env=variables, **options)
        assert os.listdir(directory) == before
        assert not [name for name in os.listdir(scratch) if "devbin" in name]
        return result

    return run_kernel


def results(run_kernel, *arguments, **options):
    return json.loads(run_kernel(*arguments, "--json", **options).stdout)


@pytest.mark.parametrize(
    "given", ["saxpy.c", "saxpy", "saxpy/host--host.so", "both.dbpack --module saxpy"]
)
def test_a_source_a_directory_an_image_or_a_pack_runs_on_the_host(run_kernel, given):
    found = results(run_kernel, *given.split(), "--device", "host", *LAUNCH)
    assert found == {"device": "host", "target": "host", "buffers": BUFFERS}


def test_a_variant_is_named_only_where_there_are_several(directory):
    command = ["run", "saxpy.c", "--device", "host", *LAUNCH, "--json", "--variant", "a"]
    assert json.loads(devbin(*command, cwd=directory).stdout)["buffers"]
    error = devbin(*command, "--variant", "b", cwd=directory, status=2).stderr
    assert "pick one with --module: kernels@a, kernels@b" in error
    devbin(*command, "--variant", "b", "--module", "kernels@b", cwd=directory)


def test_text_output_and_timing(run_kernel):
    lines = run_kernel("saxpy", *LAUNCH, "--time").stdout.splitlines()
    assert lines[0].startswith("host on host: ") and lines[0].endswith(" µs")
    assert lines[2] == "1: f32[8] = 1 3 5 7 9 11 13 1"
    assert "14 15 ... 984 985" in run_kernel(*KEEP, "--arg", "i32[1000]=iota").stdout


@pytest.mark.parametrize(
    ("device", "form"), [("hsa:0", "bin"), ("hip:1", "bin"), ("hsa:1", "isa"), ("hip:0", "fatbin")]
)
def test_on_simulated_amd_devices(run_kernel, directory, tmp_path, device, form):
    models = ["gfx1100", "gfx90a"]
    env = simulator.environment(tmp_path, devices=models, kernels=[directory / "saxpy"])
    found = results(run_kernel, "saxpy.c", "--device", device, "--emit", form, *LAUNCH, env=env)
    assert found == {"device": device, "target": models[int(device[-1])], "buffers": BUFFERS}


def test_the_target_comes_from_the_flag_then_each_variable(run_kernel, directory, tmp_path):
    models = ["gfx1100", "gfx90a", "gfx1030"]
    env = simulator.environment(tmp_path, devices=models, kernels=[directory / "saxpy"])

    def target(*flags, **variables):
        return results(run_kernel, "saxpy.c", *flags, *LAUNCH, env={**env, **variables})["target"]

    assert target(TEST_GPU_ARCH="gfx1030") == "gfx1030"
    assert target(TEST_GPU_ARCH="gfx1030", DEVBIN_TARGET="gfx90a") == "gfx90a"
    assert target("--target", "host", DEVBIN_TARGET="gfx90a") == "host"


@pytest.mark.device("cuda")
@pytest.mark.parametrize(("form", "kind"), [("bin", "sm"), ("isa", "compute"), ("fatbin", "sm")])
def test_on_an_nvidia_gpu(run_kernel, form, kind):
    found = results(run_kernel, "saxpy.c", "--emit", form, *LAUNCH)
    assert (found["device"], found["target"].split("_")[0]) == ("cuda:0", kind)
    assert found["buffers"] == BUFFERS


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "u8", "i8", "f2", ">f4", "f8", "?"])
def test_npy_files_go_in_and_out_as_numpy_has_them(run_kernel, tmp_path, dtype):
    sent = np.frombuffer(np.random.default_rng(1).bytes(24 * np.dtype(dtype).itemsize), dtype)
    sent = (sent.view("u1") > 99 if dtype == "?" else sent).reshape(2, 3, 4)
    np.save(tmp_path / "in.npy", sent)
    files = ["--arg", tmp_path / "in.npy", "--save", tmp_path / "out.npy"]
    (printed,) = results(run_kernel, *KEEP, *files, "--expect", tmp_path / "in.npy")["buffers"]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), sent)
    np.testing.assert_array_equal(np.array(printed, dtype), sent.ravel())


def test_typed_values_round_as_numpy_rounds_them(run_kernel, tmp_path):
    values = [0.1, -0.0, 65504, 2049, 2051, 6e-8, 1e-9, 6.1e-5, 2047.9, float("inf"), float("nan")]
    listed = f"F16[{len(values)}]={','.join(map(str, values))}"
    run_kernel(*KEEP, "--arg", listed, "--save", tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").tobytes() == np.array(values, "f2").tobytes()
    largest = results(run_kernel, *KEEP, "--arg", "u64[2]=0xffffffffffffffff,9007199254740993")
    assert largest["buffers"] == [[2**64 - 1, 2**53 + 1]]


def test_bf16_rounds_to_even_and_is_saved_as_f32(run_kernel, tmp_path):
    values = np.array([0.1, -0.0, 257, 259, 3.38e38, 1e-39, 1e-45, 255.9, np.inf, np.nan], "f4")
    listed = f"bf16[{len(values)}]={','.join(map(str, values.tolist()))}"
    bits = values.view("u4")
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    run_kernel(*KEEP, "--arg", listed, "--save", tmp_path / "out.npy", "--expect", listed)
    assert np.load(tmp_path / "out.npy").tobytes() == rounded.astype("u4").tobytes()


def test_a_kernel_gets_the_bits_of_bf16(run_kernel):
    # The two halves of the float 2 are the bf16 values 0 and 2.
    arguments = ["--arg", "f32=3", "--arg", "bf16[2]=0,2", "--arg", "f32[1]", "--arg", "u32=1"]
    assert results(run_kernel, "saxpy", *LAUNCH[:4], *arguments)["buffers"] == [[0, 2], [6]]


@pytest.mark.parametrize("flags", ["--cluster 2", "--cooperative", "--dependent"])
def test_an_attribute_that_the_device_lacks_exits_with_3(run_kernel, flags):
    error = run_kernel("saxpy", *LAUNCH, *flags.split(), status=3).stderr
    what = flags.split()[0].removeprefix("--")
    assert f"kernel 'saxpy' on host: the host backend does not support {what}" in error


def test_expect_holds_within_the_tolerance_and_names_the_first_difference(run_kernel, tmp_path):
    np.save(tmp_path / "near.npy", np.array(BUFFERS[1]) + [0, 0, 0.01, 0, 0.01, 0, 0, 0])
    near = ["saxpy", *LAUNCH, "--expect", "0=f32[8]=iota", "--expect", tmp_path / "near.npy"]
    message = run_kernel(*near, status=1).stderr
    assert "buffer 1: 2 of 8 elements differ; [2] is 5, not 5.01" in message
    run_kernel(*near, "--atol", "0.02")
    run_kernel(*near, "--rtol", "1e-2")
    run_kernel(*KEEP, "--arg", "i32[1]=1000000", "--expect", "i32[1]=1000001", status=1)
    run_kernel(*KEEP, "--arg", "f32[1]=1", "--expect", "f32[1]=inf", status=1)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("others", 2, "pick a kernel with -e: crash, keep"),
        ("others -e kep", 2, "closest is 'keep'"),
        ("both.dbpack", 2, "with --module: others, saxpy"),
        ("saxpy --arg f32=2", 2, "takes 4 arguments"),
        ("others -e keep --arg f32=2", 2, "argument 1 has 8 bytes, not 4"),
        ("saxpy --arg u8=256", 2, "u8 cannot hold 256"),
        ("saxpy --arg i32=1.5", 2, "i32 cannot hold 1.5"),
        ("saxpy --arg f32=1,5", 2, "a decimal point is '.'"),
        ("saxpy --arg float=1", 2, "the types are"),
        ("saxpy --arg f64[4000000000]", 2, "16 GiB at most"),
        ("saxpy --arg f32[2] --save 1=x.npy", 2, "does not name a buffer"),
        ("saxpy --emit isa", 2, "is not a source"),
        ("saxpy -DN=1", 2, "is not a source"),
        ("saxpy --target sm_90", 1, "the input has only host"),
        ("saxpy.c --device host --emit fatbin", 2, "no container"),
        ("saxpy --device gpu", 2, "the backends are cuda, hip, hsa, host"),
        ("saxpy --device cuda:99", 3, "cuda"),
        ("missing.c --device host", 4, "missing.c"),
        ("saxpy --arg missing.npy", 4, "missing.npy"),
    ],
)
def test_the_status_tells_usage_environment_and_input_apart(run_kernel, arguments, status, message):
    result = run_kernel(*arguments.split(), "--grid", "1", "--block", "1", status=status)
    assert message in result.stderr


def test_a_thousands_separator_is_not_read_as_a_second_dimension(run_kernel):
    assert "'1,024'" in run_kernel("saxpy", "--grid", "1,024", "--block", "1", status=2).stderr


def test_npy_files_that_could_be_misread_are_rejected(run_kernel, tmp_path):
    path = tmp_path / "a.npy"
    for array, cause in [(np.ones((2, 3), order="F"), "Fortran"), (np.array(["a"]), "astype")]:
        np.save(path, array)
        assert cause in run_kernel(*KEEP, "--arg", path, status=4).stderr
    np.save(path, np.ones(4))
    path.write_bytes(path.read_bytes()[:-1])
    assert "truncated or damaged" in run_kernel(*KEEP, "--arg", path, status=4).stderr


def test_a_kernel_that_crashes_leaves_no_file(run_kernel):
    launch = "others.c -e crash --device host --grid 1 --block 1 --arg u64=0"
    assert "kernel 'crash' crashed on host" in run_kernel(*launch.split(), status=1).stderr


def test_a_driver_that_fails_does_not_send_the_kernel_to_the_cpu(run_kernel):
    broken = {"LD_LIBRARY_PATH": BUILD_DIR / "test/runtime/fake_cuda", "FAKE_CUDA_INIT": 803}
    assert "pass --device host" in run_kernel("saxpy", *LAUNCH, env=broken, status=3).stderr
    assert results(run_kernel, "saxpy", "--device", "host", *LAUNCH, env=broken)["device"] == "host"


@pytest.mark.parametrize("soname", ["libcuda.so.1", "libamdhip64.so.7", "libhsa-runtime64.so.1"])
@pytest.mark.parametrize(
    "complaint", ["invalid ELF header", "libgone.so", "undefined symbol: gone"]
)
def test_a_driver_that_does_not_load_is_reported_with_the_loaders_complaint(
    run_kernel, tmp_path, soname, complaint
):
    (tmp_path / "gone.c").write_text("int gone;")
    (tmp_path / "driver.c").write_text("extern int gone; int get(void) { return gone; }")
    compile_library = ["cc", "-shared", "-fPIC", "-L."]
    if complaint == "libgone.so":
        run(*compile_library, "gone.c", "-o", "libgone.so", cwd=tmp_path)
        run(*compile_library, "driver.c", "-lgone", "-o", soname, cwd=tmp_path)
        (tmp_path / "libgone.so").unlink()
    elif complaint == "invalid ELF header":
        (tmp_path / soname).write_text("not a library\n" * 100)
    else:
        run(*compile_library, "driver.c", "-o", soname, cwd=tmp_path)
    # An empty file counts as no driver, and hides any other that could be used.
    for name in ("libamdhip64.so", "libamdhip64.so.6", "libamdhip64.so.5", "libhsa-runtime64.so"):
        (tmp_path / name).touch()
    env = {"LD_LIBRARY_PATH": tmp_path, "CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": ""}
    for result in (
        run_kernel("saxpy", *LAUNCH, env=env, status=3),
        run_kernel("saxpy.c", *LAUNCH, env=env, status=3),
        devbin("doctor", "--no-self-test", env=env, status=3),
        devbin("targets", "native", env=env, status=3),
    ):
        assert f"{soname} is installed but cannot be loaded" in result.stderr
        assert complaint in result.stderr


def test_only_the_gpu_that_runs_the_kernel_gets_a_context(run_kernel, tmp_path):
    fake = {"LD_LIBRARY_PATH": BUILD_DIR / "test/runtime/fake_cuda", "FAKE_CUDA_TRACE": 1}
    retain = "cuDevicePrimaryCtxRetain"
    listed = devbin("targets", "native", env=fake).stdout
    assert "sm_86" in listed and retain not in listed
    assert retain not in run_kernel("saxpy", *LAUNCH, env=fake).stdout
    ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k(.param .u32 n) { ret; }"
    (tmp_path / "k.ptx").write_text(ptx)
    launch = ["--grid", "1", "--block", "1", "--arg", "u32=1"]
    assert run_kernel(tmp_path / "k.ptx", *launch, env=fake).stdout.count(retain) == 1


def test_prebuilt_images_go_to_a_device_that_loads_them_or_that_the_target_names(
    run_kernel, directory, tmp_path
):
    env = simulator.environment(
        tmp_path, devices=["gfx1100", "gfx90a"], kernels=[directory / "saxpy"]
    )

    def target(built, *flags):
        devbin("build", directory / "saxpy.c", "--targets", built, "-o", tmp_path / "images")
        return results(run_kernel, tmp_path / "images", *flags, *LAUNCH, env=env)["target"]

    assert target("gfx11-generic host") == "host"
    assert target("exact:gfx1100 gfx90a") == "gfx1100"
    assert target("exact:gfx1100 gfx90a", "--target", "gfx90a") == "gfx90a"

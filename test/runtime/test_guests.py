"""devbin inside other people's processes."""

import importlib.util
import sys
from pathlib import Path

import pytest

from harness import BUILD_DIR, devbin, run

PROJECT = Path(__file__).parent / "guests"
FAKES = BUILD_DIR / "test" / "runtime"
BAD_PACK, NO_DRIVER, OLD_DRIVER, NO_DEVICE, DRIVER_ERROR = 4, 5, 6, 7, 8


@pytest.fixture(scope="module")
def built(prefix, tmp_path_factory):
    directory = tmp_path_factory.mktemp("guests")
    settings = [f"-Ddevbin_ROOT={prefix}", "-DDEVBIN_TARGETS=host;compute_75"]
    run("cmake", "-S", PROJECT, "-B", directory, "-GNinja", *settings)
    run("cmake", "--build", directory)
    return directory


def test_two_libraries_with_one_module_name_each_get_their_own(built):
    result = run(built / "side_by_side")
    assert (result.stdout, result.stderr) == ("2 3\n", "")
    exported = run("nm", "-DC", "--defined-only", built / "libguest2.so").stdout
    assert " devbin_" not in exported
    assert "times2_pack" not in exported


def test_each_copy_of_devbin_closes_its_own_packs(built):
    plugins = [built / f"libplugin{factor}.so" for factor in (2, 3)]
    packs = [next(built.rglob(f"times{factor}.dbpack")) for factor in (2, 3)]
    assert run(built / "plugin_host", "both", *plugins, *packs).stdout == "2 3\n2 3\n"


def test_a_library_that_is_unloaded_frees_what_it_holds(built):
    fake = {"LD_LIBRARY_PATH": FAKES / "fake_cuda", "FAKE_CUDA_TRACE": 1}
    pack = next(built.rglob("times2.dbpack"))
    calls = run(built / "plugin_host", "reload", built / "libplugin2.so", pack, env=fake).stdout
    for call in ("cuModuleLoadDataEx", "cuModuleUnload", "cuMemAlloc", "cuMemFree"):
        assert calls.count(call) == 1100, call


def test_a_pack_opened_during_exit_never_gets_a_closed_packs_kernels(built):
    packs = [next(built.rglob(f"times{factor}.dbpack")) for factor in (2, 3)]
    assert run(built / "at_exit", *packs * 10).stdout == "2\n3\n" * 10


def test_an_override_replaces_one_pack_and_the_log_says_so(built, tmp_path):
    devbin("build", PROJECT / "scale.c", "--targets", "host", "-o", tmp_path / "images")
    devbin("pack", f"gemm={tmp_path / 'images'}", "-o", tmp_path / "seven.dbpack")
    variables = {"TIMES3_PACK": tmp_path / "seven.dbpack", "DEVBIN_LOG": 1}
    result = run(built / "side_by_side", env=variables)
    assert result.stdout == "2 7\n"
    assert result.stderr.count("module 'gemm' uses host for host") == 2
    assert result.stderr.count("TIMES3_PACK overrides the pack 'times3'") == 1


def test_a_faulty_override_is_an_error_and_not_skipped(built):
    result = run(built / "side_by_side", env={"TIMES2_PACK": PROJECT / "scale.c"}, status=BAD_PACK)
    assert result.stdout.startswith(f"TIMES2_PACK: {PROJECT / 'scale.c'}: ")
    assert result.stdout.endswith("1 3\n")


def test_no_driver_is_called_before_a_fork_or_at_exit(built, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(FAKES / "fake_cuda" / "libcuda.so.1")
    output = run(built / "lifetime", env={"LD_LIBRARY_PATH": tmp_path, "FAKE_CUDA_TRACE": 1}).stdout
    before, _, after = output.partition("fork\n")
    assert before.startswith("constructor sees 2 images\nchose compute_75 of ")
    assert "driver:" not in before
    assert "driver: cuModuleLoadDataEx" in after
    assert after.endswith("loaded compute_75\nexit\n")


@pytest.mark.parametrize(
    ("fake", "init", "status", "message"),
    [
        ("fake_cuda_11", 0, OLD_DRIVER, "libcuda.so.1 lacks cuCtxGetId; update the driver"),
        ("fake_cuda", 34, NO_DRIVER, "the toolkit's stub"),
        ("fake_cuda", 100, NO_DEVICE, "CUDA_VISIBLE_DEVICES"),
        ("fake_cuda", 803, DRIVER_ERROR, "cuInit: "),
    ],
)
def test_each_kind_of_unusable_driver_has_its_own_result(built, fake, init, status, message):
    variables = {"LD_LIBRARY_PATH": FAKES / fake, "FAKE_CUDA_INIT": init}
    assert message in run(built / "lifetime", env=variables, status=status).stdout


def test_with_no_driver_the_program_starts_and_gets_an_error_value(built, tmp_path):
    (tmp_path / "libcuda.so.1").touch()  # Hides any real one.
    output = run(built / "lifetime", env={"LD_LIBRARY_PATH": tmp_path}, status=NO_DRIVER).stdout
    assert "install NVIDIA's driver" in output


@pytest.mark.device("cuda")
def test_a_forked_worker_uses_a_real_gpu(built):
    assert run(built / "lifetime").stdout.endswith("loaded compute_75\nexit\n")


@pytest.mark.device("cuda")
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_a_library_launches_on_pytorchs_tensors_streams_and_graphs(built):
    result = run(sys.executable, PROJECT / "in_pytorch.py", built / "libguest2.so")
    assert "checked on" in result.stdout

"""Images, variants and modules; memory; lifetimes; and what importing the package does."""

import itertools
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import devbin
import harness
from python_programs import PACKAGE_PATH

ONCE = {"grid": 1, "block": 1}


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    """The module `ops` in two variants, and `blas`, which also has a saxpy."""
    directory = tmp_path_factory.mktemp("variants")
    flags = ["--targets", "host", "--attribute", "KIND=007"]
    for name, block in [("small", 32), ("large", 1024)]:
        flags += ["--variant", name, f"-DBLOCK={block}", "--attribute", f"BLOCK={block}"]
    harness.devbin("build", Path(__file__).parent / "kernels.c", "-o", directory / "ops", *flags)
    saxpy = harness.SOURCE_DIR / "examples/prebuilt_only/saxpy.c"
    harness.devbin("build", saxpy, "--targets", "host", "-o", directory / "blas")
    harness.devbin("pack", directory / "ops", directory / "blas", "-o", directory / "all.dbpack")
    return devbin.Pack(directory / "all.dbpack")


def test_images_are_listed_and_selected(pack):
    listed = {(image.module, image.variant, image.target) for image in pack.images()}
    assert listed == {("blas", "", "host"), ("ops", "small", "host"), ("ops", "large", "host")}
    assert pack.variants("ops")["small"] == {"BLOCK": 32, "KIND": "007"}
    image = pack.select(devbin.Device("host"), "ops@large")
    assert image.attributes["BLOCK"] == 1024
    assert image.read().startswith(b"\x7fELF") and len(image.read()) == image.size
    with pytest.raises(devbin.NoMatchError, match="sm_89"):
        pack.select("sm_89", "blas")
    with pytest.raises(devbin.Error, match="missing.dbpack"):
        devbin.Pack("missing.dbpack")


def test_attributes_pick_a_variant_and_reach_the_grid_function(pack):
    out, seen = np.zeros(1, np.int32), []
    for choice, block in [
        ({"BLOCK": 32}, 32),
        ({"BLOCK": "1024"}, 1024),
        ({"variant": "small"}, 32),
    ]:
        kernel = pack.kernel("store_block", **choice)
        assert kernel is pack.kernel("store_block", **choice)
        kernel(out, grid=lambda attributes: seen.append(attributes["BLOCK"]) or 1, block=1)
        assert out[0] == seen.pop() == block


@pytest.mark.parametrize(
    ("name", "choice", "message"),
    [
        ("count", {"BLOCK": 64}, r"(?s)no variant with BLOCK=64.*'small': BLOCK=32, KIND=007"),
        ("count", {"KIND": "007"}, r"(?s)several variants with KIND=007.*'large': BLOCK=1024"),
        ("count", {"variant": "small", "BLOCK": 1024}, "no variant with variant=small, BLOCK"),
        ("count", {"module": "opz"}, "no module 'opz'; name one of: blas, ops"),
        ("saxpy", {}, "several modules have a kernel 'saxpy'; pass module="),
        ("saxpi", {}, "no module has a kernel 'saxpi'"),
    ],
)
def test_an_unclear_choice_lists_the_options(pack, name, choice, message):
    with pytest.raises(devbin.NotFoundError, match=message):
        pack.kernel(name, **choice)


def test_a_module_describes_its_kernels(pack):
    (saxpy,) = devbin.Device("host").load(pack, "blas").kernels()
    assert saxpy.name == "saxpy"
    assert saxpy.parameters[1] == devbin.Parameter("x", "float const*", 8)


def test_copies_are_checked():
    buffer = devbin.Device("host").upload(np.arange(4, dtype=np.int32))
    assert list(buffer.copy_to(np.empty(4, np.int32))) == [0, 1, 2, 3]
    for array, error, message in [
        (np.empty(3, np.int32), ValueError, "has 12 bytes"),
        (np.empty(4, np.float32), TypeError, "holds float32"),
        (np.empty(8, np.int32)[::2], ValueError, "not C-contiguous"),
        (np.frombuffer(bytes(16), np.int32), ValueError, "read-only"),
        ([0] * 4, TypeError, "cannot copy a list"),
    ]:
        with pytest.raises(error, match=message):
            buffer.copy_to(array)


def test_objects_outlive_each_other_and_the_last_one_closes_the_pack(host_pack, tmp_path):
    path = tmp_path / "own.dbpack"
    path.write_bytes(host_pack.read_bytes())
    uses = {
        "pack": lambda pack: pack.images(),
        "image": lambda image: image.read(),
        "kernel": lambda kernel: kernel(**ONCE),
        "variable": lambda variable: variable.copy_to(np.empty(1, np.int32)),
    }
    for order in itertools.permutations(uses):
        pack = devbin.Pack(path)
        module = devbin.Device("host").load(pack)
        alive = {"pack": pack, "image": module.image, "kernel": module.kernel("count")}
        alive["variable"] = module.variable("counter")
        del pack, module
        for name in order:
            assert str(path) in Path("/proc/self/maps").read_text()
            for each in alive:
                uses[each](alive[each])
            del alive[name]
        assert str(path) not in Path("/proc/self/maps").read_text()


def test_other_threads_run_during_a_launch_on_the_host(host_pack):
    flags, kernel = np.zeros(3, np.int32), devbin.Pack(host_pack).kernel("handshake")
    thread = threading.Thread(target=kernel, args=[flags], kwargs=ONCE)
    thread.start()
    while thread.is_alive() and flags[0] == 0:
        time.sleep(0.001)
    flags[1] = 1
    thread.join()
    assert flags[2] == 1


def test_importing_and_choosing_a_kernel_open_no_framework_and_no_driver(host_pack):
    program = f"""
import sys
before = set(sys.modules)
import devbin
devbin.Pack({str(host_pack)!r}).kernel("saxpy")
print(*{{name.split(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
"""
    env = {"PYTHONPATH": PACKAGE_PATH, "LD_DEBUG": "files"}
    result = harness.run(sys.executable, "-c", program, env=env)
    assert result.stdout == "devbin\n"
    assert "_native" in result.stderr
    assert not [name for name in ("libcuda", "libamdhip", "libhsa") if name in result.stderr]


def test_the_package_runs_the_tool():
    result = harness.run(sys.executable, "-m", "devbin", "--version", cwd=PACKAGE_PATH)
    assert result.stdout == harness.devbin("--version").stdout

"""Triton kernels, built with no GPU by the oldest and the newest release that devbin supports."""

import json
import shutil

import pytest

from cmake_functions.project import Project, compiled
from harness import devbin, package, run
from python_programs import PACKAGE_PATH

KERNELS = """
import triton
import triton.language as tl

from helper import offset

@triton.jit
def add(x, n, step, BLOCK: tl.constexpr, KIND: tl.constexpr = "plain"):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i * step, tl.load(x + i * step, i < n) + offset(), i < n)

on_nvidia = triton.runtime.driver.active.get_current_target().backend == "cuda"
sizes = [64, 128] if on_nvidia else [256]
tuned = triton.autotune([triton.Config({"BLOCK": n}, num_warps=2) for n in sizes], ["n"])(add)

@triton.jit
def tiles(x, n):
    tile = tl.make_tensor_descriptor(x, [n, 64], [64, 1], [16, 64])
    tile.store([0, 0], tile.load([16, 0]))

@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % 2 == 0})
@triton.jit
def fill(x, n: tl.int64, num_warps: tl.constexpr = 1, EVEN: tl.constexpr = True):
    tl.store(x, tl.load(x + n * num_warps + EVEN))
"""
HELPER = "import triton\n@triton.jit\ndef offset():\n    return 1\n"


def python_of(name="triton"):
    return package(name) / "bin" / "python"


@pytest.fixture
def sources(tmp_path):
    directory = tmp_path / "my kernels #1"
    directory.mkdir()
    (directory / "kernels.py").write_text(KERNELS)
    (directory / "helper.py").write_text(HELPER)
    return directory


def build(sources, signature, *flags, targets="sm_80", python=None, **options):
    tools = [f"--tool=python={python or python_of()}", "--work-dir", sources / "work"]
    arguments = ["kernels.py", "--triton", signature, "--targets", targets, "-o", "out", *tools]
    return devbin("build", *arguments, *flags, cwd=sources, **options)


def images_in(path):
    images = json.loads(devbin("inspect", "--json", path).stdout)["images"]
    return {f"{image['target']}@{image['variant'] or ''}": image for image in images}


@pytest.mark.parametrize(
    "release", ["triton", pytest.param("triton-oldest", marks=pytest.mark.opt_in)]
)
def test_every_configuration_is_built_for_both_vendors(sources, release):
    flags = ["-Dstep=1", "--for", "gfx1100", "-Dnum_warps=4"]
    signature, targets = "tuned(*fp16:16, i32:16)", "sm_90 gfx942 gfx1100"
    notes = build(sources, signature, *flags, targets=targets, python=python_of(release)).stderr
    assert "sm_90 is built as sm_90a" in notes
    devbin("pack", "out", "-o", "k.dbpack", cwd=sources)
    images = images_in(sources / "k.dbpack")

    threads = {"sm_90a@64-w2-s3": 64, "sm_90a@128-w2-s3": 64, "gfx942@256-w2-s3": 128}
    threads["gfx1100@256-w2-s3"] = 128
    assert images.keys() == threads.keys()
    for name, image in images.items():
        (kernel,) = image["kernels"]
        assert kernel["launch_defaults"]["block"] == [threads[name], 1, 1]
        assert kernel["required_block"] == [threads[name], 1, 1]
        assert [(p["name"], p["type"], p["size"], p["multiple_of"]) for p in kernel["params"]] == [
            ("x", "__half*", 8, 16),
            ("n", "int", 4, 16),
        ]
        assert image["attributes"]["BLOCK"] == name.split("@")[1].split("-")[0]
        assert image["attributes"]["KIND"] == "plain"
    assert images["gfx1100@256-w2-s3"]["attributes"]["num_warps"] == "4"


def test_images_are_reproducible_and_follow_imported_files(sources, tmp_path):
    arguments = ["add(*fp32, i32, i32)", "-DBLOCK=64"]
    build(sources, *arguments)
    copy = shutil.copytree(sources, tmp_path / "elsewhere", ignore=shutil.ignore_patterns("out"))
    assert "TRITON_DEBUG is ignored" in build(copy, *arguments, env={"TRITON_DEBUG": 1}).stderr
    run("diff", "-r", sources / "out", copy / "out")
    assert build(sources, *arguments).stdout == ""

    (sources / "helper.py").write_text(HELPER.replace("1", "2"))
    assert "helper.py" in devbin("verify", "out", cwd=sources, status=1).stderr
    assert "sm_80.cubin" in build(sources, *arguments).stdout
    run("diff", "-r", "-x", "manifest.json", sources / "out", copy / "out", status=1)


@pytest.mark.parametrize("new", ["tuned.py", "helper/__init__.py"])
def test_a_new_module_that_an_import_would_find_counts(sources, new):
    optional = "try:\n    from tuned import offset\nexcept ImportError:\n    pass\n"
    (sources / "helper.py").write_text(HELPER + optional)
    arguments = ["add(*fp32, i32, i32)", "-DBLOCK=64"]
    build(sources, *arguments)
    (sources / new).parent.mkdir(exist_ok=True)
    (sources / new).write_text(HELPER.replace("1", "2"))
    assert new in devbin("verify", "out", cwd=sources, status=1).stderr
    assert "sm_80.cubin" in build(sources, *arguments).stdout
    devbin("verify", "out", cwd=sources)


def test_the_cache_follows_the_module_path_and_installed_packages(sources):
    (sources / "helper.py").unlink()
    images = set()
    for value, site in enumerate(["a", "b", "b"]):
        directory = sources / site / "site-packages"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "helper.py").write_text(HELPER.replace("1", "1" + "0" * value))
        build(sources, "add(*fp32, i32, i32)", "-DBLOCK=64", env={"PYTHONPATH": directory})
        images.add(next(sources.glob("out/*.cubin")).read_bytes())
    assert len(images) == 3
    (image,) = json.loads((sources / "out" / "manifest.json").read_text())["images"]
    del image["outside_includes"]  # Names that an import could find, not files that were read.
    assert "headers" not in image
    assert ".py" not in json.dumps(image).replace("kernels.py", "")


def test_a_parameter_with_the_name_of_an_option_sets_both(sources):
    build(sources, "fill(*fp8e5, i64)", "-Dnum_warps=8", "-DEVEN=False")
    (kernel,) = images_in(sources / "out")["sm_80@"]["kernels"]
    assert kernel["required_block"] == [256, 1, 1]
    assert [each["type"] for each in kernel["params"]] == ["__nv_fp8_e5m2*", "long"]


def test_a_kernel_that_makes_descriptors_gets_scratch_memory(sources):
    build(sources, "tiles(*fp16:16, i32)", targets="sm_90a")
    (image,) = json.loads((sources / "out" / "manifest.json").read_text())["images"]
    kernel = image["metadata"]["kernels"]["tiles"]
    assert kernel["trailing_arguments"] == [{"scratch_bytes_per_block": 128}, 0]
    assert kernel["shared_bytes"] >= 16 * 64 * 2


@pytest.mark.parametrize(
    ("signature", "flags", "message"),
    [
        ("ad(*fp32)", [], "no @triton.jit function 'ad'; it has: offset, add, tuned, tiles"),
        ("add(*fp32, i32, i32)", [], "'BLOCK' has no value; pass -D BLOCK=VALUE"),
        ("tuned(*fp32, i32)", [], "has 2 types, for these 3 parameters: x, n, step"),
        ("tuned(*float, i32, i32)", [], "'*float' is not a type for 'x'"),
        ("tuned(*fp32, i32, i32)", ["-Dnum_wraps=2"], "'num_wraps' is not a parameter"),
        ("add(*fp32, i32, i32)", ["-DBLOCK=100"], "power of 2"),
        ("fill(*fp32, i64)", [], "@triton.heuristics computes 'EVEN' at launch; pass -D EVEN="),
        ("fill(*fp32, i64)", ["-DEVEN=false"], "'false', is not a Python literal"),
        ("fill(*fp32, i32)", ["-DEVEN=0"], "'n' is annotated as i64, not i32"),
    ],
)
def test_a_mistake_is_named(sources, signature, flags, message):
    error = build(sources, signature, *flags, status=1).stderr
    assert message in error and "Traceback" not in error


def test_a_missing_or_unsupported_triton_is_a_clear_error(sources, tmp_path):
    signature = "tuned(*fp32, i32, i32)"
    assert "has no Triton" in build(sources, signature, python="/usr/bin/python3", status=3).stderr
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton" / "__init__.py").write_text("__version__ = '3.2.0'")
    error = build(sources, signature, env={"PYTHONPATH": tmp_path}, status=3).stderr
    assert "does not support Triton 3.2.0; run pip install 'triton>=3.5,<3.10'" in error
    assert "--triton" in devbin("build", "kernels.py", "-o", "o", cwd=sources, status=2).stderr


def test_cmake_takes_checked_in_images_with_no_triton(tmp_path, prefix):
    project = Project(tmp_path, prefix)
    project.write("kernels.py", KERNELS)
    project.write("helper.py", HELPER)
    call = """devbin_add_kernels(kernels SOURCES kernels.py TARGETS sm_90 gfx942 PREBUILT_DIR images
        VARIANT half TRITON "tuned(*fp16:16, i32, i32)" LAUNCHERS)"""
    project.define(call)
    project.configure(f"-DPython_EXECUTABLE={python_of()}")
    project.build("kernels-update-prebuilt")

    shutil.rmtree(project.binary)
    project.configure("-DPython_EXECUTABLE=/usr/bin/python3")
    assert compiled(project.build()) == []
    images = images_in(project.pack)
    assert sorted(images) == [
        "gfx942@half+256-w2-s3",
        "sm_90a@half+128-w2-s3",
        "sm_90a@half+64-w2-s3",
    ]
    assert all(len(image["kernels"][0]["params"]) == 3 for image in images.values())

    project.write("kernels.py", KERNELS.replace("[64, 128]", "[32]"))
    assert "has no Triton" in project.build(status=None)
    project.configure(f"-DPython_EXECUTABLE={python_of()}")
    project.build()
    assert sorted(images_in(project.pack)) == ["gfx942@half+256-w2-s3", "sm_90a@half+32-w2-s3"]


def test_python_builds_a_function_with_the_configurations_that_it_is_given(sources):
    (sources / "kernels.py").write_text(KERNELS.partition("on_nvidia")[0])
    (sources / "main.py").write_text("""
import triton, triton.language as tl, devbin.triton
from kernels import add
configs = {"small": triton.Config({"BLOCK": 32}), "large": triton.Config({"BLOCK": 512}, 8, 1)}
constants = {"step": 2, "num_warps": 2, "KIND": tl.float16}
devbin.triton.build(add, "*fp32, i32", "k.dbpack", targets="sm_80", configs=configs, **constants)
variants = devbin.Pack("k.dbpack").variants("add").items()
print({name: (a["BLOCK"], a["num_stages"], a["num_warps"], a["KIND"]) for name, a in variants})
""")
    shown = run(python_of(), "main.py", cwd=sources, env={"PYTHONPATH": PACKAGE_PATH}).stdout
    assert shown == "{'large': (512, 1, 2, 'fp16'), 'small': (32, 3, 2, 'fp16')}\n"


def test_python_builds_the_very_kernel_that_it_is_given(sources):
    tuner = "triton.autotune([triton.Config({'BLOCK': 32})], [])(add)"
    (sources / "kernels.py").write_text(KERNELS.partition("on_nvidia")[0] + f"tuned = {tuner}")
    (sources / "main.py").write_text(f"""
import enum, unittest, triton, devbin.triton
from kernels import add, tuned
raises = unittest.TestCase().assertRaisesRegex
def build(kernel, **constants):
    devbin.triton.build(kernel, "*fp32, i32, i32", "k.dbpack", targets="sm_80", **constants)

with raises(ValueError, "top level of its function's file"):
    build({tuner}, BLOCK=64)
with raises(TypeError, "the constant KIND is <Kind.a: 1>"):
    build(tuned, KIND=enum.IntEnum("Kind", "a").a)
build(tuned)
assert list(devbin.Pack("k.dbpack").variants()) == ["32-w4-s3"]
""")
    run(python_of(), "main.py", cwd=sources, env={"PYTHONPATH": PACKAGE_PATH})


@pytest.mark.parametrize(
    "statement",
    ["raise SystemExit", "import devbin.triton as t; t.build(add, '', 'o', targets='sm_80')"],
)
def test_a_file_that_exits_or_builds_on_import_is_told_to_guard_that(sources, statement):
    (sources / "kernels.py").write_text(KERNELS + statement)
    result = build(sources, "add()", env={"PYTHONPATH": PACKAGE_PATH}, status=1)
    assert "under if __name__ == '__main__'" in result.stderr


def test_a_kernel_in_a_package_imports_its_siblings(sources):
    inner = sources / "outer" / "inner"
    inner.mkdir(parents=True)
    for directory in inner, inner.parent:
        (directory / "__init__.py").write_text("raise RuntimeError")
    (sources / "helper.py").rename(inner / "helper.py")
    imports = "import outer.inner.helper; offset = outer.inner.helper.offset"
    (inner / "kernels.py").write_text(KERNELS.replace("from helper import offset", imports))
    assert "has 0 types" in build(inner, "add()", "-DBLOCK=64", status=1).stderr

"""The wheel brings the Python package, the tool, the headers and the CMake package."""

import os
import sys

import nanobind
import numpy
import pytest

from adoption.consumers import CACHED, NO_GPU, check_cmake_consumer, git_url_of_working_tree
from harness import SOURCE_DIR, devbin, package, run
from python_programs import run_program
from simulated_amd import simulator

# pip builds in new directories. With these, the compiler sees the same relative paths each time.
SAME_PATHS = [
    "--config-settings=build-dir=build/wheel",
    f"--config-settings=cmake.define.nanobind_ROOT={nanobind.cmake_dir()}",
]


def make_venv(directory):
    run(sys.executable, "-m", "venv", "--without-pip", directory / "my venv")
    return directory / "my venv"


def pip(venv, *arguments):
    env = CACHED | {"CCACHE_BASEDIR": venv.parent, "TMPDIR": venv.parent}
    return run(sys.executable, "-m", "pip", "--python", venv / "bin/python", *arguments, env=env)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    return f"git+{git_url_of_working_tree(tmp_path_factory.mktemp('git'))}"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, url):
    directory = tmp_path_factory.mktemp("wheel")
    pip(make_venv(directory), "wheel", url, "-w", directory, *SAME_PATHS)
    (built,) = directory.glob("devbin-*.whl")
    return built


@pytest.fixture(scope="module", params=["file", "git"])
def venv(tmp_path_factory, request):
    venv = make_venv(tmp_path_factory.mktemp(request.param))
    source = request.getfixturevalue("wheel" if request.param == "file" else "url")
    pip(venv, "install", source, *SAME_PATHS)
    assert pip(venv, "list", "--format=freeze").stdout.split() == [f"devbin=={version()}"]
    pip(venv, "install", "--no-compile", f"numpy=={numpy.__version__}")
    return venv


def version():
    return devbin("--version").stdout.split()[-1]


def test_the_wheel_has_the_stable_abi_where_nanobind_has_it(wheel):
    own = f"cp3{sys.version_info.minor}"
    assert ("-cp312-abi3-" if sys.version_info >= (3, 12) else f"-{own}-{own}-") in wheel.name


def test_auditwheel_finds_only_libraries_that_every_system_has(wheel):
    report = " ".join(run(package("wheel-tools") / "bin/auditwheel", "show", wheel).stdout.split())
    assert 'consistent with the following platform tag: "manylinux_' in report


def test_the_installed_package_launches_on_the_host_and_on_amd_devices(venv, tmp_path):
    python, pack = venv / "bin/python", tmp_path / "ops.dbpack"
    source, images = SOURCE_DIR / "test/python/kernels.c", tmp_path / "ops"
    run(python, "-m", "devbin", "build", source, "--targets", "host exact:gfx1100", "-o", images)
    run(venv / "bin/devbin", "pack", images, "-o", pack)
    env = simulator.environment(tmp_path, ["gfx1100"], [images]) | {"PYTHONPATH": ""}
    for device in ("host", "hsa:0", "hip:0"):
        run_program("round_trip.py", pack, device, python=python, env=env)


def test_the_package_is_typed_and_finds_the_other_pieces(venv):
    code = "import devbin as d; print(d.tool_path(), d.include_dir(), d.cmake_dir(), sep='\\n')"
    paths = run(venv / "bin/python", "-c", code).stdout.splitlines()
    assert paths == [f"{venv}/{name}" for name in ("bin/devbin", "include", "lib/cmake/devbin")]
    files = {path.name for path in venv.glob("lib/*/site-packages/devbin/*")}
    assert {"py.typed", "_native.pyi"} <= files


def test_cmake_finds_the_package_in_an_activated_environment(venv, tmp_path):
    program = check_cmake_consumer(tmp_path, env={"PATH": f"{venv}/bin:{os.environ['PATH']}"})
    assert f"devbin_DIR:PATH={venv}/" in (program.parent / "CMakeCache.txt").read_text()


def test_cmake_finds_the_package_in_an_isolated_build(wheel, tmp_path):
    project, venv = tmp_path / "project", make_venv(tmp_path)
    project.mkdir()
    (project / "pyproject.toml").write_text(f"""
[build-system]
requires = ["scikit-build-core", "devbin @ {wheel.as_uri()}"]
build-backend = "scikit_build_core.build"
[project]
name = "consumer"
version = "1"
""")
    (project / "CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)
find_package(devbin {version()} REQUIRED NO_SYSTEM_ENVIRONMENT_PATH)
devbin_add_kernels(blas SOURCES "{SOURCE_DIR}/examples/prebuilt_only/saxpy.c" TARGETS host)
add_executable(app "{SOURCE_DIR}/examples/prebuilt_only/main.c")
target_link_libraries(app PRIVATE blas)
install(TARGETS app DESTINATION "${{SKBUILD_SCRIPTS_DIR}}")
""")
    pip(venv, "install", project)
    assert "1000 of 1000 right" in run(venv / "bin/app", env=NO_GPU).stdout

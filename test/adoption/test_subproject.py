"""devbin inside a user's build: fetched from git or added as a directory, and cross-built."""

import json

import pytest

from adoption.consumers import (
    CACHED,
    check_runs,
    cmake_build,
    copy_consumer,
    git_url_of_working_tree,
)
from harness import DEVBIN, SOURCE_DIR, package, run

AARCH64_TOOLCHAIN = """
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH "{libraries}" /usr/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${{kind}} ONLY)
endforeach()
"""


def build_superproject(directory, *options):
    return cmake_build(
        SOURCE_DIR / "test/adoption/superproject",
        directory / "my build",
        f"-DCONSUMER={copy_consumer(directory)}",
        *options,
        env=CACHED | {"CCACHE_BASEDIR": directory},
    )


def fetched(directory):
    return f"-DURL={git_url_of_working_tree(directory)}"


def check_superproject(tmp_path, *options):
    """The program runs, and devbin has added no global state, tests or install rules."""
    build = build_superproject(tmp_path, *options)
    check_runs(build / "consumer/app")
    listing = json.loads(run("ctest", "--show-only=json-v1", cwd=build).stdout)
    assert [test["name"] for test in listing["tests"]] == ["best_device"]
    assert "_tests" not in run("ninja", "-C", build, "-t", "targets", "all").stdout
    run("cmake", "--install", build, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists()


WITH_THE_BUILT_TOOL = [f"-DDEVBIN_EXECUTABLE={DEVBIN}"]


def test_fetch_content(tmp_path):
    check_superproject(tmp_path, fetched(tmp_path), *WITH_THE_BUILT_TOOL)


def test_add_subdirectory(tmp_path):
    check_superproject(tmp_path, f"-DDIRECTORY={SOURCE_DIR}", *WITH_THE_BUILT_TOOL)


def test_a_subproject_can_bundle_the_codecs(tmp_path):
    options = [f"-DDIRECTORY={SOURCE_DIR}", "-DDEVBIN_USE_SYSTEM_LIBRARIES=OFF"]
    program = build_superproject(tmp_path, *options, *WITH_THE_BUILT_TOOL) / "consumer/app"
    check_runs(program)
    assert "libzstd" not in run("readelf", "--dynamic", program).stdout


@pytest.mark.opt_in
def test_a_subproject_builds_its_own_tool(tmp_path):
    check_superproject(tmp_path, fetched(tmp_path))


@pytest.mark.opt_in
def test_a_cross_build_for_aarch64_runs_under_qemu(tmp_path):
    package("aarch64")
    libraries = package("aarch64-libs")
    toolchain = tmp_path / "aarch64.cmake"
    toolchain.write_text(AARCH64_TOOLCHAIN.format(libraries=libraries))
    build = build_superproject(tmp_path, fetched(tmp_path), "--toolchain", toolchain)
    program = build / "consumer/app"
    assert "AArch64" in run("readelf", "--file-header", program).stdout
    search = f"LD_LIBRARY_PATH={libraries}/usr/lib/aarch64-linux-gnu"
    check_runs("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", search, program)

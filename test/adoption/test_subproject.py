"""devbin inside a user's build: fetched from git, natively and for another architecture."""

import json

import pytest

from adoption.consumers import (
    CACHED,
    check_runs,
    cmake_build,
    copy_consumer,
    git_url_of_working_tree,
)
from harness import SOURCE_DIR, package, run

pytestmark = pytest.mark.opt_in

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


def build_superproject(folder, *options):
    return cmake_build(
        SOURCE_DIR / "test/adoption/superproject",
        folder / "my build",
        f"-DURL={git_url_of_working_tree(folder)}",
        f"-DCONSUMER={copy_consumer(folder)}",
        *options,
        env=CACHED | {"CCACHE_BASEDIR": folder},
    )


def test_a_fetched_devbin_adds_no_global_state_tests_or_install_rules(tmp_path):
    build = build_superproject(tmp_path)
    check_runs(build / "consumer/app")
    listing = json.loads(run("ctest", "--show-only=json-v1", cwd=build).stdout)
    assert [test["name"] for test in listing["tests"]] == ["best_device"]
    assert "_tests" not in run("ninja", "-C", build, "-t", "targets", "all").stdout
    run("cmake", "--install", build, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists()


def test_a_cross_build_for_aarch64_runs_under_qemu(tmp_path):
    package("aarch64")
    libraries = package("aarch64-libs")
    toolchain = tmp_path / "aarch64.cmake"
    toolchain.write_text(AARCH64_TOOLCHAIN.format(libraries=libraries))
    program = build_superproject(tmp_path, "--toolchain", toolchain) / "consumer/app"
    assert "AArch64" in run("readelf", "--file-header", program).stdout
    search = f"LD_LIBRARY_PATH={libraries}/usr/lib/aarch64-linux-gnu"
    check_runs("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", search, program)

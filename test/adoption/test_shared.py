"""The shared library: its surface, its size, and an installation of it."""

from pathlib import Path

import pytest

from adoption.consumers import CACHED, check_cmake_consumer, check_pkg_config_consumer, cmake_build
from harness import BUILD_DIR, SOURCE_DIR, package, run

SHARED = ["-DBUILD_SHARED_LIBS=ON", "-DBUILD_TESTING=OFF"]


@pytest.fixture(scope="module")
def library():
    """Optimised, and kept beside the test build, so that a second run only brings it up to date."""
    directory = BUILD_DIR / "shared"
    run(
        "cmake", "-S", SOURCE_DIR, "-B", directory, "-GNinja", "-DCMAKE_BUILD_TYPE=Release", *SHARED
    )
    run("cmake", "--build", directory, "--target", "devbin_runtime")
    return next(directory.glob("**/libdevbin.so"))


def test_it_exports_exactly_the_listed_symbols(library):
    exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).stdout.split()
    assert sorted(exported) == Path(__file__).with_name("exported_symbols.txt").read_text().split()


def test_stripped_it_stays_under_300_kib(library, tmp_path):
    assert "libzstd.so" in run("readelf", "--dynamic", library).stdout
    run("strip", library, "-o", tmp_path / "stripped.so")
    assert (tmp_path / "stripped.so").stat().st_size < 300 * 1024


@pytest.mark.opt_in
def test_built_by_clang_and_cmake_4_it_works_for_consumers_after_a_move(tmp_path):
    cmake = package("cmake4") / "bin/cmake"
    env = CACHED | {"CC": "clang-22", "CXX": "clang++-22", "CCACHE_BASEDIR": tmp_path}
    build = cmake_build(
        SOURCE_DIR, tmp_path / "devbin build", "-Werror=dev", *SHARED, cmake=cmake, env=env
    )
    run(cmake, "--install", build, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved prefix")
    build.rename(tmp_path / "out of reach")

    programs = [
        check_cmake_consumer(tmp_path / "cmake", f"-Ddevbin_ROOT={prefix}"),
        check_pkg_config_consumer(tmp_path / "c", prefix, "cc"),
        check_pkg_config_consumer(tmp_path / "c++", prefix, "c++"),
    ]
    for program in programs:
        assert "[libdevbin.so." in run("readelf", "--dynamic", program).stdout

"""The packaged tool and the static runtime need only the C and C++ libraries."""

import re
import shlex
import sys

import pytest

from adoption.consumers import NO_GPU, RIGHT_ON_HOST, cmake_build, copy_consumer, environment_of
from harness import BUILD_DIR, SOURCE_DIR, run

# Before glibc 2.34, libdl and libpthread were separate from libc.
BASE_LIBRARY = re.compile(r"(lib(c|m|dl|pthread|gcc_s|stdc\+\+)|ld-linux.*)\.so\.\d+")

# If the runtime called these, the program would abort. If it exposed its own, they would clash.
OWN_CODECS = """
#include <stdlib.h>
#define OWN(name) __attribute__((visibility("hidden"))) void name(void) { abort(); }
OWN(ZSTD_createDCtx) OWN(ZSTD_decompress_usingDict) OWN(ZSTD_decompressBlock_internal)
OWN(XXH3_64bits) OWN(XXH3_128bits_withSeed_dispatch) OWN(XXH32)
"""
EXTENSION = """
cmake_minimum_required(VERSION 3.25)
project(extension LANGUAGES C ASM)
find_package(devbin REQUIRED)
add_library(extension MODULE main.c blas.c blas_data.S ${OWN})
target_link_libraries(extension PRIVATE devbin::runtime)
"""


def extra_libraries(file):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", file).stdout)
    assert "libc.so.6" in needed
    return [name for name in needed if not BASE_LIBRARY.fullmatch(name)]


def test_the_tool_in_the_archive_needs_no_other_library(tmp_path):
    run("cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-G", "TGZ", "-B", tmp_path)
    run("tar", "-xf", next(tmp_path.glob("devbin*.tar.gz")), "-C", tmp_path)
    tool = next(tmp_path.glob("devbin*/bin/devbin"))
    assert extra_libraries(tool) == []
    assert "gfx90a" in run(tool, "targets").stdout


@pytest.mark.parametrize("own_codecs", [[], ["own.c"]], ids=["alone", "with_own_codecs"])
@pytest.mark.parametrize("method", ["cmake", "pkg-config"])
def test_an_extension_neither_needs_nor_exports_the_codecs(tmp_path, prefix, method, own_codecs):
    project, env = copy_consumer(tmp_path), environment_of(prefix)
    options = {"cwd": project, "env": env}
    (project / "own.c").write_text(OWN_CODECS)
    run("devbin", "build", "saxpy.c", "--targets", "host", "-o", "images", **options)
    run("devbin", "pack", "blas=images", "--compress", "best", "-o", "blas.dbpack", **options)
    run("devbin", "embed", "blas.dbpack", "--name", "blas", "-o", ".", **options)
    if method == "cmake":
        (project / "CMakeLists.txt").write_text(EXTENSION)
        build = cmake_build(project, project / "build", f"-DOWN={''.join(own_codecs)}", env=env)
        extension = build / "libextension.so"
        assert not re.search("ZSTD|XXHASH", (build / "CMakeCache.txt").read_text())
    else:
        flags = run("pkg-config", "--cflags", "--libs", "devbin", env=env).stdout
        assert not re.search("-lzstd|-lxxhash", flags)
        extension = project / "extension.so"
        sources = ["main.c", "blas.c", "blas_data.S", *own_codecs]
        run("cc", "-shared", "-fPIC", *sources, *shlex.split(flags), "-o", extension, **options)

    assert extra_libraries(extension) == []
    symbols = run("nm", "--dynamic", extension).stdout
    assert not re.search(r" [A-Z] \w*(ZSTD|XXH|HUF|FSE)", symbols)
    program = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).main())"
    assert RIGHT_ON_HOST in run(sys.executable, "-c", program, extension, env=NO_GPU).stdout


def test_a_packager_can_ask_for_the_shared_libraries(tmp_path):
    options = ["-DDEVBIN_USE_SYSTEM_LIBRARIES=ON", "-DBUILD_TESTING=OFF"]
    run("cmake", "-S", SOURCE_DIR, "-B", tmp_path, "-GNinja", *options)
    link = run("ninja", "-C", tmp_path, "-t", "commands", "-s", "bin/devbin").stdout
    for name in ("zstd", "xxhash", "lz4", "z", "minizip", "md", "fmt", "tomlplusplus"):
        assert f"/lib{name}.so" in link and f"/lib{name}.a" not in link
    assert "-lzstd -lxxhash" in (tmp_path / "package/devbin.pc").read_text()

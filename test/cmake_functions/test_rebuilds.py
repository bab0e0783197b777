"""A build does what an edit calls for, no less and no more, and gives the same bytes anywhere."""

import shutil
import socket

import pytest

from cmake_functions.project import APP, GENERATORS, Project, compiled, did_nothing, kernel
from harness import package, run


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_header_two_includes_deep_rebuilds_only_its_users(project, generator):
    project.write("user.c", kernel("DEEP", "outer.h"))
    project.write("outer.h", '#include "in ner/dë#e$p%.h"\n')
    project.write("in ner/dë#e$p%.h", "#define DEEP 1\n")
    calls = f"""devbin_add_kernels(kernels SOURCES k.c TARGETS host DEFINITIONS A=1)
        devbin_add_module(kernels user SOURCES user.c TARGETS host gfx90a)\n{APP}"""
    project.make(calls, f"-G{generator}")
    assert did_nothing(project.build())

    project.write("in ner/dë#e$p%.h", "#define DEEP 2\n")
    assert compiled(project.build()) == ["user gfx90a", "user host"]
    assert project.answers("kernels", "user") == [42, 2]
    assert did_nothing(project.build())

    project.configure()
    assert did_nothing(project.build())

    project.define(calls.replace("A=1", "A=2"))
    assert compiled(project.build()) == ["kernels host"]

    project.write("user.c", kernel(3))
    shutil.rmtree(project.source / "in ner")
    project.build()
    assert project.answers("user") == [3]
    assert did_nothing(project.build())


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_compile_error_shows_once_and_fails_until_it_is_mended(project, generator):
    project.make(f"devbin_add_kernels(kernels SOURCES k.c TARGETS host)\n{APP}", f"-G{generator}")
    project.write("k.c", kernel("nonesuch"))
    for _ in range(2):
        assert project.build(status=None).count("undeclared (first") == 1
    project.write("k.c", kernel(43))
    project.build()
    assert project.answers("kernels") == [43]


@pytest.mark.parametrize("generator", GENERATORS)
def test_an_edit_counts_after_a_failed_first_build_and_after_configuring(project, generator):
    project.write("k.c", kernel("VALUE", "value.h"))
    project.write("value.h", "#define VALUE 1\n")
    project.write("later.c", kernel("nonesuch"))
    project.define(
        f"""devbin_add_kernels(kernels SOURCES k.c TARGETS host)
        devbin_add_module(kernels early SOURCES k.c TARGETS host)
        devbin_add_module(kernels later SOURCES later.c TARGETS host)\n{APP}"""
    )
    project.configure(f"-G{generator}")
    keep_going = ["-k0"] if generator == "Ninja" else ["-k"]
    run("cmake", "--build", project.binary, "--", *keep_going, status=None)
    project.write("later.c", kernel(7))
    for value in (2, 3):
        project.write("value.h", f"#define VALUE {value}\n")
        project.build()
        assert project.answers("kernels", "early", "later") == [value, value, 7]
        project.configure()
    assert did_nothing(project.build())


def test_a_removed_target_leaves_the_pack(project):
    project.make("devbin_add_kernels(kernels SOURCES k.c)", "-DDEVBIN_TARGETS=host gfx90a")
    project.configure("-DDEVBIN_TARGETS=gfx90a")
    project.build()
    assert project.targets() == ["gfx90a"]


PRINT_FILE = """#include <stdio.h>
#include "files.h"
int main(void) { return fputs((const char*)files_files()[0].data, stdout) < 0; }
"""
THIN_LTO = ["-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]


@pytest.fixture
def cache_environment(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = {"CCACHE_DIR": tmp_path / "c", "SCCACHE_DIR": tmp_path / "s", "SCCACHE_SERVER_PORT": port}
    yield env
    if (tmp_path / "s").exists():
        run("sccache", "--stop-server", env=env)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(["-DCMAKE_C_COMPILER_LAUNCHER=ccache"], id="ccache"),
        pytest.param(
            ["-DCMAKE_C_COMPILER_LAUNCHER=sccache"], id="sccache", marks=pytest.mark.opt_in
        ),
        pytest.param(["-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"], id="lto"),
        pytest.param([*THIN_LTO, "-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld"], id="thin-lto"),
    ],
)
def test_one_changed_byte_reaches_the_program(project, options, cache_environment):
    project.write("print.c", PRINT_FILE)
    project.define(
        f"""devbin_add_kernels(kernels SOURCES k.c TARGETS host COMPRESS none)\n{APP}
        devbin_embed_files(files FILES data.txt)
        add_executable(print print.c)
        target_link_libraries(print PRIVATE files)"""
    )
    for value in (1, 2, 1):
        project.write("k.c", kernel(value))
        project.write("data.txt", str(value))
        project.configure(*options, env=cache_environment)
        project.build(env=cache_environment)
        assert project.answers("kernels") == [value]
        assert run(project.binary / "print").stdout == str(value)


def test_two_folders_give_the_same_pack_with_neither_path_in_it(tmp_path, prefix):
    packs = []
    for name, generator in zip(("first", "second/deeper"), GENERATORS, strict=True):
        project = Project(tmp_path / name, prefix)
        project.write("k.c", kernel("sizeof __FILE__ + SIZE", "size.h"))
        project.write("include/size.h", "enum { SIZE = sizeof __FILE__ };\n")
        project.make(
            """devbin_add_kernels(kernels SOURCES ${CMAKE_SOURCE_DIR}/k.c COMPRESS none
                                  TARGETS host gfx90a sm_80 compute_80)
            target_include_directories(kernels PRIVATE include)""",
            f"-G{generator}",
            f"-DDEVBIN_CUDA_ROOT={package('cuda')}",
        )
        packs.append(project.pack.read_bytes())
    assert packs[0] == packs[1]
    assert tmp_path.name.encode() not in packs[0]


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_link_that_is_pointed_at_older_files_rebuilds(project, generator):
    project.write("k.c", kernel("VALUE", "value.h"))
    for value in (1, 2):
        project.write(f"lib-{value}/value.h", f"#define VALUE {value}\n")
    link = project.source / "lib"
    link.symlink_to("lib-1")
    call = "devbin_add_kernels(kernels SOURCES k.c TARGETS host INCLUDE_DIRECTORIES lib)"
    project.make(f"{call}\n{APP}", f"-G{generator}")
    assert did_nothing(project.build())
    run("ln", "-sfn", "lib-2", link)
    project.build()
    assert project.answers("kernels") == [2]
    assert did_nothing(project.build())


@pytest.mark.parametrize("generator", GENERATORS)
def test_embedded_files_follow_a_link_that_is_pointed_at_older_files(project, generator):
    for version in "12":
        project.write(f"v{version}/data", f"version {version}")
    (project.source / "current").symlink_to("v1")
    project.make("devbin_embed_files(data FILES current/data)", f"-G{generator}")
    run("ln", "-sfn", "v2", project.source / "current")
    project.build()
    assert b"version 2" in (project.binary / "libdata.a").read_bytes()
    assert did_nothing(project.build())

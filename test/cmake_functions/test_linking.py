"""Embedded bytes survive whatever a project does with the library."""

import re

import pytest

from cmake_functions.project import APP, GENERATORS, GFX90A, HERE, SELECT, did_nothing, kernel
from harness import DEVBIN, SOURCE_DIR, devbin, run
from specified_pack import read_pack


def test_a_global_constructor_finds_the_pack_despite_section_collection(project):
    project.write(
        "early.cc",
        """#include <devbin/devbin.h>
        #include "my_kernels.h"
        static size_t count;
        static const int status = devbin_pack_image_count(my_kernels_pack(), &count);
        int main() { return status ? 99 : count; }""",
    )
    project.define(
        """add_compile_options(-Wall -Wextra -Werror -ffunction-sections -fdata-sections)
        devbin_add_kernels(my-kernels SOURCES k.c TARGETS host gfx90a)
        add_executable(early early.cc)
        target_link_libraries(early PRIVATE my-kernels)
        target_link_options(early PRIVATE LINKER:--gc-sections,--fatal-warnings)""",
        languages="CXX",
    )
    project.configure("-DCMAKE_UNITY_BUILD=ON")
    project.build()
    run(project.binary / "early", status=2)


@pytest.mark.parametrize("method", ["assembly", "array"])
def test_a_shared_library_holds_the_pack_and_exports_nothing_of_ours(project, method):
    project.write("shell.c", "int entry(int, char**);\nint main(int c, char** v) { entry(c, v); }")
    project.make(
        f"""devbin_add_kernels(kernels SOURCES k.c TARGETS host EMBED_METHOD {method})
        add_library(plugin SHARED "{HERE}/main.c")
        target_compile_definitions(plugin PRIVATE main=entry)
        target_link_libraries(plugin PRIVATE kernels)
        add_executable(app shell.c)
        target_link_libraries(app PRIVATE plugin)"""
    )
    assert project.answers("kernels") == [42]
    exported = run("nm", "-D", "--defined-only", "--just-symbols", project.binary / "libplugin.so")
    assert exported.stdout.split() == ["entry"]


@pytest.mark.parametrize(
    ("generator", "method"),
    [("Ninja", "assembly"), pytest.param("Unix Makefiles", "array", marks=pytest.mark.opt_in)],
)
def test_a_standalone_library_links_no_runtime_and_follows_edits(project, generator, method):
    project.write(
        "main.c",
        """#include <stdio.h>
        #include "kernels.h"
        int main(int argc, char** argv) {
          const devbin_file* image = kernels_select("kernels", argv[argc - 1]);
          return !image || !fwrite(image->data, image->size, 1, stdout);
        }""",
    )
    project.make(
        f"""devbin_add_kernels(kernels SOURCES k.c TARGETS compute_80 STANDALONE
                               EMBED_METHOD {method})
        add_executable(app main.c)
        target_link_libraries(app PRIVATE kernels)
        target_link_options(app PRIVATE LINKER:--no-as-needed)""",
        f"-G{generator}",
    )
    app = project.binary / "app"
    assert re.findall(r"NEEDED +(\w+)", run("objdump", "-p", app).stdout) == ["libc"]
    assert ", 42;" in run(app, "sm_130").stdout
    run(app, "sm_75", status=1)
    assert did_nothing(project.build())
    project.write("k.c", kernel(43))
    project.build()
    assert ", 43;" in run(app, "sm_130").stdout


@pytest.mark.parametrize("generator", GENERATORS)
def test_long_module_names_and_target_ids_make_no_long_or_odd_paths(project, generator):
    name = "m" * 200
    project.make(
        f"""devbin_add_kernels(kernels)
        devbin_add_module(kernels {name} SOURCES k.c TARGETS gfx90a:xnack+ host)
        devbin_add_module(kernels c++.v-2 SOURCES k.c TARGETS host)\n{APP}{SELECT}""",
        f"-G{generator}",
    )
    assert project.answers(name, "c++.v-2") == [42, 42]
    assert project.select(name, "gfx90a:xnack+") == "gfx90a:xnack+"
    paths = [str(path.relative_to(project.binary)) for path in project.binary.rglob("*")]
    assert max(map(len, paths)) < 160
    assert not any(":" in path for path in paths)


LIST_FILES = """#include <stdio.h>
#include "files.h"
int main(void) {
  for (size_t i = 0; i < files_count(); ++i) {
    printf("%s=%s\\n", files_files()[i].name, (const char*)files_files()[i].data);
  }
}
"""
LIST = "add_executable(list list.c)\ntarget_link_libraries(list PRIVATE files)"


@pytest.mark.parametrize("generator", GENERATORS)
def test_files_of_any_name_are_embedded_and_tracked(project, generator):
    names = ["a/x.bin", "b/x.bin", "sp ace", "-dash", "@at", "größe", "it's", 'q"uote', "$cash"]
    names += ["co:lon", "ha#sh", "per%cent", "(paren)", "e=q", "semi;colon", "st*r", "back\\slash"]
    names += [f"a{mark}b" for mark in "&<>?^`|\t"]
    for number, name in enumerate(names):
        project.write(name, str(number))
    project.write("list.c", LIST_FILES)
    listed = " ".join(f"[[{name}]]" for name in names)
    project.make(f"devbin_embed_files(files FILES {listed})\n{LIST}", f"-G{generator}")
    expected = [f"{name}={number}" for number, name in enumerate(names)]
    assert run(project.binary / "list").stdout.splitlines() == expected
    assert did_nothing(project.build())
    for name in ("b/x.bin", "co:lon", "ha#sh", "$cash", "a^b"):
        project.write(name, "new")
        project.build()
        assert f"{name}=new" in run(project.binary / "list").stdout


@pytest.mark.parametrize("generator", GENERATORS)
def test_ready_images_of_any_name_are_tracked(project, generator):
    images = []
    for value in (1, 2):
        project.write("k.c", kernel(value))
        devbin("build", "k.c", "--targets", "gfx90a", "-o", "made", cwd=project.source)
        images.append((project.source / "made" / GFX90A).read_bytes())
    name = "vendor/a;b[c${d}$(e)$<f>\"#%&'*:=?\\^`|.hsaco"
    project.write(name, images[0])
    project.make("devbin_add_kernels(kernels PREBUILT_DIR vendor)", f"-G{generator}")
    assert did_nothing(project.build())
    project.write(name, images[1])
    assert "Configuring done" in project.build()
    assert read_pack(project.pack)[0].image == images[1]


@pytest.mark.parametrize(("keyword", "name"), [("FLATTEN", "x"), ("STRIP_PREFIX a/", "b/x")])
def test_embedded_names_can_be_shortened(project, keyword, name):
    project.write("a/b/x", "text")
    project.write("list.c", LIST_FILES)
    project.make(f"devbin_embed_files(files FILES a/b/x {keyword} EMBED_METHOD ARRAY)\n{LIST}")
    assert run(project.binary / "list").stdout == f"{name}=text\n"


def test_as_a_subproject_with_a_given_tool_it_serves_a_c_program(project):
    project.write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.16)
        project(user C)
        add_compile_options(-fno-exceptions)
        add_subdirectory("{SOURCE_DIR}" devbin)
        devbin_add_kernels(kernels SOURCES k.c TARGETS host)\n{APP}""",
    )
    project.configure(f"-DDEVBIN_EXECUTABLE={DEVBIN}", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON")
    project.build()
    assert project.answers("kernels") == [42]
    assert not (project.binary / "devbin/bootstrap").exists()
    assert "CMAKE_PROJECT_VERSION" not in (project.binary / "CMakeCache.txt").read_text()


def test_configurations_share_the_images(project):
    project.define(f"devbin_add_kernels(kernels SOURCES k.c TARGETS host)\n{APP}")
    project.configure("-GNinja Multi-Config")
    for configuration in ("Debug", "Release"):
        run("cmake", "--build", project.binary, "--config", configuration)
        assert run(project.binary / configuration / "app", "kernels").stdout == "42\n"

"""The variables that name the compilers."""

import shutil
from pathlib import Path

from cmake_functions.project import compiled, did_nothing
from harness import package

KERNELS = "devbin_add_kernels(kernels SOURCES k.c TARGETS gfx90a)"


def logging_script(project, name, program=""):
    """A script that notes its arguments in NAME.log, and runs `program` on them."""
    script = project.write(name, f'#!/bin/sh\necho "$*" >> "$0.log"\nexec {program} "$@"\n')
    script.chmod(0o755)
    return script, Path(f"{script}.log")


def test_the_launcher_is_put_before_the_compiler(project):
    script, log = logging_script(project, "it's a launcher")
    project.make(KERNELS, f"-DDEVBIN_COMPILER_LAUNCHER={script};env;MARK=a b")
    assert any(line.startswith("env MARK=a b ") and "k.c" in line for line in log.open())


def test_a_changed_compiler_rebuilds(project):
    script, log = logging_script(project, "clang", shutil.which("clang-22"))
    linker = shutil.which("ld.lld-22")
    project.make(KERNELS, f"-DDEVBIN_TOOLS=clang={script};ld.lld={linker}")
    assert did_nothing(project.build())
    log.unlink()
    project.write("clang", script.read_text() + "# Another release.\n")
    assert compiled(project.build()) == ["kernels gfx90a"]
    assert "k.c" in log.read_text()


def test_a_toolkit_that_only_the_configure_step_was_shown_is_kept(project):
    root = project.source / "toolkit"
    (root / "bin").mkdir(parents=True)
    _, log = logging_script(project, "toolkit/bin/ptxas", package("cuda") / "bin/ptxas")
    project.define("devbin_add_kernels(kernels SOURCES k.c TARGETS sm_80)")
    project.configure(env={"CUDA_PATH": root})
    project.configure()
    project.build()
    assert "sm_80" in log.read_text().splitlines()[-1]


def test_an_enclosing_llvm_build_makes_its_tools_first(project):
    """The tools are programs that this project builds, later in its text, and that run LLVM's."""
    project.write(
        "forward.c",
        """#include <unistd.h>
        int main(int argc, char** argv) { return argc && execv(argv[0] = REAL, argv); }""",
    )
    tools = Path(shutil.which("clang-22")).resolve().parent
    project.define(
        f"""set(LLVM_TOOLS_BINARY_DIR ${{CMAKE_BINARY_DIR}}/bin)
        {KERNELS}
        foreach(tool clang lld)
          add_executable(${{tool}} EXCLUDE_FROM_ALL forward.c)
          set_target_properties(${{tool}} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
        endforeach()
        set_target_properties(lld PROPERTIES OUTPUT_NAME ld.lld)
        target_compile_definitions(clang PRIVATE REAL="{tools}/clang")
        target_compile_definitions(lld PRIVATE REAL="{tools}/ld.lld")"""
    )
    project.configure("-DDEVBIN_TOOLCHAIN=llvm-project")
    assert not (project.binary / "bin/clang").exists()
    project.build()
    assert project.targets() == ["gfx90a"]
    project.write("forward.c", (project.source / "forward.c").read_text() + "\nint later;\n")
    assert compiled(project.build()) == ["kernels gfx90a"]

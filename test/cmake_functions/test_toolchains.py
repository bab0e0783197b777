"""The variables that name the compilers."""

import shutil
from pathlib import Path

from cmake_functions.project import compiled, did_nothing, kernel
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


def test_nvcc_gets_the_projects_host_compiler(project, tmp_path):
    script, _ = logging_script(project, "g++", shutil.which("g++"))
    script = Path(shutil.copy(script, tmp_path))  # nvcc cannot take a space in this path.
    project.write("k.cu", "__global__ void k() {}")
    call = "devbin_add_kernels(kernels SOURCES k.cu TARGETS compute_80)"
    project.make(call, f"-DCMAKE_CUDA_HOST_COMPILER={script}")
    assert "k.args" in Path(f"{script}.log").read_text()


def test_compiler_options_in_the_environment_never_leave_an_old_image(project):
    project.write("k.c", kernel("VALUE"))
    options = {value: {"CCC_OVERRIDE_OPTIONS": f"# +-DVALUE={value}"} for value in (11, 22)}

    def stores(value):
        (image,) = project.binary.glob("kernels.devbin/*/compute_80/.built/*.ptx")
        return f" {value};" in image.read_text()

    project.define("devbin_add_kernels(kernels SOURCES k.c TARGETS compute_80 PREBUILT_DIR pre)")
    project.configure(env=options[11])
    project.build(env=options[22])
    assert stores(22)
    project.build()
    assert stores(11)
    project.build("kernels-update-prebuilt")
    assert "prebuilt (fresh)" in project.configure()
    assert "the environment had CCC_OVERRIDE_OPTIONS" in project.configure(env=options[22])


def test_find_targets_keeps_those_that_have_a_compiler(project):
    calls = """devbin_find_targets(found gfx110X-all "sm_80 gfx90a" host)
        message(STATUS "found: ${found}.")"""
    project.define(calls)
    assert "found: gfx110X-all;sm_80;gfx90a;host." in project.configure()
    log = project.configure("-DDEVBIN_TOOLS=clang=none")
    assert "found: sm_80;host." in log
    assert "leaving out gfx90a" in log
    project.define("devbin_find_targets(found gfx90a)")
    assert "no compiler was found" in project.configure(status=1)


def test_the_rules_of_a_cubin_and_its_ptx_run_nvcc_once(project):
    script, log = logging_script(project, "launcher")
    project.write("k.cu", "__global__ void k() {}")
    call = "devbin_add_kernels(kernels SOURCES k.cu TARGETS sm_80 compute_80)"
    project.make(call, f"-DDEVBIN_COMPILER_LAUNCHER={script}")
    assert project.targets() == ["compute_80", "sm_80"]
    assert len(log.read_text().splitlines()) == 1

"""What is built again and when, what a failure leaves, and that the bytes never vary."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import DEVBIN, devbin, run

EACH_KIND = "gfx90a compute_80 host"


@pytest.fixture(autouse=True)
def _toolkit(monkeypatch, cuda, llvm):
    monkeypatch.setenv("CUDA_PATH", str(cuda))


def rebuilt(project, *flags, targets=EACH_KIND):
    lines = project.build(*flags, targets=targets).stdout.splitlines()
    return [line.split("--")[1].split(".")[0] for line in lines]


def test_a_header_two_includes_deep_rebuilds_only_its_users(project):
    project.kernel(before='#if DEVBIN_VENDOR_AMDGPU\n#include "outer.h"\n#endif\n#include "all.h"')
    project.write("in clude/outer.h", '#include "deep/$#inner.h"')
    inner = project.write("in clude/deep/$#inner.h", "// 1")
    project.write("all.h", "")
    flags = ["k.c", "-I", "in clude"]
    assert rebuilt(project, *flags) == EACH_KIND.split()
    assert project.build(*flags, "-v", targets=EACH_KIND).stderr == ""

    before = inner.stat()
    inner.write_text("// 2")
    os.utime(inner, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rebuilt(project, *flags) == ["gfx90a"]
    assert rebuilt(project, *flags) == []
    project.write("all.h", "\n")
    assert rebuilt(project, *flags) == EACH_KIND.split()


@pytest.mark.parametrize("flags", [[], ["--relocatable"]])
@pytest.mark.parametrize("source", ["k.c", "k.cc", "k.cu", "k.hip"])
def test_each_language_records_its_headers_for_each_vendor(project, source, flags):
    project.kernel(source, "*y = A + B;", before='#include "a.h"\n#include <b.h>')
    project.write("a.h", "#define A 1")
    project.write("sys/b.h", "#define B 1")
    flags = [source, *flags, "--compile-option=-isystem", "--compile-option=sys"]
    rebuilt(project, *flags)
    for image in project.manifest()["images"]:
        assert [header["path"] for header in image["headers"]] == ["../a.h", "../sys/b.h"]
    before = [project.image(target).read_bytes() for target in EACH_KIND.split()]
    project.write("a.h", "#define A 2")
    assert devbin("verify", project.out, status=1).stdout.split()[::2] == ["stale"] * 3
    assert rebuilt(project, *flags) == EACH_KIND.split()
    assert not {project.image(target).read_bytes() for target in EACH_KIND.split()} & {*before}


def test_a_compiler_that_lists_no_headers_fails_the_build(project):
    project.kernel()
    project.build("k.c", targets="host")
    script = '#!/bin/bash\nfor word; do [[ $word = *.d ]] && word=/dev/null; words+=("$word"); done'
    project.write("launcher", f'{script}\nexec "${{words[@]}}"', executable=True)
    project.kernel(body="*y = 2;")
    failure = project.build("k.c", "--compiler-launcher=./launcher", targets="host", status=1)
    assert "did not list the headers of 'k.c'" in failure.stderr


def test_the_projects_system_directories_are_watched_and_the_compilers_are_not(project):
    project.kernel(before="#include <own.h>\n#include <string.h>")
    project.write("sys/own.h", "")
    project.write("k.cu", "#include <own.h>\n#include <cuda/std/cstdint>\n#include <vector>")
    flags = ["k.c", "--compile-option=-isystem", "--compile-option=sys"]
    flags += ["--for", "compute_80", "--source", "k.cu"]
    rebuilt(project, *flags)
    for image in project.manifest()["images"]:
        assert [header["path"] for header in image["headers"]] == ["../sys/own.h"]
    project.write("sys/own.h", "\n")
    assert rebuilt(project, *flags) == EACH_KIND.split()


@pytest.mark.parametrize(
    ("option", "target"),
    [
        ("--compile-option=@named", "gfx90a"),
        ("--compile-option=@named", "host"),
        ("--link-option=named", "gfx90a"),
        ("--link-option=-l:named", "gfx90a"),
        ("--link-option=-Wl,@named", "host"),
    ],
)
def test_a_file_that_an_option_names_is_watched(project, option, target):
    project.kernel()
    project.write("named", "\n")
    flags = ["k.c", option, "--link-option=-L."]
    rebuilt(project, *flags, targets=target)
    assert rebuilt(project, *flags, targets=target) == []
    project.write("named", "\n\n")
    assert "named" in devbin("verify", project.out, status=1).stderr
    assert rebuilt(project, *flags, targets=target) == [target]


def test_changed_flags_a_changed_compiler_and_a_damaged_image_rebuild(project, llvm):
    project.kernel()
    clang = project.write("clang", f"#!/bin/sh\nexec '{llvm}/clang' \"$@\"\n", executable=True)
    flags = ["k.c", "--tool", f"clang={clang}"]
    rebuilt(project, *flags)
    flags += ["--for", "host", "-DX"]
    assert rebuilt(project, *flags) == ["host"]
    clang.write_text(clang.read_text() + "# A new release.\n")
    assert rebuilt(project, *flags) == ["gfx90a", "compute_80"]
    project.image("gfx90a").write_bytes(b"cut")
    project.image("host").unlink()
    assert rebuilt(project, *flags) == ["gfx90a", "host"]


def test_a_source_edited_while_it_compiles_is_built_again(project):
    project.kernel()
    editor = project.write("edit", '#!/bin/sh\n"$@" && echo >> k.c', executable=True)
    rebuilt(project, "k.c", "--compiler-launcher", f"'{editor}'", targets="gfx90a")
    assert rebuilt(project, "k.c", targets="gfx90a") == ["gfx90a"]


def test_the_directory_holds_only_the_images_asked_for_and_other_peoples_files(project):
    project.kernel()
    project.build("k.c", "--variant", "old", targets="host")
    project.write("out/notes.txt", "mine")
    assert "removing" in project.build("k.c", targets="gfx90a").stderr
    names = sorted(path.name for path in project.out.iterdir())
    assert names == ["amdgcn-amd-amdhsa--gfx90a.so", "manifest.json", "notes.txt"]


def test_a_failure_shows_the_message_once_and_a_command_that_repeats_it(project):
    project.kernel()
    project.build("k.c", targets=EACH_KIND)
    before = project.files()
    project.kernel(body="*y = 2;", before="#if !DEVBIN_VENDOR_HOST\nint x = no_such_name;\n#endif")
    failure = project.build(
        "k.c", "-DTEXT='a b'", targets="host gfx90a gfx11-generic", status=1
    ).stderr
    assert failure.count("undeclared identifier") == 1
    assert failure.startswith("devbin: error: gfx")
    again = run("sh", "-c", failure.splitlines()[-1], cwd=project.root, status=1)
    assert "undeclared identifier 'no_such_name'" in again.stderr
    assert project.files() == before
    devbin("verify", project.out, status=1)


def test_a_warning_is_shown_once(project):
    project.kernel(before="#warning take care")
    result = project.build("k.c", targets="gfx90a gfx11-generic compute_80")
    assert result.stderr.count("warning: take care") == 1


def test_a_killed_build_leaves_no_image_and_the_next_one_finishes(project):
    project.kernel()
    stall = '#!/bin/sh\nfor last; do :; done; echo half > "$last"; touch started; sleep 60'
    launcher = f"'{project.write('stall', stall, executable=True)}'"
    flags = ["--targets", "gfx90a", "-o", "out", "--work-dir", project.work_directory]
    command = [DEVBIN, "build", "k.c", *flags, "--compiler-launcher", launcher]
    with subprocess.Popen(command, cwd=project.root, start_new_session=True) as build:
        while not (project.root / "started").exists() and build.poll() is None:
            time.sleep(0.01)
        os.killpg(build.pid, signal.SIGKILL)
    assert project.files() == {}
    assert rebuilt(project, "k.c", targets="gfx90a") == ["gfx90a"]


def test_two_builds_into_one_directory_leave_one_whole_result(project):
    project.kernel(body="*y = N;")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: project.build("k.c", f"-DN={n}", targets=EACH_KIND), range(3)))
    devbin("verify", project.out)
    assert len(project.files()) == 4


def test_output_is_the_same_from_any_directory_at_any_time_with_any_parallelism(
    new_project, tmp_path
):
    stamp = "__FILE__ __DATE__ __TIME__"
    projects = [new_project("first"), new_project("second place/deeper")]
    projects[1].work_directory = tmp_path / "other work"
    for project, jobs, spell in zip(
        projects, [1, 4], [str, projects[1].root.joinpath], strict=True
    ):
        project.write("include/h.h", "static DEVBIN_FN int h(int i) { return __FILE__[i]; }")
        project.kernel("k.c", f"*y = ({stamp})[*y] + h(y[1]);", '#include "h.h"')
        project.write(
            "sub/k.cu",
            f"""namespace {{ __device__ int unnamed; }}
            static __global__ void hidden(int* y) {{ *y = ({stamp})[unnamed++]; }}""",
        )
        project.write(
            "sub/k.hip", "__attribute__((global)) void hip(int* y) { *y = __FILE__[*y]; }"
        )
        project.build(
            *(spell("k.c"), "-I", spell("include"), "-j", jobs),
            *("--for", "sm_90", "--source", spell("sub/k.cu")),
            *("--for", "gfx90a", "--source", spell("sub/k.hip"), "--compile-option=-nogpuinc"),
            targets="gfx90a sm_90 compute_80 host",
        )
    assert projects[0].files() == projects[1].files()
    assert not any(tmp_path.name.encode() in content for content in projects[0].files().values())


def test_debug_information_is_the_same_from_any_directory(new_project):
    projects = [new_project("first"), new_project("second place/deeper")]
    projects[1].work_directory = projects[1].root / "work"
    for project, spell in zip(projects, [str, projects[1].root.joinpath], strict=True):
        project.write("h.h", "static DEVBIN_FN int h(int i) { return 3 * i; }")
        project.kernel("k.c", "*y = h(y[1]);", '#include "h.h"')
        project.build(spell("k.c"), "--compile-option=-g", targets=EACH_KIND)
    first, second = (project.files() for project in projects)
    assert [name for name in first if first[name] != second[name]] == []


@pytest.mark.parametrize(
    ("prelude", "runs", "values"),
    [
        ("#define V 11", 2, [11, 11]),
        ("#if DEVBIN_TARGET_SM_80\n#define V 11\n#else\n#define V 22\n#endif", 3, [11, 22]),
    ],
)
def test_a_cubin_and_its_ptx_share_nvcc_unless_a_source_tells_them_apart(
    project, prelude, runs, values
):
    project.write("v.h", prelude)
    project.write("a.cu", '#include "v.h"\nextern "C" __global__ void a(int* y) { *y = V; }')
    project.write("b.cu", 'extern "C" __global__ void b(int* y) { *y = 1; }')
    log = project.build("a.cu", "b.cu", "-v", "--emit=isa", targets="sm_80 compute_80").stderr
    assert log.count(" -ptx ") == runs
    for target, value in zip(["sm_80", "compute_80"], values, strict=True):
        assert f" {value};" in project.image(target).read_text()


def test_an_image_that_shared_a_step_still_watches_its_headers(project):
    project.write("a.cu", '#include "v.h"\nextern "C" __global__ void a(int* y) { *y = V; }')
    for value in (11, 22):
        project.write("v.h", f"#define V {value}")
        assert rebuilt(project, "a.cu", targets="sm_80 compute_80") == ["sm_80", "compute_80"]
        assert f" {value};" in project.image("compute_80").read_text()
        for image in project.manifest()["images"]:
            assert [header["path"] for header in image["headers"]] == ["../v.h"]


def test_a_system_header_can_tell_a_cubin_from_its_ptx(project, tmp_path):
    (tmp_path / "system").mkdir()
    (tmp_path / "system/v.h").write_text(
        "#if DEVBIN_TARGET_SM_80\n#define V 11\n#else\n#define V 22\n#endif"
    )
    compiler = tmp_path / "g++"
    compiler.write_text(f'#!/bin/sh\nexec g++ -isystem {tmp_path}/system "$@"')
    compiler.chmod(0o755)
    project.write("a.cu", '#include <v.h>\nextern "C" __global__ void a(int* y) { *y = V; }')
    project.build(
        "a.cu", "--emit=isa", "--tool", f"nvcc-host={compiler}", targets="sm_80 compute_80"
    )
    assert " 11;" in project.image("sm_80").read_text()
    assert " 22;" in project.image("compute_80").read_text()

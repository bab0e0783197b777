"""Old code never passes for fresh: edits during a build, links, the environment and producers."""

import json
import shutil

import pytest

from harness import devbin

PTX = ".version 8.0\\n.target sm_80\\n.address_size 64\\n.visible .entry {}(){{ret;}}\\n"


@pytest.fixture(autouse=True)
def _toolkit(monkeypatch, cuda, llvm):
    monkeypatch.setenv("CUDA_PATH", str(cuda))


def point(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def stored_value(project, launch):
    return launch(project.image("host"), "k", "i32[1]")[0][0]


def assert_stale(project, cause):
    """`verify` and `pack` give the same verdict."""
    assert cause in devbin("verify", project.out, status=1).stderr
    assert cause in devbin("pack", project.out, "-o", project.root / "p.dbpack", status=1).stderr


@pytest.mark.parametrize(
    "change",
    [
        "echo '#define V 22' > lib-1/v.h",
        "ln -sfn lib-2 lib",
        "mv lib-1 old && mv lib-2 lib-1",
        "echo '#define V 22' > v.h",
    ],
)
def test_a_change_during_the_build_reaches_every_image(project, change):
    project.kernel(body="*y = V;", before='#include "v.h"')
    project.write("lib-1/v.h", "#define V 11\n")
    project.write("lib-2/v.h", "#define V 22\n")
    point(project.root / "lib", "lib-1")
    script = f'#!/bin/sh\n"$@" || exit\ncase "$*" in *sm_80*) mkdir done && {change};; esac\nexit 0'
    launcher = f"'{project.write('launcher', script, executable=True)}'"
    flags = ["k.c", "-Ilib", "-j1", "--compiler-launcher", launcher]
    project.build(*flags, targets="compute_75 compute_80")
    devbin("verify", project.out)
    for target in ("compute_75", "compute_80"):
        assert " 22;" in project.image(target).read_text()


def test_a_file_that_keeps_changing_is_never_recorded_as_built(project):
    source = project.kernel().read_text()
    editor = project.write("edit", '#!/bin/sh\n"$@" && echo >> k.c', executable=True)
    result = project.build("k.c", "--compiler-launcher", f"'{editor}'", targets="host")
    assert "'k.c' keeps changing" in result.stderr
    project.write("k.c", source)
    assert_stale(project, "k.c changed during the build")


@pytest.mark.parametrize(
    ("include", "flags"),
    [
        ('"v.h"', ["-Ilib"]),
        ('"lib/v.h"', []),
        ('"lib/../shared/v.h"', []),
        ("<v.h>", ["--compile-option=-isystem", "--compile-option={root}/././././././lib"]),
    ],
)
def test_a_link_that_is_pointed_elsewhere_makes_the_image_stale(project, launch, include, flags):
    project.kernel(body="*y = V;", before=f"#include {include}")
    for name, value in (("1/a", 11), ("1/shared", 11), ("2/a", 22), ("2/shared", 22)):
        project.write(f"{name}/v.h", f"#define V {value}\n")
    point(project.root / "lib", "1/a")
    flags = [flag.format(root=project.root) for flag in flags]
    project.build("k.c", *flags, targets="host")
    point(project.root / "lib", "2/a")
    assert_stale(project, "v.h changed")
    project.build("k.c", *flags, targets="host")
    assert stored_value(project, launch) == 22


def test_a_checkout_with_a_link_out_of_it_stays_fresh_when_it_moves(project, tmp_path):
    project.kernel(before='#include "v.h"')
    (tmp_path / "library").mkdir()
    (tmp_path / "library/v.h").touch()
    point(project.root / "lib", tmp_path / "library")
    point(tmp_path / "home", project.root)
    project.build(tmp_path / "home/k.c", "-I", tmp_path / "home/lib", targets="host")
    (image,) = project.manifest()["images"]
    assert [file["path"] for file in image["sources"] + image["headers"]] == [
        "../k.c",
        "../lib/v.h",
    ]
    (tmp_path / "far/away").mkdir(parents=True)
    assert (
        "fresh"
        in devbin("verify", f"{shutil.move(project.root, tmp_path / 'far/away')}/out").stdout
    )


@pytest.mark.parametrize(
    ("before", "flags", "new"),
    [
        ('#if __has_include("t.h")\n#include "t.h"\n#endif', [], "t.h"),
        ("#if __has_include(<t.h>)\n#include <t.h>\n#endif", ["-Iinclude"], "include/t.h"),
        (
            "#include <t.h>",
            ["--compile-option=-Iinclude", "--compile-option=-Ilast"],
            "include/t.h",
        ),
        ("#include <errno.h>", ["-Iinclude"], "include/errno.h"),
    ],
)
def test_a_new_header_that_the_compiler_would_find_counts(project, launch, before, flags, new):
    project.kernel(body="*y = V;", before=f"{before}\n#ifndef V\n#define V 11\n#endif")
    project.write("last/t.h", "")
    project.build("k.c", *flags, targets="host")
    project.write("include/unrelated.h", "")
    devbin("verify", project.out)
    project.write(new, "#define V 22\n")
    assert_stale(project, f"{new} is new")
    project.build("k.c", *flags, targets="host")
    assert stored_value(project, launch) == 22
    (project.root / new).unlink()
    assert_stale(project, f"{new} is missing")


def test_what_the_assembler_and_nested_argument_files_read_counts(project):
    project.kernel(before='__asm__(".pushsection .rodata\\n.incbin \\"table\\"\\n.popsection");')
    for name, text in (("table", "1"), ("a", "@b"), ("b", "@c"), ("c", "-DX")):
        project.write(name, text)
    project.build("k.c", "--compile-option=@a", targets="host")
    project.write("table", "2")
    project.write("c", "-DY")
    assert_stale(project, "c changed")
    assert_stale(project, "table changed")


def test_options_from_the_environment_are_recorded_and_named(project):
    project.write("k.cu", 'extern "C" __global__ void k(int* p) { *p = V; }')
    result = project.build("k.cu", targets="compute_80", env={"NVCC_APPEND_FLAGS": "-DV=22"})
    assert "NVCC_APPEND_FLAGS=-DV=22" in result.stderr
    assert project.manifest()["images"][0]["environment"] == {"NVCC_APPEND_FLAGS": "-DV=22"}
    assert "NVCC_APPEND_FLAGS=-DV=22" in devbin("verify", project.out).stderr
    failure = project.build(
        "k.cu", targets="compute_80", env={"NVCC_PREPEND_FLAGS": "-x"}, status=1
    )
    assert "NVCC_PREPEND_FLAGS=-x" in failure.stderr

    project.kernel(body="*y = V;")
    for value in (11, 22):
        project.build("k.c", targets="compute_80", env={"CCC_OVERRIDE_OPTIONS": f"# +-DV={value}"})
        assert f" {value};" in project.image("compute_80").read_text()
    assert "CCC_OVERRIDE_OPTIONS" in project.manifest()["images"][0]["environment"]


@pytest.mark.parametrize("variable", ["CPATH", "C_INCLUDE_PATH"])
def test_include_paths_from_the_environment_do_not_hide_the_device_headers(project, variable):
    project.kernel(body="*y = V;", before="#include <v.h>")
    for value in (11, 22):
        project.write(f"{value}/v.h", f"#define V {value}\n")
        project.write(f"{value}/stdint.h", "#error the host's C library\n")
        project.build("k.c", targets="compute_80 gfx90a", env={variable: project.root / str(value)})
        assert f" {value};" in project.image("compute_80").read_text()
    project.write("22/v.h", "#define V 33\n")
    assert_stale(project, "v.h changed")


def test_files_that_nvcc_finds_through_the_environment_are_inputs(project, tmp_path):
    project.write("k.cu", "#include <v.h>")
    (tmp_path / "v.h").touch()
    project.write("options", "-DA")
    flags = {"NVCC_APPEND_FLAGS": f"-I{tmp_path} --options-file options"}
    project.build("k.cu", targets="compute_80", env=flags)
    (tmp_path / "v.h").write_text("\n")
    project.write("options", "-DB")
    assert_stale(project, "v.h changed")
    assert_stale(project, "options changed")


@pytest.mark.parametrize(
    "command", ["./make", "sh make", "sh run --script=make", "sh -c 'sh make \"$0\"'"]
)
def test_a_producers_script_is_an_input(project, command):
    project.write("run", 'sh "${1#*=}" "$2"')
    script = f'#!/bin/sh\nprintf "{PTX}" > "$1"'
    project.write("make", script.format("a"), executable=True)
    project.build("--producer", command + " {output}", targets="compute_80")
    assert "fresh" in devbin("verify", project.out).stdout
    project.write("make", script.format("b"))
    assert_stale(project, "make changed")
    project.build("--producer", command + " {output}", targets="compute_80")
    assert project.kernels("compute_80") == ["b"]


def test_a_file_that_the_build_writes_is_not_an_input(project):
    project.kernel()
    project.write("make", f'date +%N >> "$2"; printf "{PTX.format("a")}" > "$1"')
    flags = [
        "--for",
        "gfx90a",
        "--source",
        "k.c",
        "--compile-option=-MJ",
        "--compile-option=f.json",
    ]
    flags += ["--for", "compute_80", "--producer", "sh make {output} log"]
    for _ in range(2):
        project.build(*flags, targets="gfx90a compute_80")
    assert project.build(*flags, targets="gfx90a compute_80").stdout == ""
    for name in ("f.json", "log"):
        (project.root / name).unlink()
    assert devbin("verify", project.out).stdout.split()[::2] == ["fresh", "fresh"]


@pytest.mark.parametrize(
    ("sources", "flags", "warning"),
    [
        (["a.hip", "b.hip"], [], "joining several sources"),
        (["a.hip"], [], "static device variable"),
        (["a.c"], ["--wave-size=64"], "wave64"),
        (["a.c", "b.c"], [], None),
    ],
)
def test_verify_warns_of_images_that_the_first_release_may_have_miscompiled(
    project, sources, flags, warning
):
    for name in sources:
        project.write(name, f"int {name[0]};")
    project.build(*sources, *flags, "--hip-option=-nogpuinc", targets="gfx1100")
    assert "warning" not in devbin("verify", project.out).stderr
    manifest = project.manifest()
    del manifest["images"][0]["generator"]
    project.write("out/manifest.json", json.dumps(manifest))
    result = devbin("verify", project.out)
    assert "fresh" in result.stdout
    assert warning in result.stderr if warning else "warning" not in result.stderr

"""Where images come from in each mode, and how a prebuilt directory is kept fresh."""

import json
import shutil

import pytest

from cmake_functions.project import (
    APP,
    GENERATORS,
    GFX11,
    GFX90A,
    NO_GPU_COMPILER,
    SELECT,
    Project,
    compiled,
    did_nothing,
    kernel,
)
from harness import SOURCE_DIR, devbin, package, run
from specified_pack import Pack

CALL = """devbin_add_kernels(kernels SOURCES k.c TARGETS gfx90a gfx1100 host PREBUILT_DIR prebuilt
  INCLUDE_DIRECTORIES include DEFINITIONS A=1 FOR gfx90a SOURCES extra.c)
"""
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4096\n"


def snapshot(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.*")}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, prefix):
    """Sources with a directory that the tool built, as another machine checked them in."""
    project = Project(tmp_path_factory.mktemp("origin"), prefix)
    project.write("k.c", kernel("A + B", "b.h"))
    project.write("include/b.h", "#define B 1\n")
    project.write("extra.c", "int extra(void) { return 1; }\n")
    flags = "-I include -DA=1 --targets gfx90a,gfx1100 -o prebuilt --for gfx90a --source extra.c"
    devbin("build", "k.c", *flags.split(), cwd=project.source)
    project.define(CALL + APP)
    return project.source


@pytest.fixture
def clone(project, checkout):
    shutil.copytree(checkout, project.source, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("mode", ["prebuilt", "auto"])
def test_a_moved_crlf_checkout_builds_with_no_gpu_compiler(clone, mode):
    for name in ("k.c", "include/b.h", "prebuilt/manifest.json"):
        clone.write(name, (clone.source / name).read_text().replace("\n", "\r\n"))
    log = clone.configure(f"-DDEVBIN_MODE={mode}", "-DCMAKE_BUILD_TYPE=Debug", NO_GPU_COMPILER)
    assert "gfx90a, gfx11-generic: prebuilt (fresh)" in log
    assert compiled(clone.build()) == ["kernels host"]
    assert clone.answers("kernels") == [2]
    devbin("extract", clone.pack, "-o", clone.binary / "out")
    (taken,) = (clone.binary / "out").rglob(GFX90A)
    assert taken.read_bytes() == (clone.source / "prebuilt" / GFX90A).read_bytes()


@pytest.mark.parametrize("generator", GENERATORS)
def test_in_prebuilt_mode_an_edit_fails_the_build_until_the_directory_is_updated(clone, generator):
    clone.configure("-DDEVBIN_MODE=prebuilt", f"-G{generator}")
    clone.build()
    clone.write("include/b.h", "#define B 2\n")
    log = clone.build(status=None)
    assert "include/b.h changed" in log
    assert "kernels-update-prebuilt" in log
    clone.build("kernels-update-prebuilt")
    clone.build()
    assert did_nothing(clone.build())
    assert clone.answers("kernels") == [3]
    devbin("verify", clone.source / "prebuilt")


def test_in_auto_mode_an_edit_switches_only_that_image_to_source(clone):
    before = snapshot(clone.source / "prebuilt")
    clone.configure()
    clone.build()
    clone.write("extra.c", "int extra(void) { return 2; }\n")
    log = clone.build()
    assert "gfx90a: from source (the prebuilt image is stale: extra.c changed)" in log
    assert "gfx11-generic: prebuilt (fresh)" in log
    assert compiled(log) == ["kernels gfx90a"]
    assert snapshot(clone.source / "prebuilt") == before
    assert "extra.c changed" in clone.configure(NO_GPU_COMPILER, status=1)


def test_the_configure_step_names_what_changed(clone):
    clone.write("other/b.h", "#define B 2\n")
    for old, new, message in [
        ("A=1", "A=2", "flag -DA=1 was removed, flag -DA=2 was added"),
        ("A=1", "A=1 COMPILE_OPTIONS -ffast-math", "-ffast-math was added"),
        ("FOR gfx90a SOURCES extra.c", "", "gfx90a: the prebuilt image is stale: source extra.c"),
        ("DIRECTORIES include", "DIRECTORIES other include", "other/b.h changed"),
        ("gfx1100", "gfx1200", "gfx12-generic.so is missing"),
    ]:
        clone.define(CALL.replace(old, new))
        assert message in clone.configure("-DDEVBIN_MODE=prebuilt", status=1)


@pytest.mark.parametrize("mode", ["auto", "source"])
def test_configuring_again_notices_a_header_that_hides_another(clone, mode):
    clone.configure(f"-DDEVBIN_MODE={mode}")
    clone.build()
    clone.write("b.h", "#define B 2\n")
    clone.configure()
    assert len(compiled(clone.build())) == 3
    assert clone.answers("kernels") == [3]
    clone.configure()
    assert did_nothing(clone.build())
    assert "b.h is new and may hide" in clone.configure("-DDEVBIN_MODE=prebuilt", status=1)


def test_a_flag_behind_a_generator_expression_is_checked_by_the_build(clone):
    clone.define(CALL.replace("A=1", "A=$<IF:$<CONFIG:Debug>,2,1>"))
    clone.configure("-DDEVBIN_MODE=prebuilt", "-DCMAKE_BUILD_TYPE=Release")
    clone.build()
    clone.configure("-DCMAKE_BUILD_TYPE=Debug")
    assert "flag -DA=2 was added" in clone.build(status=None)


def test_a_damaged_image_stops_prebuilt_mode_and_is_built_in_the_others(clone):
    clone.write(f"prebuilt/{GFX11}", LFS_POINTER)
    assert "git lfs pull" in clone.configure("-DDEVBIN_MODE=prebuilt", status=1)
    clone.configure("-DDEVBIN_MODE=auto")
    assert compiled(clone.build()) == ["kernels gfx11-generic", "kernels host"]
    shutil.rmtree(clone.source / "prebuilt")
    clone.configure("-DDEVBIN_MODE=source")
    clone.build()
    assert clone.targets() == ["gfx11-generic", "gfx90a", "host"]


def test_an_update_is_all_or_nothing_and_removes_only_its_own_files(clone):
    directory = clone.source / "prebuilt"
    clone.write("prebuilt/README.md", "Ours.\n")
    before = snapshot(directory)
    clone.configure()
    clone.build("kernels-update-prebuilt")
    assert snapshot(directory) == before  # CMake and the tool agree to the byte.

    clone.write("include/b.h", "#define B 2\n")
    clone.write("extra.c", "#error not yet\n")
    assert "not yet" in clone.build("kernels-update-prebuilt", status=None)
    assert snapshot(directory) == before

    clone.define(CALL.replace("TARGETS gfx90a", "TARGETS"))
    clone.build("kernels-update-prebuilt")
    assert sorted(path.name for path in directory.iterdir()) == [
        "README.md",
        GFX11,
        "manifest.json",
    ]


def test_generated_and_installed_headers_are_recorded_by_name(project, tmp_path):
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "installed.h").write_text("#define INSTALLED 1\n")
    project.write("k.c", kernel("MADE + INSTALLED", "made.h", "installed.h"))
    project.define(
        """file(CONFIGURE OUTPUT made.h CONTENT "#define MADE ${MADE}\\n")
        devbin_add_kernels(kernels SOURCES k.c TARGETS gfx90a PREBUILT_DIR prebuilt)
        target_include_directories(kernels PRIVATE ${CMAKE_BINARY_DIR} ${PACKAGE})"""
    )
    project.configure("-DMADE=1", f"-DPACKAGE={tmp_path / 'here'}")
    project.build("kernels-update-prebuilt")
    (image,) = json.loads((project.source / "prebuilt/manifest.json").read_text())["images"]
    assert [header["path"] for header in image["headers"]] == ["<installed.h>", "<made.h>"]
    assert "made.h" in devbin("verify", project.source / "prebuilt").stderr

    shutil.rmtree(project.binary)
    shutil.rmtree(tmp_path / "here")
    project.binary = project.source / "build"
    project.configure("-DMADE=1", f"-DPACKAGE={tmp_path / 'there'}", "-DDEVBIN_MODE=prebuilt")
    project.build()
    project.configure("-DMADE=2")
    assert "made.h changed" in project.build(status=None)


def test_variants_exclusions_and_attributes_reach_a_project_with_no_sources(project):
    project.write("k.c", kernel("TILE"))
    project.define(
        """devbin_add_kernels(kernels SOURCES k.c TARGETS gfx1100 PREBUILT_DIR prebuilt
          EXCLUDES gfx1101 VARIANT a DEFINITIONS TILE=1 ATTRIBUTES tile=1
          VARIANT b DEFINITIONS TILE=2)"""
    )
    project.configure()
    project.build("kernels-update-prebuilt")
    assert "gfx11-generic@a, gfx11-generic@b: prebuilt (fresh)" in project.configure()
    (project.source / "k.c").unlink()
    log = project.make(
        f"devbin_add_kernels(kernels PREBUILT_DIR prebuilt)\n{SELECT}", NO_GPU_COMPILER
    )
    assert "freshness is unknown" in log
    assert project.select("kernels@a", "gfx1100", "tile") == "1"
    assert project.select("kernels@b", "gfx1100") == "gfx11-generic"
    project.select("kernels@b", "gfx1101", status=1)


def test_what_an_older_toolchain_replaced_or_skipped_is_accepted(project):
    devbin("build", "k.c", "--targets", "exact:gfx942", "-o", "prebuilt", cwd=project.source)
    manifest = json.loads((project.source / "prebuilt/manifest.json").read_text())
    manifest["substitutions"] = [
        {"target": "gfx9-4-generic", "replaced_by": ["gfx942"], "reason": "clang 19 lacks it"},
        {"target": "gfx12-generic", "reason": "too new"},
    ]
    project.write("prebuilt/manifest.json", json.dumps(manifest))
    call = "devbin_add_kernels(kernels SOURCES k.c TARGETS {} PREBUILT_DIR prebuilt MODE prebuilt)"
    log = project.make(call.format("gfx942 gfx120X-all"))
    assert "gfx942 in place of gfx9-4-generic" in log
    assert "too new" in log
    assert project.targets() == ["gfx942"]
    for named in ("gfx9-4-generic", "gfx12-generic", "gfx950"):
        project.define(call.format(named))
        assert "is missing" in project.configure(status=1)


def test_a_directory_of_format_version_1_is_still_fresh(project):
    shutil.copytree(SOURCE_DIR / "test/prebuilt/version1", project.source, dirs_exist_ok=True)
    log = project.make(
        """devbin_add_kernels(kernels SOURCES k.c TARGETS gfx1100 sm_80 PREBUILT_DIR images
          MODE prebuilt INCLUDE_DIRECTORIES include COMPILE_OPTIONS -O1 PTXAS_OPTIONS -O2
          FOR gfx1100 WAVE_SIZE 64 CODE_OBJECT_VERSION 6 LINK_OPTIONS --gc-sections
          VARIANT large DEFINITIONS TILE=128)"""
    )
    assert "gfx11-generic@large, sm_80@large: prebuilt (fresh)" in log


def test_a_named_image_stands_in_for_its_target(clone):
    (clone.source / "prebuilt" / GFX90A).rename(clone.source / "tuned.hsaco")
    clone.write("extra.c", "#error never compiled\n")
    clone.define(CALL.replace("SOURCES k.c", "SOURCES k.c IMAGES tuned.hsaco"))
    clone.configure("-DDEVBIN_MODE=source")
    assert compiled(clone.build()) == ["kernels gfx11-generic", "kernels host"]
    assert clone.targets() == ["gfx11-generic", "gfx90a", "host"]
    clone.build("kernels-update-prebuilt")
    assert not (clone.source / "prebuilt" / GFX90A).exists()


def test_images_from_elsewhere_are_taken_by_content(project, tmp_path):
    cuda = package("cuda")
    targets = ["--targets", "gfx90a sm_80 sm_90", "--cuda-root", cuda]
    devbin("build", project.source / "k.c", *targets, "-o", tmp_path / "made")
    project.write("vendor/blob", (tmp_path / "made" / GFX90A).read_bytes())
    project.write("vendor/LICENSE", "Theirs.\n")
    cubins = [
        f"--image3=kind=elf,sm={sm},file=made/nvptx64-nvidia-cuda--sm_{sm}.cubin" for sm in (80, 90)
    ]
    run(cuda / "bin/fatbinary", "--create=both.fatbin", *cubins, cwd=tmp_path)
    log = project.make(
        f"devbin_add_kernels(kernels PREBUILT_DIR vendor IMAGES {tmp_path}/both.fatbin)",
        NO_GPU_COMPILER,
    )
    assert "freshness is unknown" in log
    assert project.targets() == ["gfx90a", "sm_80", "sm_90"]

    project.write("vendor/k.sm_75.cubin", LFS_POINTER)
    log = project.build(status=None)
    assert "k.sm_75.cubin" in log
    assert "git lfs pull" in log


def replace_text(path, old, new):
    """Changes a string of the pack's first entry, and fixes the entry's checksum."""
    pack = Pack(path)
    assert len(old) == len(new)
    pack.data = pack.data.replace(old.encode() + b"\0", new.encode() + b"\0", 1)
    pack.seal(0)
    path.write_bytes(pack.data)


def test_names_inside_a_pack_never_reach_the_build_rules(clone):
    clone.define("devbin_add_kernels(kernels IMAGES v.dbpack)")
    variants = ["x/../../../../web", "$(HOME)", "$<UPPER_CASE:x>", "a;b", "a[b"]
    cases = [("v" * len(name), name, "cannot name a variant") for name in variants]
    for old, new, message in [*cases, ("gfx90a", "../;$(", "the unknown target")]:
        variant = "v" * len(new)
        devbin("pack", f"m@{variant}=prebuilt/{GFX90A}", "-o", "v.dbpack", cwd=clone.source)
        replace_text(clone.source / "v.dbpack", old, new)
        log = clone.configure(status=1)
        assert f"'{new}'" in log
        assert message in log

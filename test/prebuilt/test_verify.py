"""`devbin verify`, and the manifest that it reads."""

import json
import shutil

import pytest

from harness import DEVBIN, SOURCE_DIR, devbin, run

GFX90A = "amdgcn-amd-amdhsa--gfx90a.so"
GFX11 = "amdgcn-amd-amdhsa--gfx11-generic.so"
KERNEL = """#include <devbin/kernel.h>
#include "outer.h"
DEVBIN_KERNEL void answer(int* out) { *out = VALUE; }
"""
BUILD = [
    "build",
    "k.c",
    "-Ifirst",
    "-Iinclude",
    "-DVALUE=1",
    "--targets",
    "gfx90a,gfx1100",
    "-o",
    "prebuilt",
]
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4096\n"


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    root = tmp_path_factory.mktemp("origin")
    (root / "first").mkdir()
    (root / "include").mkdir()
    (root / "k.c").write_text(KERNEL)
    (root / "include/outer.h").write_text('#ifdef __gfx90a__\n#include "inner.h"\n#endif\n')
    (root / "include/inner.h").write_text("#define INNER 1\n")
    devbin(*BUILD, cwd=root)
    return root


@pytest.fixture
def tree(origin, tmp_path):
    return shutil.copytree(origin, tmp_path / "möved tree")


def verify(tree, status=0):
    return devbin("verify", "prebuilt", cwd=tree, status=status, env={"PATH": "/nowhere"})


def test_the_manifest_holds_relative_paths_and_only_the_projects_own_files(tree):
    manifest = json.loads((tree / "prebuilt/manifest.json").read_text())
    assert manifest["version"] == 1
    assert [image["file"] for image in manifest["images"]] == [GFX11, GFX90A]
    image = manifest["images"][1]
    assert image["flags"] == ["-DVALUE=1"]
    assert "clang" in image["toolchain"]
    paths = [file["path"] for file in image["sources"] + image["headers"]]
    assert paths == ["../k.c", "../include/inner.h", "../include/outer.h"]


def test_a_moved_tree_saved_with_crlf_and_a_bom_is_fresh(tree):
    for name in ("k.c", "include/inner.h", "prebuilt/manifest.json"):
        path = tree / name
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert verify(tree).stdout.split() == ["fresh", GFX11, "fresh", GFX90A]


def test_an_edited_header_makes_only_its_users_stale(tree):
    (tree / "include/inner.h").write_text("#define INNER 2\n")
    result = verify(tree, status=1)
    assert result.stdout.split() == ["fresh", GFX11, "stale", GFX90A]
    assert f"{GFX90A}: include/inner.h changed" in result.stderr


def test_a_removed_source_makes_every_image_stale(tree):
    (tree / "k.c").unlink()
    assert verify(tree, status=1).stderr.count("k.c is missing") == 2


@pytest.mark.parametrize("header", ["first/outer.h", "outer.h"])
def test_a_new_header_that_hides_another_counts_until_the_next_build(tree, header):
    devbin(*BUILD, cwd=tree)
    (tree / header).write_text("#undef VALUE\n#define VALUE 2\n")
    assert verify(tree, status=1).stderr.count(f" {header} is new") == 2
    before = (tree / "prebuilt" / GFX11).read_bytes()
    devbin(*BUILD, cwd=tree)
    assert (tree / "prebuilt" / GFX11).read_bytes() != before
    verify(tree)


def test_a_file_of_a_headers_name_that_hides_nothing_is_recorded(tree):
    (tree / "first/inner.h").write_text("#error the one beside outer.h comes first\n")
    devbin(*BUILD, cwd=tree)
    verify(tree)
    assert devbin(*BUILD, cwd=tree).stdout == ""


def snapshot(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_a_manifest_that_cannot_be_written_leaves_the_images_as_they_were(tree):
    before = snapshot(tree / "prebuilt")
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 150; exec "$@"', "-", DEVBIN]
    changes = ["-DVALUE=2", "--attribute", "large=" + "x" * 100_000]
    assert "manifest.json" in run(*limited, *BUILD, *changes, cwd=tree, status=3).stderr
    assert snapshot(tree / "prebuilt") == before


@pytest.mark.parametrize("form", ["isa", "llvm"])
def test_other_forms_are_not_written_among_recorded_images(tree, form):
    assert "name another directory" in devbin(*BUILD, "--emit", form, cwd=tree, status=2).stderr


DAMAGE = {
    "git lfs pull": lambda image, other: LFS_POINTER,
    "empty": lambda image, other: b"",
    "truncated": lambda image, other: image[: len(image) // 2],
    "gfx11-generic": lambda image, other: other,
}


@pytest.mark.parametrize("has_manifest", [True, False])
@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_image_is_named_with_its_cause(tree, cause, has_manifest):
    directory = tree / "prebuilt"
    image = directory / GFX90A
    image.write_bytes(DAMAGE[cause](image.read_bytes(), (directory / GFX11).read_bytes()))
    if not has_manifest:
        (directory / "manifest.json").unlink()
    error = verify(tree, status=4).stderr.split("error:")[1]
    assert GFX90A in error
    assert cause in error


@pytest.mark.parametrize(
    ("cause", "name"),
    [
        ("truncated", "amd.out"),
        ("git lfs pull", "libk.so.1"),
        ("empty", "amd.dbpack"),
        ("gfx11-generic", "k.gfx90a.bin"),
    ],
)
def test_a_damaged_image_is_not_skipped_for_its_name(tree, cause, name):
    image = (tree / "prebuilt" / GFX11).read_bytes()
    (tree / "prebuilt" / name).write_bytes(DAMAGE[cause](image, image))
    error = verify(tree, status=4).stderr
    assert name in error
    assert cause in error


def test_other_files_are_skipped_and_deep_directories_with_a_note(tree):
    shutil.copy("/bin/true", tree / "prebuilt/tool")
    (tree / "prebuilt/amd/gfx11").mkdir(parents=True)
    (tree / "prebuilt/amd/LICENSE").touch()
    shutil.copy(tree / "prebuilt" / GFX11, tree / "prebuilt/amd/gfx11/x.so")
    result = verify(tree)
    assert result.stdout.split() == ["fresh", GFX11, "fresh", GFX90A]
    assert "'prebuilt/amd/gfx11', which is nested too deep" in result.stderr


def test_a_subdirectory_with_images_must_be_named_as_a_variant(tree):
    shutil.copytree(tree / "prebuilt", tree / "a;b")
    (tree / "a;b").rename(tree / "prebuilt/a;b")
    assert "'a;b' cannot name a variant" in verify(tree, status=4).stderr


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("variant", "../x", "'../x' cannot name a variant"),
        ("excludes", "banana", "banana"),
        ("attributes", {"": "x"}, "an attribute has no name"),
        ("attributes", {"tile": 64}, "the field 'tile': type must be string"),
        ("target", None, "the field 'target': type must be string"),
        ("sources", [{"path": 1}], "sources: the field 'path'"),
    ],
)
def test_a_faulty_field_is_named_with_its_image(tree, field, value, message):
    manifest = json.loads((tree / "prebuilt/manifest.json").read_text())
    manifest["images"][1][field] = value
    (tree / "prebuilt/manifest.json").write_text(json.dumps(manifest))
    error = verify(tree, status=4).stderr
    assert GFX90A in error
    assert message in error


def test_a_sound_image_that_is_not_the_recorded_one_is_damaged(tree):
    image = tree / "prebuilt" / GFX90A
    image.write_bytes(image.read_bytes() + b"\0")
    assert "differs from the image that the manifest lists" in verify(tree, status=4).stderr
    image.unlink()
    assert f"{GFX90A}: missing" in verify(tree, status=4).stderr


def test_an_image_that_no_driver_would_take_is_rejected(tree):
    (tree / "prebuilt/manifest.json").unlink()
    run("llvm-objcopy-22", "--strip-all", tree / "prebuilt" / GFX90A)
    assert ".symtab" in verify(tree, status=4).stderr


def test_without_a_manifest_freshness_is_unknown(tree):
    (tree / "prebuilt/manifest.json").rename(tree / "prebuilt/notes.txt")
    result = verify(tree)
    assert result.stdout.split() == ["unknown", GFX11, "unknown", GFX90A]
    assert "freshness is unknown" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2, "images": 0}', "format version 2, and this devbin reads version 1"),
        ('{"version": 1,\n<<<<<<< HEAD\n', "line 2"),
        ('{"version": 1, "images": [],}', "not a manifest"),
        ('{"version": 1, "images": [{"file": "a"}]}', "'a': the field 'target' is missing"),
        ('{"version": 1, "images": null}', "the field 'images': type must be array"),
        ('{"version": "1"}', "the field 'version': type must be number"),
        ('{"version": 1, "images": [{"file": "../a", "target": "", "hash": ""}]}', "not in its"),
        pytest.param("[" * 100_000, "nested too deep", id="deep"),
        ('{"version": 1, "images": [{"a\\u0000": 1}]}', "holds a NUL"),
        ("", "not a manifest"),
    ],
)
def test_a_faulty_manifest_is_named_with_its_cause(tree, text, message):
    (tree / "prebuilt/manifest.json").write_text(text)
    error = verify(tree, status=4).stderr
    assert "prebuilt/manifest.json" in error
    assert message in error


def test_a_directory_with_no_images_is_an_error(tmp_path):
    assert "holds no images" in devbin("verify", tmp_path, status=4).stderr
    assert "cannot read the directory" in devbin("verify", tmp_path / "lost", status=4).stderr


def test_the_built_in_kernels_are_fresh_and_cover_the_default_targets():
    directory = SOURCE_DIR / "prebuilt"
    assert set(devbin("verify", directory).stdout.split()[::2]) == {"fresh"}
    images = json.loads((directory / "manifest.json").read_text())["images"]
    assert {image["target"] for image in images} == {
        *("gfx9-generic", "gfx90a", "gfx9-4-generic", "gfx10-1-generic", "gfx10-3-generic"),
        *("gfx11-generic", "gfx12-generic", "sm_75", "sm_80", "sm_90", "sm_100", "sm_120"),
        "compute_75",
    }
    sources = {(directory / source["path"]).resolve() for source in images[0]["sources"]}
    assert sources == set((SOURCE_DIR / "runtime/builtins").glob("*.c"))

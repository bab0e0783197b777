"""Today's tool agrees with the manifests and packs that the first release wrote (recreate.py)."""

import json
import shutil
from pathlib import Path

import pytest

from compatibility.cases import BUILDS, CMAKE_MODULE, MODULES, build_arguments, pack_arguments
from harness import devbin, run
from specified_pack import read_pack

PROJECT = Path(__file__).with_name("project")
GOLDEN = PROJECT / "golden"
NO_GPU_COMPILER = "-DDEVBIN_TOOLS=clang=none;nvcc=/bin/false;ptxas=/bin/false"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "moved project", symlinks=True)


def read_manifest(directory):
    return json.loads((directory / "manifest.json").read_text())


def resolve_link(path):
    return path.replace("../../include", "../../headers")


def recorded_settings(directory):
    """A manifest without the fields that depend on the compiler or that came after the release."""
    manifest = read_manifest(directory)
    for entry in [*manifest["images"], *manifest.get("containers", [])]:
        for key in ["hash", "toolchain", "generator", "outside_includes"]:
            entry.pop(key, None)
    # The release resolved symbolic links and listed a repeated directory twice; both were fixed.
    for image in manifest["images"]:
        directories = map(resolve_link, image.get("include_folders", []))
        image["include_folders"] = list(dict.fromkeys(directories))
        headers = image.get("headers", [])
        image["headers"] = {resolve_link(header["path"]): header["hash"] for header in headers}
    for substitution in manifest.get("substitutions", []):
        del substitution["reason"]
    return manifest


def configure(project, prefix, *options, status=0):
    directories = ["-S", project, "-B", project.parent / "build", f"-Ddevbin_ROOT={prefix}"]
    return run("cmake", "-GNinja", *directories, *options, status=status)


@pytest.mark.parametrize("name", MODULES)
def test_verify_finds_the_images_fresh(name, project):
    lines = devbin("verify", project / "golden" / name).stdout.splitlines()
    assert {line.split()[0] for line in lines} == {"fresh"}
    for image in read_manifest(GOLDEN / name)["images"]:
        assert any(line.endswith(image["file"]) for line in lines)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("amd", "headers/scale.h"),
        ("amd", "extra/forced.h"),
        ("cuda", "callee.cu"),
        ("produced", "produce.sh"),
    ],
)
def test_verify_finds_them_stale_after_an_edit(name, file, project):
    with open(project / file, "a") as edited:
        edited.write("\n")
    assert "stale" in devbin("verify", project / "golden" / name, status=1).stdout


def test_cmake_embeds_them_without_a_gpu_compiler(project, prefix):
    configure(project, prefix, "-DDEVBIN_MODE=prebuilt", NO_GPU_COMPILER)
    build = project.parent / "build"
    run("cmake", "--build", build)
    for name in MODULES:
        entries = read_pack(build / f"{name}.devbin/{name}.dbpack")
        images = read_manifest(GOLDEN / name)["images"]
        assert {(e.variant, e.target): (e.image, e.attributes) for e in entries} == {
            (image.get("variant", ""), image["target"]): (
                (GOLDEN / name / image["file"]).read_bytes(),
                image.get("attributes", {}),
            )
            for image in images
        }

    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("STAGES=4", "STAGES=5"))
    assert "-DSTAGES=5" in configure(project, prefix, status=1).stderr


@pytest.mark.parametrize("name", BUILDS)
def test_build_records_the_same_settings(name, project):
    devbin(*build_arguments(name, project, "golden/new"), cwd=project)
    expected = recorded_settings(GOLDEN / name)
    if name == "amd":  # The release missed a directory that only a compile option names.
        for image in expected["images"]:
            image["include_folders"].append("../../extra")
    assert recorded_settings(project / "golden/new") == expected


def test_cmake_records_the_same_settings(project, prefix):
    directory = project / "golden" / CMAKE_MODULE
    shutil.rmtree(directory)
    configure(project, prefix)
    run("cmake", "--build", project.parent / "build", "--target", f"{CMAKE_MODULE}-update-prebuilt")
    assert recorded_settings(directory) == recorded_settings(GOLDEN / CMAKE_MODULE)


@pytest.mark.parametrize("name", ["plain", "split"])
def test_pack_writes_the_same_bytes(name, project, tmp_path):
    devbin(*pack_arguments(name, tmp_path / "packs"), "--format-version=1", cwd=project)
    assert {file.name: file.read_bytes() for file in (tmp_path / "packs").iterdir()} == {
        file.name: file.read_bytes() for file in GOLDEN.glob(f"packs/{name}.*")
    }


def test_pack_writes_the_same_entries_with_a_corrected_minimum_driver(project, tmp_path):
    """The release recorded no minimum driver for code object v5, which needs ROCm 5.3."""
    expected = read_pack(GOLDEN / "packs/mixed.dbpack")
    for entry in expected:
        if entry.target in ("gfx1030", "gfx942"):
            entry.driver = "rocm-5.3"
    devbin(*pack_arguments("mixed", tmp_path), cwd=project)
    assert read_pack(tmp_path / "mixed.dbpack") == expected
    devbin(*pack_arguments("mixed", tmp_path), "--format-version=1", cwd=project)
    assert read_pack(tmp_path / "mixed.dbpack") == expected

"""No output of `pack` or `extract` replaces one of its inputs."""

import shutil
from pathlib import Path

import pytest

from formats.samples import cubin, fatbin, save
from harness import devbin

pytestmark = pytest.mark.usefixtures("images")


def assert_rejected(*arguments):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    assert "input" in devbin(*arguments, status=2).stderr
    assert files() == before


def test_pack_keeps_a_directorys_images_manifest_and_sources():
    devbin("build", "k/k.ptx", "--targets", "sm_80", "-o", "built")
    for output in "built/nvptx64-nvidia-cuda--sm_80.cubin", "built/manifest.json", "k/k.ptx":
        assert_rejected("pack", "built", "-o", output)


def test_pack_keeps_an_input_that_is_named_like_a_side_file():
    shutil.copy("k/k.sm_80.cubin", "p.sm_8x.dbside")
    assert_rejected("pack", "p.sm_8x.dbside", "--side-files", "-o", "p.dbpack")


def test_pack_keeps_the_side_files_of_another_pack():
    devbin("pack", "k", "--side-files", "-o", "p.dbpack")
    assert_rejected("pack", "p.dbpack", "-o", "p.ptx.dbside")
    assert_rejected("pack", "p.dbpack", "--side-files", "--compress", "none", "-o", "p")
    devbin("pack", "p.dbpack", "--side-files", "--compress", "none", "-o", "p.dbpack")
    devbin("inspect", "p.dbpack")


def test_extract_keeps_a_container_that_is_named_like_its_image():
    content = fatbin({sm: cubin(sm) for sm in ["sm_80", "sm_90"]})
    path = save(Path(), "out/m/nvptx64-nvidia-cuda--sm_80.cubin", content)
    assert_rejected("extract", path, "-o", "out")
    path.write_bytes(cubin("sm_80"))
    assert devbin("extract", path, "-o", "out").stdout == f"{path}\n"


@pytest.mark.parametrize("output", [".", "k"])
def test_extract_does_not_write_into_its_input_directory(output):
    assert_rejected("extract", "k", "-o", output)


def test_pack_keeps_its_argument_file():
    Path("arguments").write_text("k\n")
    assert "text and not a pack" in devbin("pack", "@arguments", "-o", "arguments", status=2).stderr
    assert Path("arguments").read_text() == "k\n"


@pytest.mark.parametrize(
    "old", [b"", b"\0damaged", b"version https://git-lfs.github.com/spec/v1\n"]
)
def test_pack_replaces_an_empty_or_damaged_output_or_a_git_lfs_pointer(old):
    Path("p").write_bytes(old)
    devbin("pack", "k", "-o", "p")
    assert "sm_80" in devbin("inspect", "p").stdout

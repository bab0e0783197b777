"""One project through Bazel, CMake and the tool. The tests share a workspace, and run in order."""

import pytest

from adoption.consumers import cmake_build
from bazel.workspace import open_workspace
from harness import devbin

IMAGES = [f"{t}@{v}" for t in ("gfx11-generic", "sm_90", "host") for v in ("small", "large")]
PREBUILT = "--@devbin//:mode=prebuilt"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, prefix):
    with open_workspace(tmp_path_factory.mktemp("bazel"), prefix) as opened:
        opened.build("//kernels:app")
        opened.first_actions = opened.image_actions()
        opened.first_pack = opened.output("kernels/kernels.dbpack").read_bytes()
        yield opened


def test_each_image_is_a_sandboxed_action_and_the_program_runs(workspace):
    assert sorted(workspace.first_actions) == sorted(IMAGES)
    assert all("sandbox" in runner for runner in workspace.first_actions.values())
    assert workspace.bazel("run", "//kernels:app").stdout == "12 42\n"


def test_the_tool_and_cmake_build_the_same_bytes(workspace, prefix, tmp_path):
    source = workspace.root / "kernels"
    devbin(
        *(
            "build",
            "answer.c",
            "helper.c",
            "--targets=gfx110X-all,sm_90,host",
            "-o",
            tmp_path / "i",
        ),
        *("-DTILE=1", "-Iinclude", "-I../tile", "--for=gfx110X-all", "--wave-size=64"),
        *(
            "--for=sm_90@large",
            "--source=tuned.cu",
            "--variant=small",
            "--variant=large",
            "-DTILE=4",
        ),
        cwd=source,
    )
    devbin("pack", f"kernels={tmp_path / 'i'}", "--compress=best", "-o", tmp_path / "tool.dbpack")
    assert len(workspace.targets("kernels/kernels.dbpack")) == len(IMAGES)
    assert (tmp_path / "tool.dbpack").read_bytes() == workspace.first_pack
    build = cmake_build(source, tmp_path / "build", f"-Ddevbin_ROOT={prefix}")
    assert (build / "kernels.devbin/kernels.dbpack").read_bytes() == workspace.first_pack


@pytest.mark.opt_in  # A second server is slow to start.
def test_a_second_checkout_gets_every_image_from_the_disk_cache(workspace, prefix, tmp_path):
    with open_workspace(tmp_path, prefix, cache=workspace.scratch / "cache") as second:
        second.build("//kernels:kernels.dbpack")
        assert second.image_actions() == dict.fromkeys(IMAGES, "disk cache hit")
        assert second.output("kernels/kernels.dbpack").read_bytes() == workspace.first_pack


def test_a_clean_build_gets_every_image_from_the_disk_cache(workspace):
    workspace.bazel("clean")
    workspace.build("//kernels:kernels.dbpack")
    assert workspace.image_actions() == dict.fromkeys(IMAGES, "disk cache hit")


def test_prebuilt_images_are_used_until_they_are_stale(workspace):
    assert "is missing" in workspace.build("//kernels:app", PREBUILT, status=1)
    workspace.bazel("run", "//kernels:kernels.update_prebuilt", PREBUILT)
    assert devbin("verify", workspace.root / "kernels/prebuilt").stdout.count("fresh") == 4
    workspace.build("//kernels:app", PREBUILT)
    assert all(name.startswith("host") for name in workspace.image_actions())
    assert workspace.output("kernels/kernels.dbpack").read_bytes() == workspace.first_pack

    workspace.write("tile/tile.h", "#define WIDTH 100\n")
    log = workspace.build("//kernels:app", PREBUILT, status=1)
    assert "tile/tile.h changed" in log
    assert "bazel run //kernels:kernels.update_prebuilt" in log

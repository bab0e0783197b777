"""The static package, installed from the test build and then moved."""

import pytest

from adoption.consumers import (
    check_cmake_consumer,
    check_pkg_config_consumer,
    check_runs,
    copy_consumer,
    environment_of,
)
from docs.pages import blocks_of
from harness import BUILD_DIR, SOURCE_DIR, package, run


def test_no_installed_text_names_the_checkout_or_the_build(prefix):
    run("grep", "-rIF", "-e", SOURCE_DIR, "-e", BUILD_DIR, prefix, status=1)


def test_the_manual_page_describes_the_commands(prefix):
    page = run("man", "-M", prefix / "share/man", "devbin").stdout
    assert all(command in page for command in ("build", "pack", "embed", "inspect"))


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_a_program_builds_with_pkg_config(tmp_path, prefix, compiler):
    check_pkg_config_consumer(tmp_path, prefix, compiler)


def test_clang_builds_a_consumer(tmp_path, prefix):
    check_cmake_consumer(tmp_path, f"-Ddevbin_ROOT={prefix}", "-DCMAKE_C_COMPILER=clang-22")


@pytest.mark.opt_in
def test_cmake_4_builds_a_consumer(tmp_path, prefix):
    cmake = package("cmake4") / "bin/cmake"
    check_cmake_consumer(tmp_path, f"-Ddevbin_ROOT={prefix}", "-Werror=dev", cmake=cmake)


@pytest.mark.parametrize(
    ("build_file", "command", "program"),
    [
        ("Makefile", "make", "app"),
        (
            "meson.build",
            "meson setup --reconfigure out || meson setup out; ninja -C out",
            "out/app",
        ),
    ],
    ids=["make", "meson"],
)
def test_the_documented_build_file_needs_only_the_tool(
    tmp_path, prefix, build_file, command, program
):
    project = copy_consumer(tmp_path)
    text = next(b.text for b in blocks_of("docs/installing.md") if b.argument == build_file)
    (project / build_file).write_text(text)
    run("sh", "-c", command, cwd=project, env=environment_of(prefix))
    check_runs(project / program)

    kernel = project / "saxpy.c"
    kernel.write_text(kernel.read_text().replace("+ y[i]", "- y[i]"))
    run("sh", "-c", command, cwd=project, env=environment_of(prefix))
    assert " 0 of 1000 right" in run(project / program, status=1).stdout


@pytest.mark.parametrize("generator", ["TGZ", "DEB"])
@pytest.mark.opt_in
def test_a_consumer_builds_with_a_cpack_package(tmp_path, generator):
    run("cpack", "-G", generator, "-B", tmp_path, cwd=BUILD_DIR)
    root = tmp_path / "un packed"
    root.mkdir()
    if generator == "DEB":
        deb = next(tmp_path.glob("devbin*.deb"))
        depends = run("dpkg-deb", "--field", deb, "Depends").stdout
        assert "libstdc++6" in depends and "libzstd1" not in depends
        run("apt-get", "install", "--simulate", deb)
        run("dpkg-deb", "--extract", deb, root)
    else:
        run("tar", "-xf", next(tmp_path.glob("devbin*.tar.gz")), "-C", root)
    check_cmake_consumer(tmp_path, f"-Ddevbin_ROOT={next(root.iterdir())}")

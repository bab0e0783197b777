"""`dev docs`: every public name reaches the API reference, with its comment."""

import html
import re

import pytest

from devbin_dev.reference.build_functions import bazel_definitions, cmake_functions
from devbin_dev.reference.generate import write_reference
from devbin_dev.reference.headers import with_doxygen_comments
from devbin_dev.shell import DevError
from harness import DEVBIN, SOURCE_DIR


def test_a_headers_comments_become_doxygens():
    header = """/* Title.
 *   example(); */
/* ---- Part: its note ---- */
/* Takes "a@b", `c<d>` or e@f. */
struct s { int i; /* Of <i>. */
  int j;  ///< Of <j>.
};"""
    expected = r"""/** @file @verbatim Title. example(); @endverbatim */
        /** @name Part its note */ /** @{ */
        /** Takes "a@b", `c<d>` or e\@f. */
        struct s { int i; /**< Of \<i\>. */ int j; ///< Of \<j\>. };/** @} */"""
    assert with_doxygen_comments(header).split() == expected.split()


def test_every_public_cmake_function_has_its_comment():
    files = (SOURCE_DIR / "build_tools/cmake").glob("*.cmake")
    sections = [section for file in files for section in cmake_functions(file.read_text())]
    assert any("devbin_add_module(<library> <module>" in section for section in sections)
    with pytest.raises(DevError, match="devbin_new"):
        cmake_functions("# Does something.\nfunction(devbin_new)\nendfunction()\n")


def test_every_public_bazel_name_has_its_docstring():
    directory = SOURCE_DIR / "build_tools/bazel"
    sections = {}
    for file in directory.glob("*.bzl"):
        sections |= bazel_definitions(file.read_text())
    exported = re.findall(r"^(\w+) =", (directory / "defs.bzl").read_text(), re.M)
    assert set(sections) == {*exported, "devbin_configure"}
    assert "| `compress` | `none`, `fast` or `best`." in sections["devbin_kernels"]
    assert "| `flags` | string_list | Toolchain flags" in sections["devbin_toolchain"]
    with pytest.raises(DevError, match="devbin_new"):
        bazel_definitions("def devbin_new(name):\n    pass\n")


@pytest.mark.opt_in
def test_the_reference_has_every_language(tmp_path):
    write_reference(DEVBIN, tmp_path / "my docs")
    site = tmp_path / "my docs/html"

    def text_of(page):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", (site / page).read_text())).split())

    header = (SOURCE_DIR / "runtime/include/devbin/devbin.h").read_text()
    for name in re.findall(r"^DEVBIN_API .*?(devbin_\w+)\(", header, re.M):
        assert f"{name} (" in text_of("devbin_8h.html")
    shown = {
        "devbin_8h.html": '"name" or "name@variant"',
        "classdevbin_1_1Buffer.html": "First waits for the default stream",
        "kernel_8h.html": "devbin_atomic_cas(p, expected, desired)",
        "python/devbin.html": "Launches grid blocks of block threads.",
        "python/devbin/triton.html": "becomes a variant",
        "cmake.html": "WAVE_SIZE",
        "bazel.html": "wave_size",
    }
    for page, text in shown.items():
        assert text in text_of(page), page
    for link in re.findall(r'href="([^"#:]+)"', (site / "index.html").read_text()):
        assert (site / link).exists(), link

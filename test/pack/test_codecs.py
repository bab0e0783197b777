"""How packs store real machine code, and what readers do with packs of other releases."""

import json
import os
import pty
import random
import struct
import subprocess
from pathlib import Path

import pytest

from harness import DEVBIN, SOURCE_DIR, devbin, run
from ptx_images import write_ptx_modules
from runtime_programs import link_with_runtime
from specified_pack import ENTRY, Pack, read_pack

pytestmark = pytest.mark.usefixtures("images")

COLUMNS = 2
TARGETS = "gfx90a gfx10-3-generic gfx11-generic gfx12-generic sm_80 sm_86 sm_100"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    directory = tmp_path_factory.mktemp("library")
    source = SOURCE_DIR / "test/corpus/kernel_library.c"
    built = devbin("build", source, "--targets", TARGETS, "-o", directory).stdout
    return directory, sorted(Path(path).read_bytes() for path in built.splitlines())


def test_real_code_is_stored_as_specified_and_smaller_than_in_format_1(library):
    directory, contents = library
    for version in 1, 2:
        devbin("pack", directory, f"--format-version={version}", "-o", f"{version}.dbpack")
        assert Pack(f"{version}.dbpack").version == version
        assert sorted(entry.image for entry in read_pack(f"{version}.dbpack")) == contents
    assert read_pack("1.dbpack") == read_pack("2.dbpack")
    pack = Pack("2.dbpack")
    assert {pack.entry(index).codec for index in range(pack.count)} == {COLUMNS}
    assert {len(pack.chains(index)) for index in range(pack.count)} == {2}
    assert len(pack.data) < 0.9 * Path("1.dbpack").stat().st_size


def test_code_that_is_not_what_its_format_says_still_comes_back(library):
    image = next(library[0].glob("*gfx90a.so"))
    run("llvm-objcopy-22", "--dump-section=.text=text", image, "unused")
    code = Path("text").read_bytes()
    scrambled = image.read_bytes().replace(code, random.Random(1).randbytes(len(code)))
    Path("scrambled.co").write_bytes(scrambled)
    devbin("pack", "scrambled.co", "-o", "k.dbpack")
    assert [entry.image for entry in read_pack("k.dbpack")] == [scrambled]


def test_modules_that_differ_in_one_instruction_share_their_code(library):
    image = next(library[0].glob("*gfx90a.so")).read_bytes()
    end_of_program = bytes.fromhex("000081bf")
    for number in range(40):
        changed = image.replace(end_of_program, bytes([number]) + end_of_program[1:], 1)
        Path(f"m{number}.co").write_bytes(changed)
    devbin("pack", "m0.co", "-o", "one.dbpack")
    devbin("pack", *Path().glob("*.co"), "-o", "all.dbpack")
    assert Path("all.dbpack").stat().st_size < Path("one.dbpack").stat().st_size + 40 * 200


def test_an_image_with_a_later_codec_is_skipped(images):
    devbin("pack", f"k={images['sm_80']}", f"k={images['sm_86']}", "-o", "k.dbpack")
    pack = Pack("k.dbpack")
    index = [entry.target for entry in read_pack("k.dbpack")].index("sm_86")
    codec = pack.entries + index * ENTRY.size + 68
    pack.data = pack.data[:codec] + struct.pack("<I", 77) + pack.data[codec + 4 :]
    pack.seal(index)
    Path("k.dbpack").write_bytes(pack.data)

    sources = devbin("embed", "k.dbpack", "--name", "kernels", "-o", "generated").stdout
    program = Path(__file__).with_name("print_image.c")
    app = link_with_runtime(Path("app").resolve(), program, *sources.splitlines())
    chosen = subprocess.run([app, "k", "sm_86"], capture_output=True, check=True).stdout
    assert chosen == images["sm_80"].read_bytes()
    assert "sm_80" in devbin("select", "k.dbpack", "--device", "sm_86").stdout
    listed = json.loads(devbin("inspect", "k.dbpack", "--json").stdout)["images"]
    assert "unknown codec 77; upgrade devbin" in listed[index]["unloadable"]
    assert "unknown codec 77" in devbin("pack", "k.dbpack", "-o", "again.dbpack", status=4).stderr


def test_a_long_step_shows_progress_only_on_a_terminal():
    arguments = write_ptx_modules(Path("many"), modules=150, targets=1, size=100_000)
    command = ["pack", f"@{arguments}", "--compress=best", "-j1", "-o"]
    assert devbin(*command, "quiet.dbpack").stderr == ""
    ours, theirs = pty.openpty()
    subprocess.run([DEVBIN, *command, "shown.dbpack"], stderr=theirs, check=True)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 4096)
    assert b"\rdevbin: compressing: " in shown
    assert shown.endswith(b" \rend")

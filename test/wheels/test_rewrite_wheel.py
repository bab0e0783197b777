"""The wheel half of `devbin shrink`, with a stand-in for the rewriting of libraries."""

import base64
import csv
import email
import hashlib
import struct
import sys
import zipfile
from pathlib import Path

import pytest

from formats.samples import hsaco
from harness import BUILD_DIR, run

ELF = Path("/bin/true").read_bytes()
INFO = "My_Pkg-1.0+cu13.dist-info"
METADATA = b"Metadata-Version: 2.1\r\nName: My.Pkg\r\nVersion: 1.0+cu13\r\n\r\nText.\r\n\r\nMore."


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_wheel(members, platforms=("any",)):
    path = f"My_Pkg-1.0+cu13-py3-none-{'.'.join(platforms)}.whl"
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)
    metadata = {
        f"{INFO}/METADATA": METADATA,
        f"{INFO}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\n{tags}\n",
        f"{INFO}/RECORD": "stale,,\n",
    }
    with zipfile.ZipFile(path, "w") as file:
        for name, content in (metadata | members).items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if content == ELF else 0o100640) << 16
            file.writestr(info, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return path


def rewrite(wheel, *families, glibc="none", directory="out", status=0):
    program = BUILD_DIR / "test/wheels/rewrite_wheel"
    result = run(program, wheel, directory, glibc, *families, status=status)
    wheels = [Path(line) for line in result.stdout.splitlines()]
    assert sorted(Path(directory).glob("*")) == sorted(wheels)
    return wheels, result.stderr


def contents(wheel):
    """The wheel's files, after checking them against its RECORD."""
    with zipfile.ZipFile(wheel) as file:
        files = {name: file.read(name) for name in file.namelist() if not name.endswith("/")}
        assert len(set(file.namelist())) == len(file.namelist())
    record = list(files)[-1]
    assert record.endswith(".dist-info/RECORD")
    expected = [[record, "", ""]]
    for name, content in list(files.items())[:-1]:
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        expected.append([name, f"sha256={digest}", str(len(content))])
    assert sorted(csv.reader(files[record].decode().splitlines())) == sorted(expected)
    return files


def test_libraries_are_replaced_and_the_rest_is_copied():
    kept = {"p/keep.so": ELF, 'p/é, "x".txt': b"text " * 999, "p/k.so": hsaco("gfx90a")}
    wheel = make_wheel(
        {"p/": b"", "p/a.so": ELF, "p/b.so": ELF, f"{INFO}/RECORD.jws": b"{}"} | kept
    )
    (base,), notes = rewrite(wheel)
    files = contents(base)
    assert base.name == wheel and files.items() >= kept.items()
    assert files["p/a.so"] == f"{len(ELF)} my-pkg[sm-9x]==1.0+cu13".encode()
    assert files["p/libshim.so"] == b"shim" and files[f"{INFO}/METADATA"] == METADATA
    assert "dropped the signature RECORD.jws" in notes and f"{INFO}/RECORD.jws" not in files
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(base) as new:
        for name in [*kept, "p/a.so"]:
            assert new.getinfo(name).external_attr == old.getinfo(name).external_attr
        for name in kept:
            assert new.getinfo(name).compress_size == old.getinfo(name).compress_size
        assert {info.date_time for info in new.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    assert rewrite(wheel, directory="again")[0][0].read_bytes() == base.read_bytes()


@pytest.mark.parametrize(
    ("extra", "families"), [("", []), ("[sm-9x]", ["sm_9x"]), ("[all-gpus]", ["gfx9-4", "sm_9x"])]
)
def test_pip_installs_the_side_files_of_an_extra_beside_their_library(extra, families):
    wheel = make_wheel({"p/a.so": ELF, "My_Pkg-1.0+cu13.data/platlib/q/b.so": ELF})
    wheels, _ = rewrite(wheel, "sm_9x", "gfx9-4")
    assert [each.name.split("-")[0] for each in wheels] == [
        "My_Pkg",
        "my_pkg_gfx9_4",
        "my_pkg_sm_9x",
    ]
    metadata = [contents(each) for each in wheels][0][f"{INFO}/METADATA"]
    assert metadata.count(b"\n") == metadata.count(b"\r\n")
    assert email.message_from_bytes(metadata).get_payload() == "Text.\r\n\r\nMore."

    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "install"]
    run(*pip, "--no-index", "--find-links=out", "--target=site", f"my-pkg{extra}==1.0+cu13")
    for library in "p/a.so", "q/b.so":
        installed = sorted(path.suffix[1:] for path in Path("site").glob(f"{library}.*"))
        assert installed == families and Path("site", library).exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["manylinux_2_17_x86_64", "manylinux2014_x86_64"], "manylinux_2_34_x86_64"),
        (["manylinux_2_5_aarch64"], "manylinux_2_34_aarch64"),
        (["manylinux_2_34_x86_64"], "manylinux_2_34_x86_64"),
        (["manylinux_2_39_x86_64"], "manylinux_2_39_x86_64"),
        (["linux_x86_64"], "linux_x86_64"),
    ],
)
def test_a_manylinux_tag_is_raised_to_the_glibc_of_the_companions(old, new):
    wheels, notes = rewrite(make_wheel({"p/a.so": ELF}, old), "ptx", glibc="2.34")
    assert ("need glibc 2.34" in notes) == (old != [new]) and len(wheels) == 2
    for wheel in wheels:
        (text,) = [text for name, text in contents(wheel).items() if name.endswith("/WHEEL")]
        headers = email.message_from_bytes(text)
        assert wheel.name.endswith(f"-py3-none-{new}.whl")
        assert headers.get_all("Tag") == [f"py3-none-{new}"]
        assert headers["Root-Is-Purelib"] == "false"


@pytest.mark.parametrize(
    ("members", "platform", "message"),
    [
        (
            {},
            "musllinux_1_2_x86_64",
            "for musllinux_1_2_x86_64, but the added libraries need glibc",
        ),
        ({"p/libshim.so": b"other"}, "any", "two different files would be named 'p/libshim.so'"),
        ({"other-1.dist-info/WHEEL": b""}, "any", "it has 2 files named *.dist-info/WHEEL"),
        ({f"{INFO}/METADATA": b"Name: p"}, "any", "its metadata has no 'Version'"),
        ({"../b.so": ELF}, "any", "not a path inside the zip file"),
    ],
)
def test_a_rejected_wheel_leaves_no_output(members, platform, message):
    wheel = make_wheel({"p/a.so": ELF} | members, [platform])
    assert message in rewrite(wheel, "ptx", glibc="2.34", status=1)[1]


def test_a_wheel_may_have_more_members_than_a_plain_zip_file():
    (base,), _ = rewrite(make_wheel({f"p/{i}": b"" for i in range(66000)}))
    assert len(contents(base)) == 66003
    assert struct.unpack("<4s28xQ58x", base.read_bytes()[-98:]) == (b"PK\6\6", 66003)
    (again,), _ = rewrite(base, directory="again")
    assert again.read_bytes() == base.read_bytes()

"""Several paths, directories, zip files and Windows files as the input of the reading commands."""

import json
import random
import struct
import zipfile
from pathlib import Path

import pytest

from formats import samples
from formats.samples import (
    bundle,
    coff_object,
    cubin,
    fatbin,
    host_object,
    hsaco,
    inspect,
    make_pack,
    patched,
    ptx,
    save,
    windows_dll,
    zip_file,
)
from harness import DEVBIN, devbin, run

HERE = Path()


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def library(sm):
    return host_object(".nv_fatbin", fatbin({sm: cubin(sm)}))


def listed(*paths):
    return [(each["module"], each["target"], each.get("file")) for each in inspect(*paths)]


def package_files():
    return {
        "p/b/libk.so": library("sm_90"),
        "p/.libs/libk.so": library("sm_80"),
        "p/b/manifest.json": b"[]",
        "p/libc.so": b"GROUP ( libc.so.6 )",
        "p/model.pt": b"PK\3\4",
        "p/empty": b"",
    }


@pytest.mark.parametrize("form", ["files", "directory", "wheel"])
def test_the_modules_of_different_files_stay_apart(form):
    for name, content in package_files().items():
        save(HERE, name, content)
    save(HERE, "p.whl", zip_file(package_files()))
    files = ["p/.libs/libk.so", "p/b/libk.so"]
    paths = {"files": files, "directory": ["p"], "wheel": ["p.whl"]}[form]
    first, second = (f"p.whl: {file}" if form == "wheel" else file for file in files)

    assert listed(*paths) == [("libk", "sm_80", first), ("libk-2", "sm_90", second)]
    assert f"\n\nfile {second}\nlibk-2: sm_90" in devbin("inspect", "--list", *paths).stdout
    assert "'libk-2'" in devbin("coverage", *paths, "--require=8.0", status=1).stderr
    partial = devbin("coverage", *paths, "--require=8.0", "--partial", "--json").stdout
    (row,) = [row for row in json.loads(partial)["devices"] if row["required"]]
    assert [group["targets"] for group in row["missing_kernels"]] == [["sm_90"]]
    assert devbin("select", *paths, "--device=9.0", "--module=libk-2").stdout == "sm_90\n"
    extracted = map(Path, devbin("extract", *paths, "-o", "out").stdout.splitlines())
    by_module = {path.parent.name: path.read_bytes() for path in extracted}
    assert by_module == {"libk": cubin("sm_80"), "libk-2": cubin("sm_90")}


def test_one_ordinary_file_is_not_named_in_the_output():
    path = save(HERE, "libk.so", library("sm_80"))
    assert "file" not in inspect(path)[0]
    assert devbin("inspect", path).stdout.startswith("libk: sm_80")


def test_links_count_once_and_lead_nowhere_else():
    save(HERE, "lib/libk.so.1", library("sm_80"))
    save(HERE, "other/libo.so", library("sm_90"))
    for link, target in {"libk.so": "libk.so.1", "self": ".", "far": "../other", "x": "y"}.items():
        Path("lib", link).symlink_to(target)
    assert listed("lib", "lib/libk.so.1") == [("libk", "sm_80", "lib/libk.so")]
    assert devbin("inspect", "lib").stderr.count("a link to a directory elsewhere") == 1


def test_a_directory_of_bare_images_is_one_module_if_its_targets_differ():
    save(HERE, "top/deep/k/a.cubin", cubin("sm_80"))
    save(HERE, "top/deep/k/v/a.cubin", cubin("sm_80"))
    save(HERE, "top/deep/k/b.ptx", ptx())
    assert [each["variant"] for each in inspect("top/deep/k")] == ["", "", "v"]
    assert {(module, file) for module, _, file in listed("top")} == {("k", "top/deep/k")}
    save(HERE, "top/deep/k/c.cubin", cubin("sm_80"))
    assert [module for module, *_ in listed("top")] == ["a", "b", "c", "v"]
    save(HERE, "top/bad.cubin", b"junk")
    assert "top/bad.cubin: it is not a device image" in devbin("inspect", "top", status=4).stderr


def test_the_link_step_of_one_library_does_not_fail_a_directory():
    empty = cubin("sm_75", source=b".version 8.0\n.target sm_75\n.address_size 64\n")
    save(HERE, "lib/a.o", host_object("__nv_relfatbin", fatbin({"sm_80": cubin("sm_80", "-c")})))
    save(HERE, "lib/b.so", host_object(".nv_fatbin", fatbin({"sm_75": empty})))
    assert "not requiring 1 module" in devbin("coverage", "lib", "--require=8.0").stderr


def test_extracted_images_in_a_zip_file_are_one_module():
    files = samples.extract(make_pack(HERE, {"k": [cubin("sm_80"), ptx()]}), Path("out"))
    assert (
        devbin("select", save(HERE, "k.zip", zip_file(files)), "--device=8.6").stdout == "sm_80\n"
    )


def test_side_files_are_found_in_the_same_wheel():
    modules = {"k": [cubin("sm_80"), cubin("sm_90"), ptx()]}
    pack = make_pack(HERE, modules, "--side-files", "--side-file-dir=../share")
    members = {
        "p/lib/libk.so": host_object(".rodata", pack.read_bytes()),
        "p/lib/k.sm_8x.dbside": Path("k.sm_8x.dbside").read_bytes(),
        "p/share/k.sm_9x.dbside": Path("k.sm_9x.dbside").read_bytes(),
    }
    images = inspect(save(HERE, "p.whl", zip_file(members)))
    problems = {each["target"]: each["unloadable"] for each in images}
    assert "'p/share/k.ptx.dbside' is not in this zip file" in problems.pop("compute_75")
    assert problems == {"sm_80": None, "sm_90": None}


def test_a_large_member_is_not_held_in_memory():
    with (
        zipfile.ZipFile("p.whl", "w", zipfile.ZIP_DEFLATED, compresslevel=0) as file,
        file.open("libk.so", "w", force_zip64=True) as member,
    ):
        member.write(library("sm_80"))
        for _ in range(160):
            member.write(bytes(range(256)) * 4096)
    Path("scratch").mkdir()
    result = run("time", "-f%M", DEVBIN, "inspect", "p.whl", env={"TMPDIR": "scratch"})
    assert "libk: sm_80" in result.stdout and int(result.stderr) < 64 << 10
    assert not list(Path("scratch").iterdir())


def with_field(content, offset, layout, value):
    """Changes a field of the first member, in its header and in the directory."""
    content = patched(content, offset, layout, value)
    return patched(content, content.index(b"PK\1\2") + offset + 2, layout, value)


def nested(content, depth):
    return nested(zip_file({"inner.zip": content}), depth - 1) if depth else content


def overlapping():
    content = zip_file({"a.ptx": ptx(), "b.ptx": ptx()})
    return patched(content, content.rindex(b"PK\1\2") + 42, "<I", 0)


def nested_bomb():
    zeros = zip_file({"zeros": bytes(100 << 20)})
    return zip_file({f"{i}.zip": zeros for i in range(3)})


def sound(name="k.ptx"):
    return zip_file({name: ptx()})


def bomb():
    content = zip_file({"k.ptx": random.Random(0).randbytes(1 << 20)})
    return with_field(content, 22, "<I", 1 << 30)


UNSOUND_ZIP_FILES = {
    "parent": (lambda: sound("a/../../k.ptx"), "not a path inside the zip file"),
    "absolute": (lambda: sound("/k.ptx"), "not a path inside the zip file"),
    "backslash": (lambda: sound("..\\k.ptx"), "not a path inside the zip file"),
    "duplicate": (lambda: zip_file({"k.ptx": b"", "./k.ptx": b""}), "two members named"),
    "overlap": (overlapping, "overlap"),
    "encrypted": (lambda: with_field(sound(), 6, "<H", 1), "k.ptx: it is encrypted"),
    "method": (lambda: zip_file({"k": b""}, zipfile.ZIP_BZIP2), "compression method 12"),
    "crc": (lambda: with_field(sound(), 14, "<I", 1), "k.ptx: it is damaged: its content"),
    "short size": (lambda: with_field(sound(), 22, "<I", 99), "to more than the size"),
    "long size": (lambda: with_field(sound(), 22, "<I", 99999), "to less than the size"),
    "huge size": (lambda: with_field(sound(), 22, "<I", 1 << 31), "stored bytes cannot hold"),
    "stored size": (lambda: with_field(sound(), 18, "<I", 1 << 30), "truncated or damaged"),
    "truncated": (lambda: sound()[:-30], "directory is missing"),
    "joined": (lambda: sound() + sound(), "directory is misplaced"),
    "bomb": (bomb, "as a zip bomb does"),
    "nested bomb": (nested_bomb, "as a zip bomb does"),
    "deep": (lambda: nested(sound(), 4), "nested past the limit of 4"),
    "deep library": (lambda: nested(zip_file({"k.o": library("sm_80")}), 2), "limit of 4"),
}


@pytest.mark.parametrize("case", UNSOUND_ZIP_FILES)
def test_an_unsound_zip_file_is_rejected(case):
    make, message = UNSOUND_ZIP_FILES[case]
    path = save(HERE, "p.whl", make())
    error = devbin("extract", path, "-o", "out", status=4, timeout=10).stderr
    assert message in error and "p.whl: " in error
    assert list(HERE.iterdir()) == [path]


def test_a_wrong_number_of_members_hides_none():
    content = zip_file({"a.ptx": ptx(), "b.ptx": ptx()})
    assert len(inspect(save(HERE, "p.whl", patched(content, -14, "<HH", 1, 1)))) == 2


def test_sizes_and_offsets_may_be_in_zip64_fields(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    content = zip_file({"a.ptx": ptx(), "b.cubin": cubin("sm_80")})
    files = samples.extract(save(HERE, "p.whl", content), Path("out"))
    assert b"PK\6\6" in content and list(files.values()) == [ptx(), cubin("sm_80")]


def test_zip_files_may_be_nested_up_to_the_limit():
    assert len(inspect(save(HERE, "p.whl", nested(sound(), 3)))) == 1
    assert len(inspect(save(HERE, "p.whl", nested(zip_file({"k.o": library("sm_80")}), 1)))) == 1
    assert inspect(save(HERE, "p.whl", zip_file({}))) == []


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("section", [".hip_fatbin", ".nv_fatbin", ".rdata"])
def test_windows_files_give_their_images(section, machine):
    image = hsaco("gfx1100") if section == ".hip_fatbin" else cubin("sm_80")
    container = bundle({"gfx1100": image}) if section == ".hip_fatbin" else fatbin({"sm_80": image})
    content = coff_object(section, container, machine)
    dll = windows_dll(content)
    for file in content, dll, samples.archive({"k.obj": content}), zip_file({"k.pyd": dll}):
        assert list(samples.extract(save(HERE, "k", file), Path("out")).values()) == [image]


def test_a_big_windows_object_gives_its_images():
    content = coff_object(".nv_fatbin", fatbin({"sm_80": cubin("sm_80")}), other_sections=66000)
    assert struct.unpack_from("<HH", content) == (0, 0xFFFF)
    assert listed(save(HERE, "k.obj", content)) == [("k", "sm_80", None)]


@pytest.mark.parametrize("section", [".hip_fatbin", ".nv_fatbin"])
def test_damage_in_a_section_with_a_truncated_name_is_reported(section):
    dll = windows_dll(coff_object(section, b"junk"))
    error = devbin("inspect", save(HERE, "k.dll", dll), status=4).stderr
    assert f"k.dll: {section[:8]}: it is damaged" in error
    assert "truncated" in devbin("inspect", save(HERE, "k.dll", dll[:400]), status=4).stderr

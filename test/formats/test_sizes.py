"""devbin inspect --by"""

import json
import re

import pytest

from formats.samples import cubin, fatbin, hsaco, llvm, make_pack, ptx, save
from harness import devbin, run
from ptx_images import ptx_text


def sizes(path, key):
    report = json.loads(devbin("inspect", "--by", key, "--json", path).stdout)
    assert report["by"] == key
    return {row["name"]: row for row in report["rows"]}


def section_sizes(path):
    table = run(llvm("llvm-readelf"), "-SW", path).stdout
    rows = re.findall(r"\] (\S+) +(\S+) +\w{16} \w+ (\w+)", table)
    return {name: int(size, 16) for name, kind, size in rows if kind != "NOBITS"}


@pytest.mark.parametrize("key", ["kernel", "section", "module"])
def test_the_rows_are_sorted_and_add_up_to_the_totals(tmp_path, key):
    modules = {"a": [cubin("sm_80"), cubin("sm_100"), ptx()], "b": [ptx()], "c": [hsaco("gfx90a")]}
    pack = make_pack(tmp_path, modules)
    targets = json.loads(devbin("inspect", "--json", "--list", pack).stdout)["targets"]
    rows = sizes(pack, key).values()
    for field in "size", "stored_size":
        assert sum(row[field] for row in rows) == sum(target[field] for target in targets)
    stored = [row["stored_size"] for row in rows]
    assert len(stored) >= 3 and stored == sorted(stored, reverse=True)


def test_a_cubins_sections_are_counted_by_kind_and_by_kernel(tmp_path):
    sections = section_sizes(save(tmp_path, "k.cubin", cubin("sm_80")))
    path = save(tmp_path, "k.fatbin", fatbin({"sm_80": cubin("sm_80")}, "size"))
    text, saxpy = sizes(path, "section")[".text"], sizes(path, "kernel")["saxpy"]
    assert text["size"] == sum(n for name, n in sections.items() if name.startswith(".text."))
    assert saxpy["size"] == sum(n for name, n in sections.items() if name.endswith(".saxpy"))
    assert 0 < saxpy["stored_size"] < saxpy["size"]


def test_an_amd_kernel_is_as_large_as_its_symbol(tmp_path):
    path = save(tmp_path, "k.co", hsaco("gfx90a"))
    size = re.search(r"(\w+) T saxpy$", run(llvm("llvm-nm"), "-S", path).stdout, re.M)[1]
    assert sizes(path, "kernel")["saxpy"]["size"] == int(size, 16)


def test_a_ptx_kernel_is_as_large_as_its_text_and_has_its_cxx_name(tmp_path):
    text = ptx_text(kernels={"_ZN3lib5scaleIfEEvPT_": ["u64"]})
    path = save(tmp_path, "k.ptx", text.encode())
    size = text.index("}") + 1 - text.index(".entry")
    row = sizes(path, "kernel")["_ZN3lib5scaleIfEEvPT_"]
    assert (row["cxx_name"], row["size"]) == ("lib::scale<float>", size)
    lines = devbin("inspect", "--by=kernel", path).stdout.splitlines()
    assert [str(size), str(size), "1", "lib::scale<float>"] in map(str.split, lines)
    assert lines[-1].split() == [str(len(text)), str(len(text)), "1", "total"]
    assert "not both" in devbin("inspect", "--by=kernel", "--list", path, status=2).stderr


def test_a_missing_side_file_has_its_own_row(tmp_path):
    pack = make_pack(tmp_path, {"k": [cubin("sm_80"), ptx()]}, "--side-files")
    (tmp_path / "k.sm_8x.dbside").unlink()
    assert sizes(pack, "section")["(in missing side files)"]["size"] == len(cubin("sm_80"))

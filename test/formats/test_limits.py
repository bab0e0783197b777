"""Files with false sizes are rejected quickly and in little memory. Names in files are escaped."""

import json
import struct

import pytest

from formats import samples
from formats.samples import bundle, cubin, fatbin, hsaco, inspect, make_pack, patched, save
from harness import DEVBIN, devbin, run
from specified_pack import ENTRY as ENTRY_LAYOUT
from specified_pack import HEADER, Pack, xxh3

GIB = 1 << 30
ENTRY = 16  # Where a fatbin's first entry begins.


def capped(*arguments, status):
    """Runs the tool with 256 MiB of heap and 10 seconds of processor time."""
    return run("prlimit", f"--data={256 << 20}", "--cpu=10", DEVBIN, *arguments, status=status)


def zstd_bomb(head, size):
    """A frame of `head` and then zeros, in blocks that each repeat one byte."""
    block = 1 << 17
    runs = [block] * ((size - len(head)) // block) + [(size - len(head)) % block]
    frame = b"\x28\xb5\x2f\xfd\x00\x58" + (len(head) << 3).to_bytes(3, "little") + head
    frame += b"".join((length << 3 | 2).to_bytes(3, "little") + b"\0" for length in runs)
    return frame + b"\x01\0\0"


def fatbin_of(stream, size):
    entry = struct.pack("<HHIQI8xI8xQ8xQ", 2, 0x101, 64, len(stream), len(stream), 75, 0x8011, size)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry + stream)) + entry + stream


def compressed_bundle_of(stream, size):
    return b"CCOB" + struct.pack("<HHQQ8x", 3, 1, 32 + len(stream), size) + stream


def bundle_table(*entries):
    """Each entry is an offset and a size. The table is padded to 256 bytes."""
    name = b"hipv4-amdgcn-amd-amdhsa--gfx90a"
    rows = b"".join(struct.pack("<QQQ", *entry, len(name)) + name for entry in entries)
    return (b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)) + rows).ljust(256, b"\0")


def claiming(mode, size):
    return patched(fatbin({"sm_75": cubin("sm_75")}, mode), ENTRY + 56, "<Q", size)


def nested(depth):
    content = hsaco("gfx90a")
    for _ in range(depth):
        content = bundle_table((256, len(content))) + content
    return content


def deep_metadata():
    image = hsaco("gfx90a")
    start = image.index(b"AMDGPU\0\0") + 8
    return image[:start] + b"\x91" * 500 + image[start + 500 :]


LIES = {
    "fatbin size": (lambda: patched(claiming("size", 1), 8, "<Q", 2**64 - 8), "truncated"),
    "fatbin entry with no header": (lambda: patched(claiming("size", 1), 20, "<I", 0), "too short"),
    "zstd entry past the limit": (lambda: claiming("size", 2 * GIB + 1), "limit of 2 GiB"),
    "zstd entry claims more": (lambda: claiming("size", GIB // 4), "decompresses to less"),
    "zstd entry claims less": (lambda: claiming("size", 100), "decompresses to more"),
    "lz4 entry claims more": (lambda: claiming("speed", GIB), "decompresses to less"),
    "lz4 entry claims less": (lambda: claiming("speed", 100), "LZ4"),
    "fatbin bomb": (lambda: fatbin_of(zstd_bomb(b"", GIB), GIB), "not an image"),
    "bomb that begins like a cubin": (
        lambda: fatbin_of(zstd_bomb(cubin("sm_75")[:64], GIB), GIB),
        "limit of 1024 times",
    ),
    "bomb that begins like PTX": (
        lambda: fatbin_of(zstd_bomb(b".version ", GIB), GIB),
        "limit of 1024 times",
    ),
    "bomb that begins like a code object": (
        lambda: compressed_bundle_of(
            zstd_bomb(bundle_table((256, GIB - 256)) + hsaco("gfx90a"), GIB), GIB
        ),
        "limit of 1024 times",
    ),
    "fatbin bomb that claims little": (lambda: fatbin_of(zstd_bomb(b"", GIB), 64), "to more"),
    "bomb that is no bundle": (lambda: compressed_bundle_of(zstd_bomb(b"", GIB), GIB), "a bundle"),
    "bomb in a bundle's entry": (
        lambda: compressed_bundle_of(zstd_bomb(bundle_table((256, GIB - 256)), GIB), GIB),
        "not an image",
    ),
    "bomb in a bundle's padding": (
        lambda: compressed_bundle_of(zstd_bomb(nested(1), 64 * GIB), 64 * GIB),
        "not an image",
    ),
    "bundle count": (lambda: patched(nested(1), 24, "<Q", 2**60), "entries"),
    "bundle entry that wraps": (lambda: bundle_table((2**64 - 8, 64)), "past the end"),
    "bundle entries that overlap": (
        lambda: bundle_table((256, 64), (256, 64)) + bytes(64),
        "overlap",
    ),
    "later compressed bundle": (
        lambda: patched(bundle({"gfx90a": hsaco("gfx90a")}, 3), 4, "<H", 4),
        "use a later devbin",
    ),
    "containers five deep": (lambda: nested(5), "limit of 4 deep"),
    "section count": (lambda: patched(cubin("sm_75"), 60, "<H", 65000), "truncated"),
    "metadata nested without end": (deep_metadata, "metadata cannot be read"),
    "ptx parameter": (
        lambda: b".version 8.0 .target sm_80 .entry k(.param .b8 p[4000000000][4000000000]) {}",
        "over 1 MiB of parameters",
    ),
}


@pytest.mark.parametrize("case", LIES)
def test_a_false_size_or_a_bomb_is_rejected(tmp_path, case):
    make, cause = LIES[case]
    path = save(tmp_path, "input", make())
    message = capped("inspect", path, status=4).stderr
    assert str(path) in message and cause in message


def test_running_out_of_memory_names_the_entry(tmp_path):
    path = save(tmp_path, "k", fatbin_of(zstd_bomb(cubin("sm_75"), GIB // 4), GIB // 4))
    message = capped("inspect", path, status=3).stderr
    assert f"{path}: entry 1: there is not enough memory" in message


def test_containers_four_deep_are_read(tmp_path):
    assert [image["target"] for image in inspect(save(tmp_path, "k", nested(4)))] == ["gfx90a"]


def test_an_image_past_the_limit_is_rejected(tmp_path):
    path = save(tmp_path, "k.cubin", cubin("sm_75"))
    with open(path, "r+b") as file:
        file.truncate(2 * GIB + 1)
    assert "limit of 2 GiB" in capped("inspect", path, status=4).stderr


def test_listing_a_compressed_bundle_does_not_hold_it_in_memory(tmp_path):
    stream = zstd_bomb(bundle_table((256, GIB - 256)) + hsaco("gfx90a"), GIB)
    path = save(tmp_path, "k", compressed_bundle_of(stream, GIB))
    (image,) = json.loads(capped("inspect", "--list", "--json", path, status=0).stdout)["images"]
    assert (image["target"], image["size"]) == ("gfx90a", GIB - 256)


def pack_with_any_names(directory, names):
    """`devbin pack` rejects these, so they take the place of others, at the end of the file."""
    path = make_pack(directory, {f"m{i}": [cubin("sm_75")] for i in range(len(names))})
    data = bytearray(path.read_bytes())
    magic, version, recipe, _, entries, count, pool, _, _ = HEADER.unpack_from(data)
    for index, name in enumerate(sorted(names)):
        at = entries + index * ENTRY_LAYOUT.size
        for field, text in enumerate(name.partition("@")[::2]):
            struct.pack_into("<I", data, at + 4 * field, len(data) - pool)
            data += text.encode() + b"\0"
    header = HEADER.pack(
        magic, version, recipe, len(data), entries, count, pool, len(data) - pool, 0
    )
    path.write_bytes(header[:56] + struct.pack("<Q", xxh3(header[:56])) + data[HEADER.size :])
    pack = Pack(path)
    for index in range(count):
        pack.seal(index)
    path.write_bytes(pack.data)
    return path


def test_no_name_leads_out_of_the_directory_of_extract(tmp_path):
    names = ["..", "..@..", "../../up", f"{tmp_path}/absolute", "a/b", "a_b", "$(x);`y`"]
    pack = pack_with_any_names(tmp_path, [*names, "n" * 400])
    assert len(inspect(pack, "--list")) == 8
    before = set(tmp_path.rglob("*"))
    directory = tmp_path / "one" / "two" / "out"
    files = samples.extract(pack, directory)
    written = {path for path in set(tmp_path.rglob("*")) - before if path.is_file()}
    assert written == {directory / name for name in files} and len(written) == 8
    assert all(directory in path.resolve().parents for path in written)
    assert not set("$;`()") & set("".join(files))


def test_no_name_reaches_the_terminal_raw(tmp_path):
    image = hsaco("gfx90a").replace(b"hungry", b"\x1b[2J\xc2\x9b")
    path = save(tmp_path, "k", image)
    assert "kernel \\x1b[2J\\xc2\\x9b\n" in devbin("inspect", path).stdout
    as_json = devbin("inspect", "--json", path).stdout
    assert as_json.isascii() and "\\u001b[2J\\u009b" in as_json

    cut = bundle_table((256, 64)).replace(b"gfx90a", b"\x1b]0;x\x07")
    message = devbin("inspect", save(tmp_path, "k", cut), status=4).stderr
    assert "\\x1b]0;x\\x07" in message and "\x1b" not in message

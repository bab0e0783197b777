"""A second reader of packs, which follows docs/pack-format.md and shares no code with devbin."""

import ctypes
import io
import struct
from dataclasses import dataclass
from pathlib import Path

HEADER = struct.Struct("<8sII6Q")
ENTRY = struct.Struct("<12IQ6I2Q2I")
NO_BASE = 0xFFFFFFFF

XXHASH = ctypes.CDLL("libxxhash.so.0")
ZSTD = ctypes.CDLL("libzstd.so.1")


class Hash128(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


def xxh3(data, seed=0, bits=64):
    function = getattr(XXHASH, f"XXH3_{bits}bits_withSeed")
    function.restype = ctypes.c_uint64 if bits == 64 else Hash128
    return function(data, ctypes.c_size_t(len(data)), ctypes.c_uint64(seed))


def expand(frame, size, prefix):
    ZSTD.ZSTD_createDCtx.restype = ctypes.c_void_p
    context = ctypes.c_void_p(ZSTD.ZSTD_createDCtx())
    output = ctypes.create_string_buffer(size)
    ZSTD.ZSTD_DCtx_refPrefix(context, prefix, ctypes.c_size_t(len(prefix)))
    sizes = ctypes.c_size_t(size), ctypes.c_size_t(len(frame))
    assert ZSTD.ZSTD_decompressDCtx(context, output, sizes[0], frame, sizes[1]) == size
    ZSTD.ZSTD_freeDCtx(context)
    return output.raw


def read_kernel_table(table):
    """Each kernel's parameters, as (offset, size)."""
    stream = io.BytesIO(table)

    def number():
        return struct.unpack("<I", stream.read(4))[0]

    def params():
        return [(number(), number(), stream.read(number()))[:2] for _ in range(number())]

    kernels = {}
    while stream.tell() < len(table):
        name = stream.read(number()).decode()
        kernels[name], _hidden, _sizes = params(), params(), [number() for _ in range(6)]
    return kernels


@dataclass
class Entry:
    module: str
    variant: str
    target: str
    driver: str
    side_file: str
    attributes: dict
    image: bytes
    kernels: dict
    chain_length: int


class Pack:
    def __init__(self, path):
        self.directory, self.data = Path(path).parent, Path(path).read_bytes()
        magic, version, _, size, self.entries, self.count, self.pool, _, checksum = (
            HEADER.unpack_from(self.data)
        )
        assert (magic, version, size) == (b"DEVBINPK", 1, len(self.data))
        assert checksum == xxh3(self.data[:56])

    def string(self, offset):
        return self.data[self.pool + offset : self.data.index(0, self.pool + offset)]

    def attribute_list(self, offset):
        pairs = b""
        while key := self.string(offset + len(pairs)):
            pairs += key + b"\0"
            pairs += self.string(offset + len(pairs)) + b"\0"
        return pairs

    def record(self, index):
        """An entry's fields, its strings, and the checksum that these call for."""
        start = self.entries + index * ENTRY.size
        fields = ENTRY.unpack_from(self.data, start)
        strings = [*map(self.string, fields[:11]), self.attribute_list(fields[11])]
        checksum = xxh3(self.data[start : start + 100], index)
        for string in strings:
            checksum = xxh3(string, checksum)
        return fields, strings, checksum & 0xFFFFFFFF

    def seal(self, index):
        """Fixes the checksum of an entry whose strings a test has changed."""
        at = self.entries + index * ENTRY.size + 100
        self.data = self.data[:at] + struct.pack("<I", self.record(index)[2]) + self.data[at + 4 :]

    def fields(self, index):
        fields, strings, checksum = self.record(index)
        assert checksum == fields[-1]
        return [string.decode() for string in strings], fields[12:]

    def chain(self, index):
        """The payloads that lead to the entry's, and then its own."""
        strings, (offset, stored_size, image_size, table_size, codec, base, *_) = self.fields(index)
        source = self.data
        if strings[10]:
            source = (self.directory / Path(strings[10]).name).read_bytes()
            assert source.startswith(b"DEVBINSF" + struct.pack("<II", 1, 0))
        stored = source[offset : offset + stored_size]
        if codec == 0:
            assert offset % 64 == 0
            return [stored]
        bases = [] if base == NO_BASE else self.chain(base)
        prefix = b"".join(payload + bytes(-len(payload) % 64) for payload in bases)
        return [*bases, expand(stored, image_size + 1 + table_size, prefix)]

    def entry(self, index):
        strings, (_, _, image_size, _, _, _, _, low, high, _, _) = self.fields(index)
        chain = self.chain(index)
        image, nul, table = (
            chain[-1][:image_size],
            chain[-1][image_size],
            chain[-1][image_size + 1 :],
        )
        checksum = xxh3(image, xxh3(table), bits=128)
        assert (nul, checksum.low, checksum.high) == (0, low, high)
        words = strings[11].split("\0")[:-1]
        attributes = dict(zip(words[::2], words[1::2], strict=True))
        names = [*strings[:3], strings[8], strings[10]]
        return Entry(*names, attributes, image, read_kernel_table(table), len(chain))


def read_pack(path):
    pack = Pack(path)
    return [pack.entry(index) for index in range(pack.count)]

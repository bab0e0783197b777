"""A second reader of packs, which follows docs/pack-format.md and shares no code with devbin."""

import ctypes
import struct
from dataclasses import dataclass, field
from pathlib import Path

from specified_columns import Reader, decode_columns

HEADER = struct.Struct("<8sII6Q")
ENTRY = struct.Struct("<12IQ4I3Q2I")
NO_BASE = 0xFFFFFFFF

XXHASH = ctypes.CDLL("libxxhash.so.0")
ZSTD = ctypes.CDLL("libzstd.so.1")


class Hash128(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


def xxh3(data, seed=0, bits=64):
    function = getattr(XXHASH, f"XXH3_{bits}bits_withSeed")
    function.restype = ctypes.c_uint64 if bits == 64 else Hash128
    return function(data, ctypes.c_size_t(len(data)), ctypes.c_uint64(seed))


def decompress(frame, bases):
    prefix = b"".join(base + bytes(-len(base) % 64) for base in bases)
    ZSTD.ZSTD_getFrameContentSize.restype = ctypes.c_uint64
    size = ZSTD.ZSTD_getFrameContentSize(frame, ctypes.c_size_t(len(frame)))
    ZSTD.ZSTD_createDCtx.restype = ctypes.c_void_p
    context = ctypes.c_void_p(ZSTD.ZSTD_createDCtx())
    output = ctypes.create_string_buffer(size)
    ZSTD.ZSTD_DCtx_refPrefix(context, prefix, ctypes.c_size_t(len(prefix)))
    sizes = ctypes.c_size_t(size), ctypes.c_size_t(len(frame))
    assert ZSTD.ZSTD_decompressDCtx(context, output, sizes[0], frame, sizes[1]) == size
    ZSTD.ZSTD_freeDCtx(context)
    return output.raw


def read_kernel(record, number):
    def params():
        return [(number(), number(), record.read(number()))[:2] for _ in range(number())]

    name = record.read(number()).decode()
    own, _hidden, _sizes = params(), params(), [number() for _ in range(6)]
    return {name: own}


def read_kernel_table(table, version):
    """Each kernel's parameters, as (offset, size)."""
    reader, kernels = Reader(table), {}
    while not reader.at_end():
        if version == 1:
            kernels |= read_kernel(reader, lambda: struct.unpack("<I", reader.read(4))[0])
            continue
        kind, record = reader.varint(), Reader(reader.string())
        if kind == 0:
            kernels |= read_kernel(record, record.varint)
    return kernels


def stream_chain(file, offset):
    """Format 2: the content of the stream's bases, and then its own."""
    reader = Reader(file)
    reader.seek(offset + 4)
    distance, frame = reader.varint(), reader.string()
    checksum = xxh3(file[offset + 4 : reader.tell()]) & 0xFFFFFFFF
    assert file[offset : offset + 4] == struct.pack("<I", checksum)
    bases = stream_chain(file, offset - distance) if distance else []
    return [*bases, decompress(frame, bases)]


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
    codec: int = field(compare=False)
    chain_length: int = field(compare=False)


class Pack:
    def __init__(self, path):
        self.directory, self.data = Path(path).parent, Path(path).read_bytes()
        magic, self.version, _, size, self.entries, self.count, self.pool, _, checksum = (
            HEADER.unpack_from(self.data)
        )
        assert (magic, size) == (b"DEVBINPK", len(self.data))
        assert self.version in (1, 2)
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

    def chains(self, index):
        """For each stream of the entry, the content of its bases and then its own."""
        strings, (offset, stored_size, _, _, codec, link, *_) = self.fields(index)
        file = self.data
        if strings[10]:
            file = (self.directory / Path(strings[10]).name).read_bytes()
            assert file.startswith(b"DEVBINSF" + struct.pack("<II", self.version, 0))
        stored = file[offset : offset + stored_size]
        if codec == 0:
            assert offset % 64 == 0
            return [[stored]]
        if self.version == 2:
            return [stream_chain(file, start) for start in (offset, link) if start]
        assert codec == 1
        bases = [] if link == NO_BASE else self.chains(link)[0]
        return [[*bases, decompress(stored, bases)]]

    def entry(self, index):
        strings, (_, _, image_size, table_size, codec, _, low, high, _, _) = self.fields(index)
        chains = self.chains(index)
        payload = decode_columns(chains[0][-1], chains[-1][-1]) if codec == 2 else chains[0][-1]
        assert len(payload) == image_size + 1 + table_size
        image, nul, table = payload[:image_size], payload[image_size], payload[image_size + 1 :]
        checksum = xxh3(image, xxh3(table), bits=128)
        assert (nul, checksum.low, checksum.high) == (0, low, high)
        words = strings[11].split("\0")[:-1]
        attributes = dict(zip(words[::2], words[1::2], strict=True))
        names = [*strings[:3], strings[8], strings[10]]
        kernels = read_kernel_table(table, self.version)
        return Entry(*names, attributes, image, kernels, codec, max(map(len, chains)))


def read_pack(path):
    pack = Pack(path)
    return [pack.entry(index) for index in range(pack.count)]

"""The column codec's decoder, from docs/pack-format.md. It shares no code with devbin."""

import io
import struct
from collections import Counter

BYTES, ZEROS, CODE, TABLE = range(4)


class Reader(io.BytesIO):
    def varint(self):
        value = shift = 0
        while (byte := self.read(1)[0]) >= 128:
            value, shift = value | (byte - 128) << shift, shift + 7
        return value | byte << shift

    def string(self):
        return self.read(self.varint())

    def at_end(self):
        return self.tell() == len(self.getbuffer())


def decode_table(size, extents, data):
    words = extents.read(1)[0]
    records = [[0] * words for _ in range(size // (4 * words))]
    for word in reversed(range(words)):
        predictor, plane_count = divmod(extents.read(1)[0], 8)
        planes = [data.read(len(records)) for _ in range(plane_count)]
        predicted = 0
        for index, record in enumerate(records):
            value = int.from_bytes(bytes(plane[index] for plane in planes), "little")
            if predictor:
                value = predicted + (-(value + 1) // 2 if value % 2 else value // 2)
                predicted = value + (record[word + 2] if predictor == 2 else 0)
            record[word] = value % 2**32
    return b"".join(struct.pack(f"<{words}I", *record) for record in records)


def decode_code(stream):
    reader = Reader(stream)
    copies, ids = Reader(reader.string()), reader.string()
    counts = Counter(ids)
    columns = {}
    for group in sorted(counts):
        width, mask = struct.unpack("<BH", reader.read(3))
        columns[group] = [
            None if mask >> byte & 1 else reader.read(1) * counts[group] for byte in range(width)
        ]
    for (mask,) in struct.iter_unpack("<H", reader.read(2 * reader.read(1)[0])):
        for group, own in columns.items():
            for byte, column in enumerate(own):
                if column is None and mask >> byte & 1:
                    own[byte] = reader.read(counts[group])
    assert reader.at_end()

    by_group = {group: zip(*own, strict=True) for group, own in columns.items()}
    rows = (bytes(next(by_group[group])) for group in ids)
    code = bytearray()
    while not copies.at_end():
        code += b"".join(next(rows) for _ in range(copies.varint()))
        size, distance = 4 * copies.varint(), 4 * copies.varint()
        for _ in range(size):
            code.append(code[-distance])
    return bytes(code) + b"".join(rows)


def decode_columns(data_stream, code_stream):
    data = Reader(data_stream)
    extents, payload = Reader(data.string()), b""
    while not extents.at_end():
        size, kind = divmod(extents.varint(), 4)
        if kind == BYTES:
            extent = data.read(size)
        elif kind == ZEROS:
            extent = bytes(size)
        elif kind == CODE:
            extent = decode_code(code_stream)
        else:
            extent = decode_table(size, extents, data)
        assert len(extent) == size
        payload += extent
    assert data.at_end()
    return payload

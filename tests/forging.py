"""Write checkpoint indexes whose checksums are right and whose contents are not."""

import struct

from graphferry.frontends.tensorflow.reading import checkpoint_index

INDEX, DATA, GRAPH = "variables/variables.index", "variables/variables.data-00000-of-00001", "saved_model.pb"
KEY = b"table/.ATTRIBUTES/VARIABLE_VALUE"


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def sealed(content, compression):
    data = content + bytes([compression])
    return data + struct.pack("<I", checkpoint_index.checksum([data]))


def block(entries, compress=None):
    """Entries of (shared bytes, key, value), under a valid checksum."""
    data = b"".join(
        varint(shared) + varint(len(key)) + varint(len(value)) + key + value for shared, key, value in entries
    )
    data += struct.pack("<II", 0, 1)
    return sealed(bytes(compress(data)), 1) if compress else sealed(data, 0)


def write_index(path, entries, repeats=1, compress=None):
    data = block(entries, compress)
    index = block([(0, b"~", varint(0) + varint(len(data) - 5))] * repeats)
    footer = (bytes(2) + varint(len(data)) + varint(len(index) - 5)).ljust(40, b"\0")
    path.write_bytes(data + index + footer + struct.pack("<Q", 0xDB4775248B80FB57))


def with_entry(original, saved, change):
    entries = checkpoint_index.read_index(original / INDEX)
    entries[KEY] = change(entries[KEY])
    write_index(saved / INDEX, [(0, *entry) for entry in entries.items()])

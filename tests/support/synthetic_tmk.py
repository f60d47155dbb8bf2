"""Writes small .tmk files from docs/tmk.md alone."""
import struct
import zlib

DEFINITIONS, EVENTS, END = 1, 2, 3
STRING, NOTE = 1, 11
HAS_BYTES, HAS_ATTRIBUTES, HAS_VALUES, HAS_NAME, HAS_NUMBERS = 1, 2, 4, 8, 128


def varints(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7f | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def chunk(kind, contents=b"", plain_size=None):
    header = struct.pack("<III", kind, len(contents), plain_size or len(contents))
    return header + struct.pack("<I", zlib.crc32(header + contents)) + contents


def definition(tag, body):
    return varints(tag, len(body)) + body


def events(count, *columns):
    return chunk(EVENTS, varints(count, len(columns), *map(len, columns)) + b"".join(columns))


def tmk(*chunks, major=1, minor=0, definitions=b""):
    return (b"\x89TMK\r\n\x1a\n" + struct.pack("<HH", major, minor) +
            chunk(DEFINITIONS, definitions + definition(STRING, b"work")) + b"".join(chunks))

"""Turns a jar into an APK, by giving it a compiled AndroidManifest.xml."""

import io
import struct
import zipfile

NONE = 0xFFFFFFFF


def chunk(kind, header, body):
    return struct.pack("<HHI", kind, 8 + len(header), 8 + len(header) + len(body)) + header + body


def string_pool(strings, utf8):
    def length(n):
        return struct.pack(">H", 0x8000 | n) if n > 127 else bytes([n])

    def encode(text):
        if utf8:
            return 2 * length(len(text)) + text.encode() + b"\0"
        return struct.pack("<H", len(text)) + text.encode("utf-16-le") + b"\0\0"

    offsets, data = b"", b""
    for text in strings:
        offsets, data = offsets + struct.pack("<I", len(data)), data + encode(text)
    header = struct.pack("<5I", len(strings), 0, utf8 << 8, 28 + len(offsets), 0)
    return chunk(0x0001, header, offsets + data + bytes(-len(data) % 4))


def manifest(package, utf8=False):
    """An attribute of the same name in Android's namespace comes first, as a decoy."""
    strings = ["package", "http://schemas.android.com/apk/res/android", "manifest", "x.y", package]
    attributes = [(1, 0, 3), (NONE, 0, 4)]
    tag = struct.pack("<II6H", NONE, 2, 20, 20, len(attributes), 0, 0, 0)
    for namespace, name, value in attributes:
        tag += struct.pack("<IIIHBBI", namespace, name, value, 8, 0, 3, value)
    resources = chunk(0x0180, b"", b"")
    start = chunk(0x0102, struct.pack("<II", 1, NONE), tag)
    return chunk(0x0003, b"", string_pool(strings, utf8) + resources + start)


def zipped(entries):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return content.getvalue()


def with_manifest(jar, content):
    with zipfile.ZipFile(io.BytesIO(jar)) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    return zipped(entries | {"AndroidManifest.xml": content})

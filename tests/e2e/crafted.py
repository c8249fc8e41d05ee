"""Boot profiles of shapes that the simulator would never make."""

import struct
import zlib

DEX_FILES, DESCRIPTORS, CLASSES, METHODS = range(4)


def profile(keys, method_ids, sections, type_ids=65535, checksum=1):
    """Version 016. `sections` has, by type, the content or each group's record after its index."""
    listing = struct.pack("<H", len(keys)) + b"".join(
        struct.pack("<IIIH", checksum, type_ids, method_ids, len(key)) + key for key in keys
    )
    plain = {DEX_FILES: listing} | sections
    for kind in plain.keys() & {CLASSES, METHODS}:
        plain[kind] = b"".join(struct.pack("<H", n) + sections[kind] for n in range(len(keys)))
    head, body = b"pro\x00016\0" + struct.pack("<I", len(plain)), b""
    for kind, content in plain.items():
        stored = zlib.compress(content)
        offset = 12 + 16 * len(plain) + len(body)
        head += struct.pack("<4I", kind, offset, len(stored), len(content))
        body += stored
    return head + body


def methods(flags, content):
    return {METHODS: struct.pack("<IH", 2 + len(content), flags) + content}


def first_classes(count, start=0):
    return {CLASSES: struct.pack("<HH", count, start) + b"\1\0" * (count - 1)}

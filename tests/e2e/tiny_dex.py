"""Builds jars with exactly the methods that a test names, which the simulator cannot."""

import io
import re
import struct
import zipfile

from e2e.recordings import varint

HEADER_BYTES = 112
PUBLIC, NATIVE = 0x1, 0x100


def dex(methods, natives=(), sizes=None):
    """Each is like "La/B;->run(IJ)V": with primitive parameters, and no result.

    A method has two bytes of instructions, or as many as `sizes` gives it.
    """
    parts = {m: re.fullmatch(r"(.*)->(.*)\((.*)\)V", m).groups() for m in [*methods, *natives]}
    ordered = sorted(parts, key=parts.get)
    classes, names, protos = (sorted({p[n] for p in parts.values()}) for n in range(3))
    types = sorted({"V", *classes, *"".join(protos)})
    strings = sorted({*types, *names})
    tables = [(strings, 4), (types, 4), (protos, 12), ([], 8), (ordered, 8), (classes, 32)]
    data = bytearray(HEADER_BYTES + sum(len(table) * size for table, size in tables))

    def add(item):
        data.extend(bytes(-len(data) % 4) + item)
        return len(data) - len(item)

    def add_code(size):
        return add(struct.pack(f"<4HII{size - 2}xH", 1, 0, 0, 0, 0, size // 2, 0x0E))

    shortest = add_code(2)
    code = {method: add_code(size) for method, size in (sizes or {}).items()}

    def define(owner):
        own = [n for n, method in enumerate(ordered) if parts[method][0] == owner]
        numbers = [0, 0, len(own), 0]
        for n in own:
            body = (
                (NATIVE, 0) if ordered[n] in natives else (PUBLIC, code.get(ordered[n], shortest))
            )
            numbers += [n if n == own[0] else 1, *body]
        members = add(b"".join(map(varint, numbers)))
        return types.index(owner), PUBLIC, 0xFFFFFFFF, 0, 0xFFFFFFFF, 0, members, 0

    def listed(letters):
        return add(struct.pack(f"<I{len(letters)}H", len(letters), *map(types.index, letters)))

    rows = [(add(varint(len(text)) + text.encode() + b"\0"),) for text in strings]
    rows += [(strings.index(name),) for name in types]
    rows += [(0, types.index("V"), listed(proto)) for proto in protos]
    for owner, name, proto in map(parts.get, ordered):
        rows += [(types.index(owner) | protos.index(proto) << 16, strings.index(name))]
    rows += map(define, classes)
    sections, at = [], HEADER_BYTES
    for table, size in tables:
        sections += [len(table), at]
        at += len(table) * size
    words = [len(data), HEADER_BYTES, 0x12345678, 0, 0, 0, *sections, len(data) - at, at]
    words += [word for row in rows for word in row]
    return struct.pack(f"<8s24x{len(words)}I", b"dex\n035\0", *words) + data[at:]


def jar(*dex_files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for number, file in enumerate(dex_files, 1):
            archive.writestr(f"classes{number if number > 1 else ''}.dex", file)
    return content.getvalue()

"""Builds simulated simpleperf recordings, in both formats, from a list of samples."""

import struct
from typing import NamedTuple

FRAMEWORK = "/system/framework/framework.jar"
LIBC = "/system/lib64/libc.so"
SYMBOL_BYTES = 0x40
# The kinds of file in perf.data, and the bits of its sample type.
ELF, DEX, UNKNOWN = 2, 3, 5
IP, THREAD, TIME, CALLCHAIN, ID, PERIOD = 1, 2, 4, 32, 64, 256


class Sample(NamedTuple):
    stack: tuple  # leaf first; each a path and a symbol, or a method of the framework
    weight: int = 1000
    pid: int = 100
    event: int = 0
    time: int = 0


def frames(sample):
    return [(FRAMEWORK, frame) if isinstance(frame, str) else frame for frame in sample.stack]


def symbol_tables(samples):
    """Each path's symbols, numbered."""
    tables = {}
    for path, symbol in (frame for sample in samples for frame in frames(sample)):
        table = tables.setdefault(path, {})
        table.setdefault(symbol, len(table))
    return tables


def varint(value):
    value &= (1 << 64) - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """Each field is a number and a value."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [varint(number << 3), varint(value)]
        else:
            value = value.encode() if isinstance(value, str) else value
            parts += [varint(number << 3 | 2), varint(len(value)), value]
    return b"".join(parts)


def sized(data):
    return struct.pack("<I", len(data)) + data


def report_of(*records):
    """Each record is a field of the Record message."""
    return b"SIMPLEPERF\1\0" + b"".join(sized(message(record)) for record in records) + bytes(4)


def report(samples, package=None, events=("cpu-clock",), processes=None):
    tables = symbol_tables(samples)
    files = {path: number for number, path in enumerate(tables)}
    records = [(5, message(*((1, event) for event in events), (2, package or "")))]
    for s in samples:
        chain = [
            (3, message((2, files[path]), (3, tables[path][name]))) for path, name in frames(s)
        ]
        records.append(
            (1, message((1, s.time), (2, s.pid + 1), *chain, (4, s.weight), (5, s.event)))
        )
    for path, table in tables.items():
        records.append((3, message((1, files[path]), (2, path), *((3, name) for name in table))))
    for pid in sorted({sample.pid for sample in samples}):
        records.append((4, message((1, pid + 1), (2, pid), (3, "worker"))))
    for pid, name in (processes or {}).items():
        records.append((4, message((1, pid), (2, pid), (3, name))))
    return report_of(*records)


def zstd(data, block=1 << 17):
    """A frame whose blocks are stored, or are runs of zeros."""
    parts = [b"\x28\xb5\x2f\xfd\0\x38"]
    for at in range(0, len(data), block):
        piece = data[at : at + block]
        is_run = piece.count(0) == len(piece)
        head = len(piece) << 3 | is_run << 1 | (at + block >= len(data))
        parts += [head.to_bytes(3, "little"), piece[:1] if is_run else piece]
    return b"".join(parts)


def record(kind, body, flags=2):
    return struct.pack("<IHH", kind, flags, 8 + len(body)) + body


def compressed(records, piece=1000):
    stream = zstd(records, 700)
    return b"".join(record(81, stream[at : at + piece]) for at in range(0, len(stream), piece))


def text(value):
    return value.encode() + b"\0"


def map_record(pid, start, size, offset, path, jit=False):
    head = struct.pack("<IIQQQ24xII", pid, pid, start, size, offset, 0x4005 if jit else 5, 0)
    return record(10, head + text(path))


def fork_record(pid, parent):
    return record(7, struct.pack("<4IQ", pid, parent, pid, parent, 0))


def sample_record(sample, addresses, flags=2):
    head = addresses[0], sample.pid, sample.pid + 1, sample.time, 50 + sample.event, sample.weight
    chain = struct.pack(f"<Q{len(addresses)}Q", len(addresses), *addresses)
    return record(9, struct.pack("<QIIQQQ", *head) + chain, flags)


def file_entry(path, kind, symbols, protobuf=False, lowest=(0, 0)):
    """`symbols` has each name's address. `lowest` is an ELF file's first address and offset."""
    if protobuf:
        listed = [
            (4, message((1, at), (2, SYMBOL_BYTES), (3, name))) for name, at in symbols.items()
        ]
        elf = [(6, message((1, lowest[1])))] if kind == ELF else []
        return sized(message((1, path), (2, kind), (3, lowest[0]), *listed, *elf))
    listed = [struct.pack("<QI", at, SYMBOL_BYTES) + text(name) for name, at in symbols.items()]
    head = text(path) + struct.pack("<IQI", kind, lowest[0], len(symbols))
    tail = {ELF: struct.pack("<Q", lowest[1]), DEX: bytes(4)}.get(kind, b"")
    return sized(head + b"".join(listed) + tail)


def perf_file(records, entries, package=None, events=("cpu-clock",), protobuf=False):
    names = "\n".join(f"{name},1,{config}" for config, name in enumerate(events))
    meta = text("event_type_info") + text(names) + text("app_package_name") + text(package or "")
    features = sorted({132 if protobuf else 128: entries, 129: meta}.items())
    ids = b"".join(struct.pack("<Q", 50 + n) for n in range(len(events)))
    kind = IP | THREAD | TIME | ID | PERIOD | CALLCHAIN
    attrs = b"".join(
        struct.pack("<IIQQQQ72xQQ", 1, 112, n, 0, kind, 0, 104 + 8 * n, 8)
        for n in range(len(events))
    )
    start = 104 + len(ids) + len(attrs)
    header = struct.pack(
        "<8s6Q16x", b"PERFILE2", 104, 128, 104 + len(ids), len(attrs), start, len(records)
    )
    header += sum(1 << number for number, _ in features).to_bytes(32, "little")
    at, table = start + len(records) + 16 * len(features), b""
    for _, content in features:
        table += struct.pack("<QQ", at, len(content))
        at += len(content)
    return header + ids + attrs + records + table + b"".join(content for _, content in features)


def perf_data(samples, package=None, events=("cpu-clock",), processes=None, **form):
    """Every process forks from one that has all maps. `form` may set `protobuf` and `compress`."""
    records, entries, addresses = [], [], {}
    for number, (path, table) in enumerate(symbol_tables(samples).items(), 1):
        start, jit = number << 32, path.startswith("[JIT")
        kind = UNKNOWN if jit else ELF if path.endswith((".so", ".oat", ".odex")) else DEX
        base = {UNKNOWN: start, DEX: 0x3000, ELF: 0x3000 - 0x1000 + 0x8000}[kind]
        symbols = {name: base + n * SYMBOL_BYTES for name, n in table.items()}
        entries.append(file_entry(path, kind, symbols, form.get("protobuf"), (0x8000, 0x1000)))
        records.append(map_record(1, start, 1 << 30, 0x3000, path, jit))
        addresses |= {(path, name): start + n * SYMBOL_BYTES + 4 for name, n in table.items()}
    records += [fork_record(pid, 1) for pid in sorted({sample.pid for sample in samples})]
    records += [record(3, struct.pack("<II", p, p) + text(n)) for p, n in (processes or {}).items()]
    records += [sample_record(s, [addresses[frame] for frame in frames(s)]) for s in samples]
    data = compressed(b"".join(records)) if form.get("compress") else b"".join(records)
    return perf_file(data, b"".join(entries), package, events, form.get("protobuf"))

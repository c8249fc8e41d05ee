"""Builds and reads Mono AOT profiles, apart from the product's code."""

import itertools
import struct
from typing import NamedTuple

HEADER = b"AOTPROFILE" + struct.pack("<i", 1 << 16)
END = bytes(5)
MVID = "0123ABCD-0000-0000-0000-000000000000"


class Type(NamedTuple):
    module: str
    name: str
    arguments: tuple | None = None


class Method(NamedTuple):
    type: Type
    name: str
    signature: str = "void()"
    parameters: int = 0
    arguments: tuple | None = None


INT = Type("mscorlib", "System.Int32")
TEXT = Type("mscorlib", "System.String")


def string(text):
    return struct.pack("<i", len(text.encode())) + text.encode()


def image_record(number, name, mvid=MVID):
    return struct.pack("<Bi", 1, number) + string(name) + string(mvid)


def type_record(number, image, name, arguments=-1):
    return struct.pack("<BiBii", 2, number, 0x12, image, arguments) + string(name)


def arguments_record(number, *types):
    return struct.pack(f"<Bii{len(types)}i", 3, number, len(types), *types)


def method_record(number, owner, name, signature="void()", parameters=0, arguments=-1):
    head = struct.pack("<Biiii", 4, number, owner, arguments, parameters)
    return head + string(name) + string(signature)


def profile(methods, first_id=0, mvid=MVID):
    """Unlike Mono's writers, this shares generic instances."""
    records, known, ids = [], {}, itertools.count(first_id)

    def once(key, record, *fields):
        if key not in known:
            known[key] = next(ids)
            records.append(record(known[key], *fields))
        return known[key]

    def arguments(types):
        if types is None:
            return -1
        return once(("arguments", types), arguments_record, *map(add_type, types))

    def add_type(of):
        image = once(of.module, image_record, of.module, mvid)
        return once(of, type_record, image, of.name, arguments(of.arguments))

    for m in methods:
        fields = add_type(m.type), m.name, m.signature, m.parameters, arguments(m.arguments)
        records.append(method_record(next(ids), *fields))
    return HEADER + b"".join(records) + END


def parse(data):
    """Returns the methods in order, and each module's MVID."""
    at, known, methods, modules = len(HEADER), {-1: None}, [], {}

    def take(form):
        nonlocal at
        values = struct.unpack_from("<" + form, data, at)
        at += struct.calcsize("<" + form)
        return values

    def text():
        return take(f"{take('i')[0]}s")[0].decode()

    while (head := take("Bi"))[0]:
        kind, number = head
        assert number not in known
        if kind == 1:
            known[number] = text()
            assert known[number] not in modules
            modules[known[number]] = text()
        elif kind == 2:
            _, image, arguments = take("Bii")
            known[number] = Type(known[image], text(), known[arguments])
        elif kind == 3:
            known[number] = tuple(known[of] for of in take(f"{take('i')[0]}i"))
        else:
            owner, arguments, count = take("iii")
            methods.append(Method(known[owner], text(), text(), count, known[arguments]))
    assert data.startswith(HEADER) and at == len(data)
    return methods, modules


def numbered(numbers, module="App"):
    return [Method(Type(module, f"{module}.Class{n // 8}"), f"Run{n}") for n in numbers]


def random_type(chance, depth=0):
    generic = depth < 3 and chance.random() < 0.3
    count = chance.randint(1, 2)
    arguments = tuple(random_type(chance, depth + 1) for _ in range(count)) if generic else None
    return Type(chance.choice(["App", "Lib"]), chance.choice(["N.A", "N.Ä", ".B/C"]), arguments)


def random_method(chance):
    arguments = (random_type(chance, 2),) if chance.random() < 0.3 else None
    signature = chance.choice(["void()", "*()(int)"])
    return Method(
        random_type(chance), chance.choice("ab"), signature, chance.randint(0, 1), arguments
    )

"""Prints a simulated Mono profile or recording, for `contrib/benchmark --axes`.

Its arguments are a name in MAKERS and a factor. With 1, the file has the size of a large real one.
"""

import random
import sys

from e2e import aot
from e2e import recordings as rec


def mono(factor):
    def method(n):
        owner = aot.Type(f"Library{n % 50}", f"Company.Product.Views.Class{n // 4}")
        generic = aot.Type("mscorlib", "System.Collections.Generic.List`1", (owner,))
        return aot.Method(owner if n % 3 else generic, f"Run{n}", "void(System.EventArgs,int)", 2)

    return aot.profile(map(method, range(6000 * factor)))


def samples(count):
    """The number of methods grows with the file, which costs more than repeating a few would."""
    chance = random.Random(1)
    names = [f"com.example.views.Class{n // 8}.run{n}" for n in range(count)]
    return [rec.Sample(tuple(chance.choices(names, k=30)), time=n) for n in range(count)]


def maps(factor):
    """Each map splits an older one, and each sample follows a fork."""
    chance = random.Random(1)
    records = [rec.map_record(1, 0, 1 << 40, 0, "a.jar")]
    for pid in range(2, 4200 * factor):
        start = chance.randrange(1 << 28) << 12
        records += [rec.map_record(pid - 1, start, 4096, 0, "a.jar"), rec.fork_record(pid, pid - 1)]
        records += [rec.sample_record(rec.Sample((), pid=pid), [start] * 8)]
    return rec.perf_file(b"".join(records), rec.file_entry("a.jar", rec.DEX, {"a.B.c": 0}), "p")


MAKERS = {
    "mono": mono,
    "report": lambda factor: rec.report(samples(3300 * factor), "p"),
    "perf-data": lambda factor: rec.perf_data(samples(2700 * factor), "p"),
    "maps": maps,
}

if __name__ == "__main__":
    name, factor = sys.argv[1:]
    sys.stdout.buffer.write(MAKERS[name](int(factor)))

"""Writes small Mono profiles and simpleperf recordings into the folder that it is given."""

import random
import sys
from pathlib import Path

from e2e import aot, apks, recordings

samples = [
    recordings.Sample((("[JIT app cache]", "a.B.c"), "a.B.d"), pid=100),
    recordings.Sample(
        (("/data/app/~~c/a.long.name.b-1/base.odex", "int a.B.e(int)"),), pid=200, event=1
    ),
]
words = samples, None, ("cpu-clock", "faults"), {100: "a.b:c", 200: "ong.name.b:sync"}
chance = random.Random(0)
for name, content in {
    "mono.aprof": aot.profile(aot.random_method(chance) for _ in range(4)),
    "manifest-8.xml": apks.manifest("a.b", utf8=True),
    "manifest-16.xml": apks.manifest("a.b"),
    "report.trace": recordings.report(*words),
    "report.trace.zst": recordings.zstd(recordings.report(*words)),
    "old.data": recordings.perf_data(*words),
    "new.data": recordings.perf_data(*words, protobuf=True, compress=True),
}.items():
    Path(sys.argv[1], name).write_bytes(content)

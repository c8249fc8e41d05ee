"""simpleperf recordings through the daemon, the client and the tool."""

import collections
import gzip
import json
import random
import struct
import unittest

from e2e import recordings as rec
from e2e.harness import DaemonTest, tool
from e2e.recordings import FRAMEWORK, LIBC, Sample, perf_data, report, zstd

APP = "com.example.longish.app"
APK = f"/data/app/~~a-b==/{APP}-c-d==/base.apk!/classes2.dex"
OAT = "/system/framework/arm64/boot.oat"
JIT = "[JIT app cache]"
# Each frame, and the method that it stands for.
FRAMES = {
    (FRAMEWORK, "a.B.run"): "a.B.run",
    (JIT, "a.B.run"): "a.B.run",
    (OAT, "java.lang.String[] a.B.run(int, a.C)"): "a.B.run",
    (APK, "a.B$1.<init>"): "a.B$1.<init>",
    (APK, "é.Ü.\x1b[0m"): "é.Ü.\\x1b[0m",
    (OAT, "a.C.get"): "a.C.get",
    (OAT, "int a.C.size() [DEDUPED]"): None,
    (OAT, "art_jni_trampoline"): None,
    (OAT, "art::Foo.bar"): None,
    (LIBC, "memcpy.part.1"): None,
}
FORMS = [
    report,
    perf_data,
    lambda *words: gzip.compress(report(*words)),
    lambda *words: zstd(perf_data(*words, protobuf=True)),
    lambda *words: perf_data(*words, compress=True),
]


class RecordingTest(DaemonTest):
    def send(self, body, device="d", **query):
        answer = self.daemon.upload(body, device, **query)
        self.assertEqual(answer.status, 200, answer.body)
        return answer.json

    def top(self, *options):
        """Each method's weight, samples and devices, in order."""
        self.answer = self.daemon.json("top", "--build=b", *options)
        return {
            m["name"]: (m["weight"], m["samples"], m["devices"]) for m in self.answer["methods"]
        }


def model(recordings, by):
    weights, counts, devices = collections.Counter(), collections.Counter(), {}
    for device, samples in recordings:
        for sample in samples:
            names = [FRAMES[frame] for frame in sample.stack if FRAMES[frame]]
            for name in names:
                devices.setdefault(name, set()).add(device)
            for name in set(names[:1] if by == "self" else names):
                weights[name] += sample.weight
                counts[name] += 1
    return {name: (weights[name], counts[name], len(devices[name])) for name in weights}


class Weights(RecordingTest):
    def test_every_form_order_and_repeat_gives_the_models_weights(self):
        self.start()
        chance = random.Random(1)

        def sample(time):
            stack = tuple(chance.choices(list(FRAMES), k=chance.randint(1, 6)))
            return Sample(stack, chance.randint(1, 10**9), time=time)

        made = [
            (f"d{n % 3}", f"p{n % 2}", [sample(99 * n + t) for t in range(25)]) for n in range(8)
        ]
        uploads = [(form, recording) for form in FORMS for recording in made]
        chance.shuffle(uploads)
        for number, (form, (device, package, samples)) in enumerate(uploads):
            self.send(form(samples, package), device)
            if number == 3:
                self.daemon.client("merge", "--build=b", "--format=simpleperf")
        for gone in None, "d0":
            if gone:
                self.daemon.client("device", "remove", gone)
            for by, package in (
                ("self", None),
                ("inclusive", None),
                ("self", "p0"),
                ("inclusive", "p1"),
            ):
                chosen = [(d, s) for d, p, s in made if d != gone and package in (None, p)]
                got = self.top(f"--by={by}", *([f"--package={package}"] if package else []))
                self.assertEqual(got, model(chosen, by))
                self.assertEqual(list(got.values()), sorted(got.values(), reverse=True))
        tool("verify", "--data-dir", self.daemon.place)

    def test_equal_stacks_at_another_time_are_another_recording(self):
        self.start()
        changed = [self.send(report([Sample(("a.B.c",), time=t)], "p")) for t in (1, 2, 1)]
        self.assertEqual([answer["changed_samples"] for answer in changed], [2, 2, 0])
        self.assertEqual(self.top(), {"a.B.c": (2000, 2, 1)})

    def test_events_stay_apart_and_switches_do_not_count(self):
        self.start()
        events = "cpu-clock:u", "sched:sched_switch", "cache-misses"
        samples = [Sample(("a.B.c",), 10**event, event=event) for event in range(3)]
        self.send(report(samples, "p", events), "x")
        self.send(perf_data(samples, "p", events), "y")
        self.send(report(samples[:1], "p", events), "z", label="ring=beta")
        self.assertEqual(self.top(), {"a.B.c": (3, 3, 3)})
        self.assertEqual(
            [e["name"] for e in self.answer["events"]], ["cache-misses", "cpu-clock:u"]
        )
        self.assertEqual(self.answer["unit"], "nanoseconds")
        self.assertEqual(self.top("--event=cache-misses"), {"a.B.c": (200, 2, 2)})
        self.assertEqual(self.answer["unit"], "events")
        self.assertEqual(self.top("--label=ring=beta"), {"a.B.c": (1, 1, 1)})
        answer = self.daemon.request("GET", "/v1/top", build="b", event="cycles")
        self.assert_refused(answer, 404, "not_found", "most devices recorded cpu-clock:u")

    def test_a_ranking_is_paged_shown_and_published(self):
        self.start()
        samples = [Sample((f"a.B.m{n}", "a.Main.main"), n * 10**8) for n in range(1, 5)]
        self.send(report([*samples, Sample(((LIBC, "read"),), 7)], "p"))
        self.assertEqual(
            list(self.top("--match=B.M", "--offset=1", "--limit=2")), ["a.B.m3", "a.B.m2"]
        )
        totals = [self.answer[key] for key in ("total", "java_weight", "all_weight", "all_samples")]
        self.assertEqual(totals, [4, 10**9, 10**9 + 7, 5])
        shown = self.daemon.client("top", "--build=b", "--by=inclusive").stdout
        self.assertRegex(shown, r"100.00% +1.00 s +4 +1 +a.Main.main\n +40.00% +400.00 ms")
        which = "--build=b", "--package=p", "--format=simpleperf"
        self.daemon.client("merge", *which, "--force-merge")
        self.daemon.client("fetch", *which, "--out", self.folder / "out")
        lines = (self.folder / "out/weights.txt").read_text().splitlines()
        self.assertEqual((len(lines), lines[1]), (6, "cpu-clock\ta.B.m4\t1" + "\t400000000\t1" * 2))
        self.assertEqual(self.daemon.json("merge", *which)["changes"][0]["methods"]["added"], 0)
        self.send(report([Sample((f"a.New.m{n}",)) for n in range(100)], "p"))
        self.assertEqual(self.daemon.json("merge", *which)["outcome"], "published")

    def test_dump_adds_up_a_packages_processes(self):
        samples = [Sample(("a.B.c", "a.B.d"), 5, pid) for pid in (100, 200)]
        path = self.file("perf.data", perf_data(samples, "p"))
        [group] = json.loads(tool("dump", "--json", path).stdout)["groups"]
        self.assertEqual((group["package"], group["java_weight"]), ("p", 10))
        self.assertEqual(
            [(m["name"], m["self"]) for m in group["methods"]], [("a.B.c", 10), ("a.B.d", 0)]
        )
        self.assertRegex(tool("dump", path).stdout, r"\n +10 +2 +10 +2  a.B.c\n")


class Packages(RecordingTest):
    def test_a_system_wide_recording_is_split_by_process(self):
        self.start(packages={"deny": ["com.secret"]})
        names = {100: APP[-15:], 200: "system_server", 300: "com.other:push", 400: "com.secret"}
        samples = [Sample(((APK, "a.B.c"),), pid, pid) for pid in (*names, 500)]
        for form in report, perf_data:
            answer = self.send(form(samples, processes=names))
            self.assertEqual(answer["packages"], ["android", APP, "com.other"])
            self.assertIn("--package names them", answer["warning"])
        self.assertEqual(self.top(f"--package={APP}"), {"a.B.c": (100, 1, 1)})
        self.assertEqual(self.top(), {"a.B.c": (600, 3, 1)})

    def test_a_name_that_was_cut_is_completed_from_the_maps(self):
        self.start()
        shop = "com.example.shopping"
        old, new = f"/data/app/{shop}-1/base.apk", f"/data/app/~~a-b==/{shop}-c-d==/oat/base.odex"
        webview = "/data/app/~~e==/com.android.webview-f==/base.apk"
        preinstalled = "/system/priv-app/Shop/Shop.apk"
        entries = rec.file_entry(FRAMEWORK, rec.DEX, {"a.B.c": 0})
        for name, paths, package in [
            (shop, [old], shop),
            (shop, [webview, new, preinstalled], shop),
            (shop, [f"/mnt/expand/0a-1b/app/{shop}-2/lib/arm64/libshop.so"], shop),
            (f"{shop}:service", [new, webview], shop),
            (f"{shop}:fourteen_bytes", [old, new], shop),
            (f"{shop}:a_long_background_service", [new], shop),
            # Where the maps do not settle it, the name stays.
            (shop, [webview], "xample.shopping"),
            (shop, [old, "/data/app/org.example.shopping-1/base.apk"], "xample.shopping"),
            (f"{shop}:a_long_background_service", [preinstalled, webview], "kground_service"),
            ("le.shopping", [old], "le.shopping"),
        ]:
            # No sample falls in the app's files, and simpleperf lists maps before names.
            records = [
                rec.map_record(100, number << 20, 0x1000, 0, path)
                for number, path in enumerate([FRAMEWORK, *paths], 1)
            ]
            records.append(rec.record(3, struct.pack("<II", 100, 100) + rec.text(name[-15:])))
            records.append(rec.sample_record(Sample(()), [1 << 20]))
            answer = self.send(rec.perf_file(b"".join(records), entries))
            self.assertEqual(answer["packages"], [package], (name, paths))

    def test_a_service_that_ran_only_the_framework_joins_its_app(self):
        self.start()
        samples = [Sample(((APK, "a.B.c"),), pid=100), Sample(("a.B.d",), pid=200)]
        names = {100: APP[-15:], 200: f"{APP}:sync"[-15:]}
        for form in report, perf_data:
            self.assertEqual(self.send(form(samples, processes=names))["packages"], [APP])

    def test_the_uploader_may_name_the_package(self):
        self.start()
        samples = [Sample(("a.B.c",))]
        self.assert_refused(self.daemon.upload(report(samples)), 400, "invalid", "give --package")
        self.assertEqual(
            self.send(report(samples, processes={100: "x"}), package="p")["packages"], ["p"]
        )
        path = self.file("own.trace", report(samples, "own"))
        shown = self.daemon.client("submit", "--build=b", "--device=e", "--package=p", path).stdout
        self.assertIn("is of own, and is stored as p", shown)
        self.assertEqual(self.top("--package=p"), {"a.B.c": (2000, 2, 2)})

    def test_what_few_devices_have_is_for_admins_only(self):
        self.start(packages={"min_devices": 2})
        self.send(report([Sample(("a.B.c",)), Sample(("rare.App.main",))], "rare"), "x")
        self.send(report([Sample(("a.B.c",))], "other"), "y")
        self.assertEqual(len(self.top("--package=rare")), 2)
        with self.daemon.connect_tcp(self.daemon.token("r", "read")) as connection:
            whole = connection.request("GET", "/v1/top", build="b")
            own = connection.request("GET", "/v1/top", build="b", package="rare")
        self.assert_refused(own, 404, "not_found", "no simpleperf recording")
        words = "--build=b", "--format=simpleperf", "--force-merge", "--out", self.folder
        self.daemon.client("merge", *words)
        for shown in whole.body, (self.folder / "weights.txt").read_bytes():
            self.assertEqual((b"a.B.c" in shown, b"rare" in shown), (True, False))


class Addresses(RecordingTest):
    def test_maps_are_replayed_in_order(self):
        self.start()
        entries = rec.file_entry(
            "a.jar", rec.DEX, {"a.A.head": 0, "a.A.mid": 0x1000, "a.A.tail": 0x2000}
        )
        entries += rec.file_entry("b.jar", rec.DEX, {"b.B.over": 0})
        kernel, user = (1 << 64) - 128, (1 << 64) - 512

        def hit(weight, pid, *addresses, flags=2):
            return rec.sample_record(Sample((), weight, pid), addresses, flags)

        records = [
            rec.map_record(1, 0x10000, 0x3000, 0, "a.jar"),
            rec.fork_record(2, 1),
            rec.map_record(1, 0x11000, 0x1000, 0, "b.jar"),
            rec.record(71, struct.pack("<Q", 3)) + b"aux",
            struct.pack("<IHH", 32772, 1, 8) + bytes(1 << 16),
            *[hit(1, 1, 0x10000), hit(2, 1, 0x11000), hit(4, 1, 0x1203F), hit(8, 2, 0x11000)],
            *[hit(16, 1, 0x12040), hit(32, 3, 0x10000), hit(64, 1, 0x13000)],
            hit(128, 1, 0x10000, kernel, 0x11000, user, 0x12000, flags=1),
            rec.map_record(1, 0x10000, 0x3000, 0, "[anon]"),
            hit(256, 1, 0x10000),
        ]
        self.send(rec.perf_file(b"".join(records), entries, "p"))
        weights = {name: figures[0] for name, figures in self.top("--by=inclusive").items()}
        self.assertEqual(weights, {"a.A.head": 1, "b.B.over": 2, "a.A.tail": 132, "a.A.mid": 8})


class BadInput(RecordingTest):
    def test_a_bad_recording_is_refused_whole_with_the_cause(self):
        self.start(limits={"inflated_bytes": "1M"})
        samples = [Sample(("a.B.c",))]
        file = (3, rec.message((2, FRAMEWORK), (3, "a.B.c")))

        def frame(*fields):
            return 1, rec.message((3, rec.message(*fields)))

        def data(records):
            return rec.perf_file(records, b"", "p")

        name = rec.record(3, bytes(8) + b"name\0")
        for body, status, words in [
            (report([Sample(((LIBC, "read"),))], "p"), 400, "simpleperf record --app PACKAGE -g"),
            (data(b""), 400, "`--remove-gaps 0` if simpleperf is that of Android 15 or later"),
            (data(b""), 400, "none of its 0 samples has a Java frame"),
            (rec.report_of(frame((2, 1)), file), 400, "refers to file 1"),
            (rec.report_of(frame((3, 1)), file), 400, "refers to symbol 1"),
            (rec.report_of(frame((3, -2)), file), 400, "refers to symbol -2"),
            (rec.report_of((1, rec.message((5, 3)))), 400, "refers to event 3"),
            (rec.report_of(file, file), 400, "file 0 stands where file 1 should"),
            (rec.report_of((1, b"\x1a\x7f")), 400, "Sample message is malformed"),
            (b"SIMPLEPERF\2\0" + bytes(4), 400, "version 2"),
            (report(samples, "p", ["new\nline"]), 400, "event's name"),
            (report(samples, "a\tb"), 400, "app's name"),
            (data(struct.pack("<IHH", 9, 0, 4)), 400, "impossible size 4"),
            (data(rec.record(9, bytes(16))), 400, "type 9 is shorter"),
            (data(name[:-1]), 400, "last record is cut short"),
            (data(rec.compressed(name[:-1])), 400, "last record is cut short"),
            (data(rec.record(81, zstd(name)[:-1])), 400, "zstd: the data is cut short"),
            (data(rec.record(81, b"not zstd")), 400, "zstd: the data is corrupt"),
            (data(rec.compressed(rec.compressed(name))), 400, "within another"),
            (data(rec.record(32774, struct.pack("<3Q", 1, 9, 9), 0)), 400, "refers to event 9"),
            (rec.perf_file(b"", rec.sized(b"x\0"), "p"), 400, "table of symbols"),
            (data(rec.record(81, zstd(bytes(2 << 20)))), 413, "limit of 1048576 bytes"),
            (gzip.compress(report(samples, "p") + bytes(2 << 20)), 413, "limit of 1048576 bytes"),
            (report([Sample(("a.B.c",), 1 << 51)], "p"), 413, "2^50"),
            (report([Sample(("a." + "b" * 5000,))], "p"), 413, "limit of 4096 bytes"),
            (report(samples, "p", map(str, range(300))), 413, "256 events"),
        ]:
            with self.subTest(words):
                code = {400: "bad_file", 413: "too_large"}[status]
                self.assert_refused(self.daemon.upload(body), status, code, words)
        for whole in report(samples, "p"), perf_data(samples, "p"):
            for size in range(10, len(whole), 7):
                self.assert_refused(self.daemon.upload(whole[:size]), 400, "bad_file")
        self.assertEqual(self.daemon.json("status")["builds"], [])


if __name__ == "__main__":
    unittest.main()

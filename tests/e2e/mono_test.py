"""Mono AOT profiles through the daemon, the client and the tool."""

import gzip
import json
import random
import socket
import struct
import threading
import unittest

from e2e import aot, database
from e2e.aot import INT, TEXT, Method, Type, numbered
from e2e.harness import DaemonTest, tool, wait_for
from e2e.recordings import zstd

LIST = "System.Collections.Generic.List`1"


class MonoTest(DaemonTest):
    def send(self, methods, device="d", package="app", build="b", **options):
        answer = self.daemon.upload(aot.profile(methods, **options), device, build, package=package)
        self.assertEqual(answer.status, 200, answer.body)
        return answer.json

    def merge(self, *options, build="b", package="app", **run_options):
        """Returns the report, and keeps the job's last result in `out`."""
        self.out = self.folder / "out"
        chosen = ["--build", build, *(["--package", package] if package else [])]
        words = ["merge", *chosen, "--format=aprof", "--out", self.out, *options]
        return self.daemon.json(*words, **run_options)

    def merged(self, *options, **which):
        self.assertEqual(self.merge("--force-merge", *options, **which)["outcome"], "published")
        return aot.parse((self.out / "profile.aotprofile").read_bytes())[0]


class Merging(MonoTest):
    def test_a_method_is_known_by_its_whole_structure(self):
        self.start()
        base = Method(Type("mscorlib", LIST, (INT,)), "Add", "void(int)", 1)
        distinct = [
            base,
            base._replace(type=Type("mscorlib", LIST, (Type("Other", INT.name),))),
            base._replace(type=base.type._replace(module="Other")),
            base._replace(parameters=2),
            base._replace(arguments=(TEXT,)),
            base._replace(arguments=()),
        ]
        self.send(distinct[:4] + [base], "one")
        self.send(distinct[::-1], "two", first_id=1 << 30)
        self.assertCountEqual(self.merged(), distinct)
        self.assertCountEqual(self.merged("--min-device-share=100"), distinct[:4])
        self.assertIn(
            f"[mscorlib] void {LIST}<System.Int32>:Add (int)\n",
            (self.out / "aot-methods.txt").read_text(),
        )

    def test_any_order_repeats_and_removals_give_the_models_bytes(self):
        self.start()
        for seed in range(4):
            chance = random.Random(seed)
            pool = [aot.random_method(chance) for _ in range(40)]
            uploads = [
                (f"{seed}-{chance.randrange(5)}", chance.sample(pool, 15)) for _ in range(12)
            ]
            gone, files = uploads[0][0], []
            kept = [upload for upload in uploads if upload[0] != gone]
            for build, sent in (f"a{seed}", uploads * 2), (f"b{seed}", kept[::-1]):
                for number, (device, methods) in enumerate(sent):
                    self.send(methods, device, build=build, first_id=number)
                    if number == 5:
                        self.merged(build=build)
                if sent[0][0] == gone:
                    self.daemon.client("device", "remove", gone)
                got = self.merged("--min-device-share=50", build=build)
                files.append((self.out / "profile.aotprofile").read_bytes())
            devices = {device for device, _ in kept}
            voters = {m: {device for device, methods in kept if m in methods} for m in pool}
            self.assertCountEqual(got, [m for m in voters if 2 * len(voters[m]) >= len(devices)])
            self.assertEqual(files[0], files[1])
        tool("verify", "--data-dir", self.daemon.place)

    def test_small_changes_are_skipped_and_nothing_replaces_no_result(self):
        self.start()
        steps = [(99, "skipped-small-delta"), (100, "published"), (199, "skipped-small-delta")]
        for count, outcome in [*steps, (200, "published")]:
            self.send(numbered(range(count)))
            self.assertEqual(self.merge()["outcome"], outcome, count)
        empty = self.merge("--force-merge", "--skip-type=.", status=1)
        self.assertEqual(empty["outcome"], "skipped-empty")
        self.assertEqual(len(aot.parse((self.out / "profile.aotprofile").read_bytes())[0]), 200)
        self.send(numbered(range(400)))
        self.assertEqual(self.merge("--max-growth=50", status=1)["outcome"], "held")

    def test_a_profile_without_methods_is_no_device(self):
        self.start()
        self.send(numbered([1]), "good")
        only_a_module = aot.HEADER + aot.image_record(0, "App") + aot.END
        for device, body in ("x", aot.profile([])), ("y", only_a_module), ("good", aot.profile([])):
            words = "submit", "--build=b", "--package=app", "--device", device
            shown = self.daemon.client(*words, self.file("empty.aprof", body)).stdout
            self.assertIn("warning: the profile has no methods", shown)
        self.assertEqual(self.merged("--min-device-share=100"), numbered([1]))
        self.assertEqual(self.merge()["devices"], 1)

    def test_an_empty_sample_that_an_earlier_version_stored_is_no_device(self):
        self.start()
        for device in "x", "y":
            self.send(numbered([1]), device)
        database.execute(self.daemon, "UPDATE samples SET items = ?", bytes(2))
        self.send(numbered([2]), "good")
        self.assertIn(numbered([2])[0], self.merged("--min-device-share=100"))
        self.assertEqual(self.merge()["devices"], 1)
        self.send(numbered([2]), "x")
        self.assertEqual(self.merge()["devices"], 2)

    def test_several_packages_give_a_frameworks_profile(self):
        self.start()
        everywhere, common, rare = numbered(range(3), "Framework")
        for package, device, methods in [
            ("one", "x", [everywhere, common, rare]),
            ("one", "y", [everywhere, common]),
            ("two", "x", [everywhere, common]),
            ("three", "z", [everywhere]),
        ]:
            self.send(methods + numbered([0], package), device, package)

        def merged(*options):
            return set(self.merged("--also-package=*", *options, package=None))

        self.assertEqual(len(merged()), 6)
        self.assertEqual(merged("--min-package-share=60"), {everywhere, common})
        self.assertEqual(merged("--min-package-share=100"), {everywhere})
        self.assertNotIn(rare, merged("--min-device-share=51"))
        self.assertIn(rare, merged("--min-package-share=100", "--always-package=one"))
        report = self.merge("--also-package=t*", package="one")
        self.assertEqual((report["devices"], report["packages"]), (3, 3))
        absent = self.merge("--also-package=four", package="one", status=1)
        self.assertIn('matches "four"', absent["error"]["message"])

    def test_builds_pool_and_a_device_still_votes_once(self):
        self.start()
        first, second, third = numbered(range(3))
        self.send([first, third], "x", build="old")
        self.send([first, second], "y", build="old", mvid="B" * 36)
        self.send([third], "x", mvid="B" * 36)
        self.assertEqual(self.merged("--also-build=old", "--min-device-share=100"), [first])
        self.assertEqual(
            aot.parse((self.out / "profile.aotprofile").read_bytes())[1], {"App": "B" * 36}
        )
        report = json.loads((self.out / "report.json").read_text())
        self.assertEqual((report["devices"], report["modules_of_several_builds"]), (2, ["App"]))

    def test_labels_choose_devices_and_rare_packages_stay_out(self):
        self.start(packages={"min_devices": 2, "deny": ["secret"]})
        for n in range(3):
            body = aot.profile(numbered([n]))
            self.daemon.upload(body, f"d{n}", package="app", label=f"odd={n % 2}")
        self.send(numbered([7], "Rare"), package="rare")
        self.assertEqual(self.send(numbered([8]), package="secret")["dropped_samples"], 1)
        self.assertEqual(self.merged("--label=odd=0"), numbered([0, 2]))
        self.assertEqual(self.merged("--also-package=*"), numbered(range(3)))
        self.assertNotIn("rare", (self.out / "report.json").read_text())

    def test_a_scheduled_job_publishes_beside_the_art_stream(self):
        job = {"every": "1s", "build": "*", "format": "aprof", "force_merge": True}
        jobs = [job | {"name": "each", "package": "*"}, job | {"name": "all", "also_package": "*"}]
        self.start(jobs=jobs)
        self.send(numbered([1]), package="one")
        self.send(numbered([2]), package="two")

        def fetched(*options):
            words = ["fetch", "--build=b", "--out", self.folder / "job", *options]
            if self.daemon.client(*words, status=None).returncode == 0:
                return aot.parse((self.folder / "job/profile.aotprofile").read_bytes())[0]
            return None

        each = "--job=each", "--package=two"
        self.assertEqual(
            wait_for(lambda: fetched("--format=aprof", *each), "a result"), numbered([2])
        )
        wait_for(
            lambda: fetched("--format=aprof", "--job=all") == numbered([1, 2]), "both packages"
        )
        self.assertIsNone(fetched(*each))

    def test_options_of_another_kind_are_refused(self):
        self.start()
        self.send(numbered([1]))
        for options, words in [
            ({"format": "aprof", "dm": True}, "dm does not go with --format aprof"),
            ({"format": "aprof", "boot_image_merge": True}, "boot_image_merge does not go"),
            ({"format": "aprof", "min_package_share": 5}, "--also-package"),
            ({"format": "aprof", "filter_module": "[a-z-[aeiou]]"}, "-[ is not supported"),
            ({"skip_module": "App"}, "add --format aprof"),
        ]:
            body = json.dumps({"build": "b", "package": "app"} | options).encode()
            self.assert_refused(
                self.daemon.request("POST", "/v1/merges", body), 400, "invalid", words
            )


class Filters(MonoTest):
    OWN = Type("App", "App.Page")
    METHODS = [
        Method(OWN, "Show", "int(int,int)", 2),
        Method(Type("mscorlib", LIST, (OWN,)), "Add"),
        Method(Type("Lib", ".<Module>"), "Größe"),
    ]

    def test_a_merge_and_convert_keep_the_same_methods(self):
        self.start()
        self.send(self.METHODS)
        source = self.file("in.aprof", aot.profile(self.METHODS))
        for options, kept in [
            (["--skip-module=^App$"], [1, 2]),
            (["--filter-module=^App", "--filter-module=^Lib"], [0, 2]),
            (["--filter-type=List\\`\\d\\<App"], [1]),
            (["--filter-module=^(?!App).+"], [1, 2]),
            (["--filter-type=(?i)^app[\\w.]+$"], [0]),
            (["--skip-type=^Lib\\.<"], [0, 1]),
            (["--filter-method=^int App.Page:Show \\(int,int\\)$"], [0]),
            (["--filter-type=Page", "--skip-method=:Show"], [1]),
        ]:
            with self.subTest(options):
                wanted = [self.METHODS[n] for n in kept]
                self.assertCountEqual(self.merged(*options), wanted)
                tool("convert", "--format=aprof", *options, source, "-o", self.folder / "cut")
                self.assertEqual(aot.parse((self.folder / "cut").read_bytes())[0], wanted)
        self.assertIn("leaves no method out", self.merge("--skip-module=Typo")["warnings"][0])

    def test_a_catastrophic_pattern_is_an_error(self):
        self.start()
        self.send(self.METHODS)
        pattern = "^(.*.*)*[~@]"
        body = {"build": "b", "package": "app", "format": "aprof", "skip_method": pattern}
        answer = self.daemon.request("POST", "/v1/merges", json.dumps(body).encode())
        self.assert_refused(answer, 400, "invalid", "--skip-method: the pattern takes too much")
        source = self.file("in.aprof", aot.profile(self.METHODS))
        self.assertIn(
            "too much work", tool("dump", "--skip-method", pattern, source, status=1).stderr
        )

    def test_dump_lists_sections(self):
        source = self.file("in.aprof", gzip.compress(aot.profile(self.METHODS)))
        self.assertEqual(
            tool("dump", "--skip-count=1", "--take-count=1", source).stdout.splitlines(),
            [
                *["Modules:", f"\t{aot.MVID} mscorlib", f"\t{aot.MVID} App"],
                *["Types:", "\tApp.Page", f"\t{LIST}<App.Page>"],
                *["Methods:", f"\tvoid {LIST}<App.Page>:Add ()", "Summary:"],
                *[f"\t{name:9}{n:10}  (of 3)" for name, n in (("Modules:", 2), ("Types:", 2))],
                "\tMethods:          1  (of 3)",
            ],
        )
        dump = json.loads(tool("dump", "--json", "--methods", source).stdout)
        self.assertEqual(
            dump["methods"][2], {"name": "void Lib.<Module>:Größe ()", "module": "Lib"}
        )
        self.assertEqual((dump["summary"]["types"], "types" in dump), (3, False))

    def test_the_tool_explains_what_it_cannot_do(self):
        mono, art = self.file("in.aprof", aot.profile(self.METHODS)), self.file("empty.prof", b"")
        for words, status, message in [
            (["dump", "--filter-module=[a-z-[aeiou]]", mono], 2, "-[ is not supported"),
            (["dump", "--take-count=-1", mono], 2, "whole number"),
            (["dump", "--skip-module=x", art], 1, "for a Mono profile"),
            (["convert", "--format=015", mono, "-o", self.folder / "x"], 1, "no other format"),
            (["convert", "--format=aprof", art, "-o", self.folder / "x"], 1, "for a Mono profile"),
        ]:
            self.assertIn(message, tool(*words, status=status).stderr)


def nested(levels, width):
    """Each level is a generic type over `width` of the level below."""
    records = [aot.image_record(0, "m"), aot.type_record(1, 0, "N.T")]
    for n in range(1, 2 * levels, 2):
        records += [
            aot.arguments_record(n + 1, *[n] * width),
            aot.type_record(n + 2, 0, "N.G", n + 1),
        ]
    return records


class BadInput(MonoTest):
    def test_a_bad_file_is_refused_whole_with_the_cause(self):
        self.start(limits={"inflated_bytes": "4M"})
        good = aot.profile(numbered(range(20)))
        image, owner = aot.image_record(0, "m"), aot.type_record(1, 0, "N.T")
        wide = nested(12, 2) + [aot.method_record(100 + n, 25, "f") for n in range(200)]
        for records, status, words in [
            ([image, aot.method_record(1, 7, "f")], 400, "refers to type 7"),
            ([image, aot.method_record(1, 0, "f")], 400, "refers to type 0"),
            ([image, owner, aot.arguments_record(2, 2)], 400, "refers to type 2"),
            ([image, image], 400, "the id 0 is taken"),
            ([image, aot.type_record(1, 0, "NoDot")], 400, "no dot"),
            ([image, aot.type_record(1, 0, "N.\0")], 400, "zero byte"),
            ([image, owner.replace(b"\x12", b"\x11")], 400, "type tag 0x11"),
            ([struct.pack("<Bii", 1, 0, -2)], 400, "-2 is negative"),
            ([struct.pack("<Bii", 3, 0, (1 << 31) - 1)], 400, "refers to type 0"),
            ([struct.pack("<Bi", 9, 0)], 400, "unknown kind 9"),
            (nested(65, 1), 413, "nest deeper than the limit of 64"),
            (nested(60, 2), 413, "limit of 65536 bytes"),
            (wide, 413, "limit for a file of this size"),
        ]:
            with self.subTest(words):
                answer = self.daemon.upload(aot.HEADER + b"".join(records) + aot.END)
                self.assert_refused(
                    answer, status, {400: "bad_file", 413: "too_large"}[status], words
                )
        for size in 12, 14, 40, len(good) - 5, len(good) - 1:
            self.assert_refused(self.daemon.upload(good[:size]), 400, "bad_file", "cut short")
        self.assert_refused(
            self.daemon.upload(b"AOTPROFILE\1\0\1\0"), 400, "bad_file", "version 1.1"
        )
        self.assert_refused(
            self.daemon.upload(zstd(good + bytes(5 << 20))), 413, "too_large", "zstd"
        )
        self.assert_refused(self.daemon.upload(good, package="a:b"), 400, "invalid", "colon")
        self.assert_refused(self.daemon.upload(good, boot=1), 400, "invalid", "Mono profile")
        self.assertEqual(self.daemon.json("status")["builds"], [])

    def test_what_is_just_within_the_limits_merges(self):
        self.start()
        deepest = (
            aot.HEADER + b"".join([*nested(64, 1), aot.method_record(500, 129, "f")]) + aot.END
        )
        for body in deepest + b"ignored", zstd(deepest):
            self.assertEqual(self.daemon.upload(body, package="app").json["kind"], "mono")
        self.assertEqual(self.merged(), aot.parse(deepest)[0])


class Pull(MonoTest):
    def profiler(self, reply):
        """Serves one connection on loopback, and returns its port."""
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))

        def serve():
            with server.accept()[0] as connection:
                if connection.recv(64) == b"save\n":
                    connection.sendall(reply)

        threading.Thread(target=serve, daemon=True).start()
        return f"--port={server.getsockname()[1]}"

    def test_a_profile_goes_to_a_file_or_an_upload(self):
        self.start()
        reply, out = aot.profile(numbered(range(3000))), self.folder / "pulled.aprof"
        self.daemon.client("pull", self.profiler(reply), "--out", out)
        self.assertEqual(out.read_bytes(), reply)
        words = "pull", self.profiler(reply), "--build=b", "--device=d", "--package=app"
        self.assertEqual(self.daemon.json(*words, env={"TMPDIR": self.folder})["methods"], 3000)
        self.assertEqual(len(self.merged()), 3000)
        self.assertEqual(list(self.folder.glob("pulled-*")), [])

    def test_a_profile_that_the_daemon_does_not_get_is_kept(self):
        reply = aot.profile(numbered([1]))
        words = "pull", self.profiler(reply), "--build=b", "--device=d"
        done = self.daemon.client(*words, status=75, env={"TMPDIR": self.folder})
        [kept] = self.folder.glob("pulled-*")
        self.assertEqual(kept.read_bytes(), reply)
        self.assertIn(f"kept as {kept}", done.stderr)

    def test_a_failed_pull_says_why_and_leaves_the_file(self):
        out, whole = self.file("old.aprof", "old"), aot.profile(numbered([1]))
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        for options, words in [
            ([self.profiler(b"")], "empty"),
            ([self.profiler(aot.profile([]))], "has no methods"),
            ([self.profiler(whole[:-3])], "stops short"),
            ([self.profiler(b"HTTP/1.1 400")], "not a Mono profile"),
            ([f"--port={silent}", "--timeout=1"], "no reply in time"),
            ([f"--port={closed.getsockname()[1]}"], "adb forward"),
        ]:
            self.assertIn(
                words, self.daemon.client("pull", *options, "--out", out, status=1).stderr
            )
        self.assertEqual(out.read_text(), "old")
        self.daemon.client("pull", self.profiler(whole), "--build=b", status=2)


if __name__ == "__main__":
    unittest.main()

"""The kinds of file that go into a stream and come out of it, and the packages that may."""

import gzip
import unittest
import zipfile

from e2e import model
from e2e.apks import zipped
from e2e.harness import tool
from e2e.merging import MergeTest, bare_profile

VERSIONS = ["001", "005", "009", "010", "015"]


def keys_of(profile):
    return [group["key"] for group in model.dump(profile)["groups"]]


class AppFilesTest(MergeTest):
    @classmethod
    def setUpClass(cls):
        (cls.apk,), cls.profiles = cls.simulate("--app", "--devices=5")

    def setUp(self):
        super().setUp()
        self.start()

    def convert(self, profile, form, *options):
        out = self.folder / f"converted-{next(self.numbers)}"
        tool("convert", f"--format={form}", "--apk", self.apk, *options, profile, "-o", out)
        return out

    def facts(self, *profiles):
        facts = set().union(*(model.read_facts(path, self.apk)[None] for path in profiles))
        return {fact for fact in facts if fact[0] != "call"}

    def test_all_versions_mix_in_one_sample(self):
        self.register("--package=app", self.apk)
        files = [self.convert(*pair) for pair in zip(self.profiles, VERSIONS, strict=True)]
        for path, version in zip(files, VERSIONS, strict=True):
            self.send(path, package="app")
            result = self.app()
            self.assertEqual(result.report["profiles"][0]["version"], version)
        self.assertEqual(self.facts(result.folder / "primary.prof"), self.facts(*files))
        self.assertEqual(result.report["samples"], len(keys_of(self.profiles[0])))

    def test_a_version_without_the_id_counts_needs_the_code(self):
        self.send(self.convert(self.profiles[0], "010"), package="app")
        self.assertIn("type", self.app(format="015", status=1).report["error"]["message"])
        self.send(bare_profile("015", [("split_a.apk", 1, [1], [])]), package="app")
        self.assertIn("is in version 010, since 015 needs", self.app().warnings)
        self.register("--package=app", self.apk)
        self.assertEqual(self.app(format="015").report["profiles"][0]["lost"], {})

    def test_each_format_is_what_the_tool_converts_to_and_names_its_losses(self):
        self.register("--package=app", self.apk)
        self.send_all(self.profiles, package="app")
        newest = self.app().folder / "primary.prof"
        for version in VERSIONS:
            result = self.app(format=version)
            self.assertEqual(
                result.bytes("primary.prof"), self.convert(newest, version).read_bytes()
            )
            lost = result.report["profiles"][0]["lost"]
            self.assertEqual("call_sites" in lost, version == "001")
            self.assertEqual("method_flags" in lost, version < "009")
            self.assertEqual(result.warnings.count(" lost "), len(lost))

    def test_wrappers_change_nothing(self):
        plain = self.profiles[0].read_bytes()
        dm = zipped({"primary.prof": plain})
        apk = zipped({"AndroidManifest.xml": "", "assets/dexopt/baseline.prof": plain})
        results = set()
        for number, body in enumerate([plain, gzip.compress(plain), dm, gzip.compress(dm), apk]):
            self.send(body, package=f"app{number}")
            results.add(self.app(package=f"app{number}").bytes("primary.prof"))
        self.assertEqual(len(results), 1)

    def test_a_dm_is_named_after_the_apk(self):
        self.register("--package=app", self.file("shop-1.2.apk", self.apk.read_bytes()))
        self.send_all(self.profiles, package="app")
        result = self.app(dm=True)
        with zipfile.ZipFile(result.folder / "shop-1.2.dm") as dm:
            self.assertEqual(dm.read("primary.prof"), result.bytes("primary.prof"))
        self.assertEqual(keys_of(result.folder / "primary.prof"), keys_of(self.profiles[0]))

    def test_text_goes_in_once_the_code_is_known_and_comes_out_the_same(self):
        text = self.convert(self.profiles[0], "text", "--inline-caches").read_text()
        body = f"\ufeffLno/Such;\n{text}".replace("\n", " \r\n").encode()
        self.assert_refused(self.daemon.upload(body, package="app"), 400, "bad_file", "build add")
        self.register("--package=app", self.apk)
        answer = self.send(body, package="app", list_unmatched=1)
        self.assertEqual(answer["unmatched"], [{"line": 1, "text": "Lno/Such;"}])
        self.assertIn("+]", text)
        self.assertEqual(self.app(inline_caches=True).lines("baseline-prof.txt"), text.splitlines())
        malformed = self.daemon.upload(b"La;\nHLa;->f(\n", package="app")
        self.assert_refused(malformed, 400, "bad_file", "line 2")

    def test_a_result_too_large_for_art_says_so(self):
        groups = [(f"split_{n}.apk", n, range(65000), []) for n in range(6)]
        self.send(bare_profile("015", groups, 65000), package="app")
        self.assertIn("primary.prof is too large for ART", self.app().warnings)

    def test_a_pulled_tree(self):
        places = ["cur/0/app", "ref/app", "cur/10/other"]
        for place, profile in zip(places, self.profiles, strict=False):
            (self.folder / "phone" / place).mkdir(parents=True)
            self.file(f"phone/{place}/primary.prof", profile.read_bytes())
            self.file(f"phone/{place}/split.prof", b"")
        self.daemon.client("submit", "--build=b", "--device=d", self.folder / "phone")
        for package, sent in ("app", self.profiles[:2]), ("other", self.profiles[2:3]):
            merged = self.app(package=package).folder / "primary.prof"
            self.assertEqual(self.facts(merged), self.facts(*sent))

    def test_a_manifest_labels_its_devices_and_a_bad_row_stops_it_all(self):
        rows = ["\ufeffFile;Device;Build;Package;RAM"]
        rows += [f"{path};d{n};b;app;{n % 2}" for n, path in enumerate(self.profiles)]
        bad = self.file("bad.csv", "\r\n".join([*rows, "lost.prof;d9;b;app;0"]))
        self.assertIn("line 7", self.daemon.client("submit", "--manifest", bad, status=1).stderr)
        self.assertEqual(self.daemon.json("status")["devices"], 0)
        self.daemon.client("submit", "--manifest", self.file("lab.csv", "\r\n".join(rows)))
        merged = self.app(label="ram=1").folder / "primary.prof"
        self.assertEqual(self.facts(merged), self.facts(*self.profiles[1::2]))


class BootFilesTest(MergeTest):
    def send_packages(self, device, packages, method_ids=1000, **query):
        groups = [(f"a.jar:{package}", 1, [1], [1]) for package in packages]
        return self.send(bare_profile("016", groups, method_ids), device=device, **query)

    def packages_in(self, result):
        return [key.removeprefix("a.jar:") for key in keys_of(result.folder / "boot.prof")]

    def test_the_package_parameter_annotates_what_has_no_annotation(self):
        self.start()
        groups = [("a.jar", 1, [1], []), ("a.jar:p", 1, [2], []), ("a.jar:q", 1, [3], [])]
        self.send(bare_profile("016", groups), package="p")
        result = self.boot()
        self.assertEqual(self.packages_in(result), ["p", "q"])
        self.assertEqual((result.report["samples"], result.report["files"][0]["methods"]), (2, 3))

    def test_each_system_server_jar_has_a_file(self):
        self.start()
        jars, profiles = self.simulate()
        self.register(*jars)
        self.send_all(profiles)
        before = self.boot(method_threshold=0, class_threshold=0, jars="core-icu4j.jar").texts
        self.register("--system-server", jars[0].with_name("core-icu4j.jar"))
        after = self.boot(force_merge=False).texts
        self.assertEqual(after["core-icu4j.art-profile"], before["boot-image-profile.txt"])
        self.assertFalse({*after["boot-image-profile.txt"]} & {*after["core-icu4j.art-profile"]})

    def test_a_receiver_in_another_jar_is_one_receiver_in_either_version(self):
        self.start()
        jars, older = self.simulate("--format=012", "--methods=8000", "--devices=6")
        newer = [self.folder / path.name for path in older]
        for old, new in zip(older, newer, strict=True):
            tool("convert", "--format=016", "--apk", jars[0].parent, old, "-o", new)
        mixes = {"new": newer, "old": older, "mixed": older[:3] + newer[3:]}
        for build, profiles in mixes.items():
            self.register(*jars, build=build)
            self.send_all(profiles, build=build)
        for threshold in 0, 50:
            options = {"inline_caches": True, "receiver_threshold": threshold}
            expected, *mixed = (self.boot(build=build, **options).texts for build in mixes)
            for texts in mixed:
                self.assert_same_files(texts, expected, options)
        as_text = "convert", "--format=text", "--boot", "--inline-caches", "--apk", jars[0].parent
        old, new = (self.boot(build=build).folder / "boot.prof" for build in ("old", "new"))
        self.assertTrue(tool(*as_text, old, "-o-").stdout == tool(*as_text, new, "-o-").stdout)

    def test_a_union_too_large_for_art_keeps_the_commonest_packages(self):
        """In version 012 each of these groups takes 1.9 MB, and ART loads 100."""
        self.start()
        packages = [f"p{n:02}" for n in range(56)]
        self.send_packages("d", packages, 1_000_000)
        self.send_packages("e", packages[3:], 1_000_000)
        result = self.boot(format="012")
        self.assertEqual(self.packages_in(result), packages[3:])
        self.assertEqual((result.report["packages_trimmed"], result.report["packages"]), (3, 56))
        self.assertIn("lacks 3 of 56 packages", result.warnings)

    def test_patterns_that_are_too_slow_are_refused_wherever_they_are_used(self):
        jars, profiles = self.simulate("--devices=1", "--methods=20000")
        self.start()
        self.register(*jars)
        self.send_all(profiles)
        slow = "".join(f"HL**a**{number}**->*\n" for number in range(20000))
        rules = self.file("slow", slow)
        self.assert_refused(
            self.daemon.upload(slow.encode(), boot=1), 413, "too_large", "each name"
        )
        for command in "merge", "what-if":
            words = command, "--build=b", "--boot-image-merge", "--exclude", rules
            self.assertRegex(self.daemon.client(*words, status=1).stderr, "slow: .* each name")

    def test_a_rare_package_is_named_in_no_result(self):
        self.start(packages={"min_devices": 2})
        self.send_packages("d", ["common", "secret"])
        self.send_packages("e", ["common"])
        self.send(bare_profile("016", [("secret.apk:secret", 2, [1], [])]))
        result = self.boot()
        self.assertEqual(self.packages_in(result), ["common"])
        self.assertEqual(result.report["packages_hidden"], 1)
        self.assertNotIn(b"secret", result.bytes("report.json"))
        self.send(bare_profile("015", [("base.apk", 1, [1], [])]), package="secret")
        for merge in self.app, self.boot:
            held = merge(package="secret", status=1)
            self.assertEqual((held.report["gate"], held.names), ("min_package_devices", set()))
        self.daemon.client("release", "--build=b", "--package=secret", status=1)

    def test_package_lists_drop_samples_before_they_are_stored(self):
        self.start(packages={"allow": ["com.*", "android"], "deny": ["com.bank*"]})
        packages = ["android", "com.bank.app", "com.shop", "org.game"]
        self.assertEqual(self.send_packages("d", packages)["dropped_samples"], 2)
        self.send(bare_profile("015", [("base.apk", 1, [1], [])]), package="com.bank.app")
        self.daemon.reload({})
        self.assertEqual(self.packages_in(self.boot()), ["android", "com.shop"])
        self.assertEqual(
            self.app(package="com.bank.app", status=1).report["error"]["code"], "not_found"
        )
        self.send_packages("d", packages)
        self.assertEqual(self.packages_in(self.boot()), packages)

    def test_an_upload_past_a_quota_stores_nothing_and_costs_nothing(self):
        daemon = self.start(token_quota={"builds": 1, "keys": 3})
        with daemon.connect_tcp(daemon.token("t", "submit")) as connection:
            for build, packages, code in [
                ("b", "pq", "ok"),
                ("b", "prs", "quota"),
                ("c", "p", "quota"),
                ("b", "pqs", "ok"),
            ]:
                body = bare_profile("016", [(f"a.jar:{p}", 1, [1], []) for p in packages])
                answer = connection.request("POST", "/v1/uploads", body, build=build, device="d")
                self.assertEqual(answer.code, code, packages)
        self.assertEqual(self.packages_in(self.boot()), ["p", "q", "s"])
        self.assert_merge_fails('no build "c"', build="c")


if __name__ == "__main__":
    unittest.main()

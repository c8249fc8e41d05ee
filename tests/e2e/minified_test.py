"""Minified apps, from `build add --mapping` to text files, answers and recordings."""

import json
import unittest

from e2e import database
from e2e.harness import tool, wait_for
from e2e.merging import MergeTest
from e2e.recordings import Sample, report
from e2e.tiny_dex import dex, jar

ADD, CLEAR, LOG = "Lshop/Cart;->add(I)V", "Lshop/Cart;->clear()V", "Lshop/Util;->log()V"
RAW = ["La;->a()V", "La;->a(I)V", "La;->b()V", "La;->b(I)V"]
# Both versions have all the raw names, and no source method keeps its own.
MAPPINGS = {
    "v1": """shop.Cart -> a:
    1:4:int shop.Price.cents():12:15 -> a
    1:4:void clear():30 -> a
    5:6:void add(int):40:41 -> a
    void shop.Util.log() -> b
    void old(int) -> b
""",
    "v2": """shop.Cart -> a:
    void clear() -> b
    void add(int) -> b
    void shop.Util.log() -> a
    void fresh(int) -> a
""",
}


def marker(version):
    return b'~~R8{"pg-map-id":"%s"}\0' % version.encode()


class MinifiedTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()

    def apk(self, version):
        return self.file(f"{version}.apk", jar(dex(RAW) + marker(version)))

    def mapping(self, version, text=None):
        return self.file(f"{version}.txt", f"# pg_map_id: {version}\n{text or MAPPINGS[version]}")

    def add(self, version, *words, mapped=True, build="b"):
        """Returns the APK's status."""
        mapping = ["--mapping", self.mapping(version)] if mapped else []
        answer = self.register("--package=app", *mapping, *words, self.apk(version), build=build)
        return answer["jars"][0]["status"]

    def compile(self, version, lines):
        """A binary profile, as a device makes one without knowing the mapping."""
        out = self.folder / f"{version}.prof"
        text = self.lines_file(lines)
        tool("convert", "--format=015", "--apk", self.apk(version), text, "-o", out)
        return out

    def run_app(self, version, *raw_lines, **query):
        self.send(self.compile(version, raw_lines), package="app", **query)

    def text(self, **options):
        self.result = self.app(**options)
        return self.result.lines("baseline-prof.txt")

    def ask(self, *words):
        return self.daemon.json(*words, "--build=b", "--package=app")

    def refusal(self, *words):
        return self.daemon.client("build", "add", "b", "--package=app", *words, status=1).stderr


class Publisher(MinifiedTest):
    def test_it_cannot_change_the_mapping_of_code_that_has_samples(self):
        token = self.daemon.token("ci", "publish")

        def add(text, build):
            with self.daemon.connect_tcp(token) as peer:
                sent = peer.request("POST", "/v1/mappings", self.mapping("v1", text).read_bytes())
                query = {"build": build, "name": "v1.apk", "package": "app"} | sent.json
                body = self.apk("v1").read_bytes()
                return peer.request("POST", "/v1/builds/jars", body, **query).code

        right, wrong = MAPPINGS["v1"], MAPPINGS["v2"]
        self.assertEqual([add(wrong, "b"), add(right, "b")], ["ok", "ok"])
        self.run_app("v1", "HLa;->a(I)V")
        self.assertEqual([add(wrong, "b"), add(wrong, "c")], ["forbidden"] * 2)
        self.assertEqual([add(right, "b"), add(right, "c")], ["ok", "ok"])
        self.assertEqual(self.text(), [f"H{ADD}"])
        for build in "bc":
            self.daemon.client("build", "unregister", build, "v1.apk")
        self.add("v1", mapped=False)
        self.assertEqual(add(wrong, "b"), "forbidden")


class Names(MinifiedTest):
    def setUp(self):
        super().setUp()
        self.run_app("v1", "HSLa;->a()V", "HLa;->b()V", "La;", "[La;")

    def test_text_has_source_names_and_the_binary_profile_raw_ones(self):
        self.add("v1")
        wanted = [f"H{LOG}", f"HS{CLEAR}", "Lshop/Cart;", "[Lshop/Cart;"]
        self.assertEqual(self.text(), wanted)
        self.assertNotIn("Gradle", self.result.warnings)
        binary = self.result.folder / "primary.prof"
        self.assertIn("class [La;", tool("dump", binary).stdout)
        words = "convert", "--format=text", "--apk", self.apk("v1"), binary, "-o-"
        self.assertEqual(tool(*words, "--mapping", self.mapping("v1")).stdout.split(), wanted)
        self.assertIn("give --mapping", tool(*words).stderr)

    def test_without_a_mapping_the_report_says_what_gradle_needs(self):
        self.add("v1", mapped=False)
        self.assertEqual(self.text(), ["HLa;->b()V", "HSLa;->a()V", "La;", "[La;"])
        self.assertRegex(self.result.warnings, "Gradle needs .*--mapping")

    def test_rules_and_text_uploads_take_source_names(self):
        self.add("v1")
        self.send(b"SLshop/Cart;->old(I)V\n", package="app", device="text")
        lines = self.text(include=[f"P{ADD}"], exclude=["Lshop/Util;->**(**)**", "[Lshop/Cart;"])
        self.assertEqual(lines, [f"HS{CLEAR}", "Lshop/Cart;", f"P{ADD}", "SLshop/Cart;->old(I)V"])

    def test_questions_take_source_names(self):
        self.add("v1")
        for typed, name in ("shop.Cart.clear", CLEAR), (LOG, LOG), ("[Lshop/Cart;", "[Lshop/Cart;"):
            self.assertEqual([item["name"] for item in self.ask("why", typed)["items"]], [name])
        self.assertEqual([item["name"] for item in self.ask("search", "Util")["items"]], [LOG])

    def test_a_mapping_is_added_kept_and_replaced(self):
        self.add("v1", mapped=False)
        self.app()
        self.assertEqual(self.add("v1"), "replaced")
        self.assertIn(f"HS{CLEAR}", self.text(force_merge=False))
        self.assertEqual(self.add("v1"), "unchanged")
        self.assertEqual(self.add("v1", mapped=False), "unchanged")
        self.assertEqual(self.app(force_merge=False).outcome, "skipped-small-delta")
        other = self.mapping("v1", "shop.Basket -> a:\n")
        self.register("--package=app", "--mapping", other, self.apk("v1"))
        self.assertIn("Lshop/Basket;", self.text(force_merge=False))

    def test_an_update_that_becomes_the_builds_own_keeps_its_mapping(self):
        self.add("v1", "--update")
        self.add("v1", mapped=False)
        self.assertIn(f"HS{CLEAR}", self.text())

    def test_an_apk_of_another_build_lends_its_mapping(self):
        self.add("v1", build="store")
        self.add("v1", build="newer", mapped=False)
        self.assertIn(f"HS{CLEAR}", self.text())

    def test_a_mapping_stays_as_long_as_a_jar_or_a_result_has_it(self):
        def sweep():
            self.daemon.request("POST", "/v1/mappings", b"un.Used -> a:\n")
            database.execute(self.daemon, "UPDATE dex_entries SET wanted = 0")
            before = entries()
            self.add("v1", build="spare", mapped=False)
            self.daemon.client("build", "remove", "spare")
            wait_for(lambda: entries() < before, "the sweep")
            return entries()

        def entries():
            return database.execute(self.daemon, "SELECT count(*) FROM dex_entries")[0][0]

        self.add("v1")
        self.app()
        [(first,)] = database.execute(self.daemon, "SELECT id FROM results")
        other = self.mapping("v1", "shop.Basket -> a:\n")
        self.register("--package=app", "--mapping", other, self.apk("v1"))
        self.assertEqual(sweep(), 3)
        old = self.daemon.json("why", "shop.Cart.clear", f"--result={first}")
        self.assertEqual(old["items"][0]["name"], CLEAR)
        self.assertIn("Lshop/Basket;", self.text())

    def test_a_backup_has_the_mapping_and_verify_checks_it(self):
        self.add("v1")
        backup = self.folder / "backup"
        tool("backup", "--data-dir", self.daemon.place, "--out", backup)
        self.daemon = self.new_daemon("restored")
        tool("restore", backup, self.daemon.place)
        self.start()
        self.assertIn(f"HS{CLEAR}", self.text())
        self.daemon.stop()
        tool("verify", self.daemon.place)
        damage = "UPDATE dex_entries SET size = 9 WHERE sha256 IN (SELECT mapping FROM jars)"
        database.execute(self.daemon, damage)
        done = tool("verify", self.daemon.place, status=1)
        self.assertIn("the mapping of the registered v1.apk", done.stdout + done.stderr)

    def test_a_database_of_the_first_schema_takes_a_mapping(self):
        self.add("v1", mapped=False)
        self.app()
        self.daemon.stop()
        newer, self.daemon = self.daemon, self.new_daemon("old")
        database.copy_into_first_schema(newer, self.daemon)
        self.start()
        self.assertEqual(self.daemon.json("why", "a.b", "--result=1")["items"][0]["name"], RAW[2])
        self.assertEqual(self.add("v1"), "replaced")
        self.assertIn(f"HS{CLEAR}", self.text(force_merge=False))
        changes = self.daemon.client("diff", "1", "2", "--json").stdout
        self.assertIn("shop", changes)


class Refusals(MinifiedTest):
    def tearDown(self):
        self.assertEqual(self.daemon.json("builds")["builds"], [])

    def test_a_mapping_with_another_id(self):
        words = "--mapping", self.mapping("v2"), self.apk("v1")
        self.assertIn("its pg_map_id is v2, and that of v1.apk is v1", self.refusal(*words))
        done = tool("dump", *words[:2], "--apk", words[2], self.compile("v1", RAW), status=1)
        self.assertIn("of another APK", done.stderr)

    def test_the_mapping_of_a_release_with_its_debug_build(self):
        debug = self.file("debug.apk", jar(dex([CLEAR])))
        self.assertIn(
            "it renames Lshop/Cart;", self.refusal("--mapping", self.mapping("v1"), debug)
        )

    def test_another_apps_mapping_without_an_id(self):
        apk = self.file("a.apk", jar(dex([f"Lp{n}/a;->a()V" for n in range(60)])))
        lines = [f"other.Class{n} -> q{n}.a:\n" for n in range(60)]
        refusal = self.refusal("--mapping", self.file("other.txt", "".join(lines)), apk)
        self.assertIn("it lists 0 of the 60 minified classes", refusal)

    def test_a_malformed_or_missing_mapping(self):
        bad = self.mapping("v1", "shop.Cart -> a:\n    void clear(\n")
        self.assertIn("v1.txt: line 3", self.refusal("--mapping", bad, self.apk("v1")))
        self.assertIn("gone.txt", self.refusal("--mapping=gone.txt", self.apk("v1")))

    def test_a_mapping_past_the_limit(self):
        self.daemon.reload({"limits": {"jar_bytes": 50}})
        self.assertIn("jar_bytes", self.refusal("--mapping", self.mapping("v1"), self.apk("v1")))

    def test_a_digest_that_names_no_mapping(self):
        body = self.apk("v1").read_bytes()
        query = {"build": "b", "name": "v1.apk", "mapping": "0" * 64}
        answer = self.daemon.request("POST", "/v1/builds/jars", body, **query)
        self.assert_refused(answer, 404, "not_found", "no mapping has that digest")


class Pooling(MinifiedTest):
    def pool(self, old_mapped, new_mapped):
        self.add("v1", build="v1", mapped=old_mapped)
        self.add("v2", mapped=new_mapped)
        self.run_app("v1", "HLa;->a()V", "HLa;->b()V", "HLa;->b(I)V", build="v1", device="old")
        self.run_app("v2", "SLa;->b(I)V", device="new")
        return self.text(also_build="v1")

    def assert_left_out(self):
        [entry] = self.result.report["left_out"]
        self.assertEqual((entry["build"], entry["reason"]), ("v1", "minified-without-mapping"))
        self.assertIn("as the app is minified", self.result.warnings)
        self.assertNotIn("match no registered", self.result.warnings)
        self.assertEqual(self.result.report["devices"], 1)

    def test_versions_pool_by_source_name(self):
        self.assertEqual(self.pool(True, True), [f"H{CLEAR}", f"H{LOG}", f"S{ADD}"])
        self.assertEqual(self.result.report["dropped_names"]["methods"], 1)
        dump = json.loads(tool("dump", "--json", self.result.folder / "primary.prof").stdout)
        hot = [RAW[m["index"]] for m in dump["groups"][0]["methods"] if "hot" in m["flags"]]
        self.assertEqual(hot, ["La;->a()V", "La;->b()V"])

    def test_an_update_pools_too(self):
        self.add("v2")
        self.add("v1", "--update")
        self.run_app("v1", "HLa;->a(I)V")
        self.assertEqual(self.text(), [f"H{ADD}"])

    def test_not_without_mappings(self):
        self.assertEqual(self.pool(False, False), ["SLa;->b(I)V"])
        self.assert_left_out()

    def test_not_without_the_old_mapping(self):
        self.assertEqual(self.pool(False, True), [f"S{ADD}"])
        self.assert_left_out()

    def test_not_without_the_new_mapping(self):
        self.assertEqual(self.pool(True, False), ["SLa;->b(I)V"])
        self.assert_left_out()

    def test_the_same_dex_file_needs_no_mapping(self):
        self.add("v1", build="v1", mapped=False)
        self.add("v1", mapped=False)
        self.run_app("v1", "HLa;->a()V", build="v1")
        self.assertEqual(self.text(also_build="v1"), ["HLa;->a()V"])

    def test_an_app_that_r8_left_its_names_needs_no_mapping(self):
        for build in "v1", "b":
            apk = self.file("base.apk", jar(dex([CLEAR]) + marker(build)))
            self.register("--package=app", apk, build=build)
        self.send(f"H{CLEAR}\n".encode(), package="app", build="v1")
        self.assertEqual(self.text(also_build="v1"), [f"H{CLEAR}"])
        self.assertEqual(self.result.warnings, "")


class Recordings(MinifiedTest):
    SHARED = "shop.Cart.add|shop.Cart.clear"

    def record(self, weights, package="app", **query):
        body = report([Sample((name,), weight) for name, weight in weights.items()], package)
        self.send(body, **query)
        return body

    def top(self, *words):
        methods = self.daemon.json("top", "--build=b", *words)["methods"]
        return {m["name"]: (m["self"]["weight"], m["devices"]) for m in methods}

    def test_frames_are_renamed_in_their_own_app_only(self):
        body = self.record({"a.a": 7, "android.os.Looper.loop": 2})
        self.record({"a.a": 1}, "other")
        self.assertEqual(self.top()["a.a"], (8, 1))
        self.add("v1")
        own = {self.SHARED: (7, 1), "android.os.Looper.loop": (2, 1)}
        self.assertEqual(self.top("--package=app"), own)
        self.assertEqual(self.top(), own | {"a.a": (1, 1)})
        dump = tool("dump", "--mapping", self.mapping("v1"), self.file("perf", body)).stdout
        self.assertIn(self.SHARED, dump)

    def test_each_build_has_its_own_names_and_a_device_counts_once(self):
        self.add("v1", build="v1")
        self.add("v2")
        self.record({"a.a": 7}, build="v1")
        self.record({"a.b": 5})
        self.run_app("v2", "La;")
        measured = self.ask("why", CLEAR, "--also-build=v1")["items"][0]["measured"]
        self.assertEqual(measured["name"], self.SHARED)
        self.assertEqual((measured["self"]["weight"], measured["devices"]), (12, 1))

    def test_a_mapping_makes_the_weights_publish_again(self):
        self.record({"a.a": 7})
        self.app(format="simpleperf")
        self.add("v1")
        result = self.app(format="simpleperf", force_merge=False)
        self.assertIn(f"\t{self.SHARED}\t", result.lines("weights.txt")[1])

    def test_frames_join_with_all_their_methods(self):
        self.add("v1")
        self.run_app("v1", "La;")
        self.record({"a.a": 1, "a.b": 99})
        admitted = ["HLshop/Cart;->old(I)V", f"H{LOG}", "Lshop/Cart;"]
        self.assertEqual(self.text(admit_costly=50), admitted)
        measured = self.ask("why", CLEAR)["items"][0]["measured"]
        self.assertEqual((measured["name"], measured["overloads"]), (self.SHARED, 2))


if __name__ == "__main__":
    unittest.main()

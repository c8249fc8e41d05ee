"""A device whose samples are far beyond all others' takes no part, and honest variety does."""

import random
import struct
import unittest

from e2e import aot, crafted, recordings
from e2e.harness import DATABASE, Daemon, tool
from e2e.merging import MergeTest, bare_profile
from safety.fleets import FleetTest, made_up, set_aside

# The seeds try the rule, which is the same on each database and under a sanitizer.
SEEDS = range(2 if DATABASE or Daemon.is_sanitized() else 8)


class OutlierTest(FleetTest):
    def setUp(self):
        super().setUp()
        self.start()
        self.add_fleet()
        self.honest = self.boot()

    def crowd(self, device="odd", **query):
        self.send(self.dex["okhttp.jar"].profile(made_up(1500), [1], [1]), device=device, **query)

    def assert_only_set_aside(self, words, *devices, **options):
        result = self.boot(**options)
        self.assertEqual(list(set_aside(result)), list(devices))
        self.assertIn(words, set_aside(result)[devices[0]])
        self.assertEqual(result.report["devices"], 10)
        self.assert_same_result(result, self.honest)
        return result

    def test_made_up_packages_are_subtracted_and_named(self):
        self.crowd()
        result = self.assert_only_set_aside("It has 1500 packages", "odd")
        self.assertFalse(result.report["recounted"])
        self.assertIn("The device odd is set aside", result.warnings)
        [item] = [i for i in self.daemon.json("attention")["items"] if i["kind"] == "set_aside"]
        self.assertRegex(item["message"], "odd.*1500 packages")
        self.assertEqual(item["command"], "fleetprof device set-aside odd")
        metrics = self.daemon.metrics()
        self.assertEqual(metrics["devices_set_aside"], 1)
        self.assertTrue(any('device="odd"' in m and "1500 packages" in m for m in metrics))
        asked = self.daemon.json("what-if", "--build=b")
        self.assertEqual((asked["devices"], asked["set_aside"]), (10, result.report["set_aside"]))

    def test_packages_that_come_over_days_or_with_honest_samples(self):
        self.send(self.profiles[0], device="odd")
        for day in range(15):
            self.send(self.dex["core-oj.jar"].profile(made_up(20, 20 * day), [1]), device="odd")
        self.assert_only_set_aside("packages", "odd")

    def test_packages_that_are_spread_over_pooled_builds(self):
        for n in range(20):
            profile = self.dex["okhttp.jar"].profile(made_up(20, 20 * n), range(20))
            self.send(profile, device="odd", build=f"b{n}")
        self.assert_only_set_aside("It has 400 packages", "odd", also_build="b*")

    def test_a_few_packages_that_only_raise_the_top_vote(self):
        self.send(self.dex["okhttp.jar"].profile(made_up(30), [1], [1]), device="odd")
        self.assert_only_set_aside("30 nearly empty packages", "odd")

    def test_a_jar_that_is_split_among_pooled_builds(self):
        dex = self.dex["services.jar"]
        self.register(*self.jars, build="light")
        for n in range(8):
            self.send(dex.profile(["android"], range(100)), device=f"d{n}", build="light")
            part = dex.profile(["android"], range(n, dex.method_ids, 8))
            self.send(part, device="odd", build=f"part-{n}")
        result = self.boot(build="light", also_build="part-*", jars="services.jar")
        self.assertIn(f"{dex.method_ids} items of services.jar", set_aside(result)["odd"])

    def test_two_devices_do_not_cover_for_each_other(self):
        self.crowd("odd-1")
        self.crowd("odd-2")
        self.assert_only_set_aside("1500 packages", "odd-1", "odd-2")

    def test_a_third_is_found_once_an_admin_has_set_one_aside(self):
        for n in range(3):
            self.crowd(f"odd-{n}")
        self.assertEqual(set_aside(self.boot()), {})
        self.daemon.client("device", "set-aside", "odd-2")
        self.assert_only_set_aside("1500 packages", "odd-0", "odd-1", "odd-2")

    def test_every_method_of_a_jar(self):
        for name in "services.jar", "framework.jar":
            dex = self.dex[name]
            self.send(dex.profile(["android"], range(dex.method_ids)), device="odd")
            self.assert_only_set_aside(f"methods and classes of {name}", "odd")
            self.daemon.client("device", "remove", "odd")

    def test_a_jars_methods_spread_over_packages(self):
        dex = self.dex["services.jar"]
        packages = made_up(30)
        profile = dex.profile(packages, lambda p: range(packages.index(p) % 3, dex.method_ids, 3))
        self.send(profile, device="odd")
        self.assert_only_set_aside("methods and classes of services.jar", "odd")

    def test_a_jar_full_of_call_sites(self):
        dex = self.dex["services.jar"]
        sites = b"".join(struct.pack("<HB", pc, 7) for pc in range(1000))
        record = crafted.methods(1, (struct.pack("<HH", 1, 1000) + sites) * 100)
        key = b"services.jar:android"
        body = crafted.profile([key], dex.method_ids, record, dex.type_ids, dex.checksum)
        self.send(body, device="odd")
        self.assert_only_set_aside("100100 items of services.jar", "odd")

    def test_one_package_that_is_far_larger_than_any_other(self):
        dex = self.dex["core-oj.jar"]
        self.register(*self.jars, build="light")
        for n in range(8):
            self.send(dex.profile(made_up(20), range(100)), device=f"d{n}", build="light")
        self.send(dex.profile(["android"], range(3000)), device="odd", build="light")
        self.assertIn("3000 methods and classes in one", set_aside(self.boot(build="light"))["odd"])

    def test_samples_that_match_no_jar_are_not_held_against_a_device(self):
        junk = self.dex["framework.jar"].profile(made_up(600), [1], checksum=1)
        self.send(junk, device=self.profiles[0].stem)
        result = self.boot()
        self.assertEqual(set_aside(result), {})
        self.assert_same_files(result.texts, self.honest.texts)

    def test_a_few_chosen_devices_are_compared_with_all(self):
        self.crowd(label="ring=beta")
        self.send_all(self.profiles[:3], label="ring=beta")
        result = self.boot(label="ring=beta")
        self.assertEqual((list(set_aside(result)), result.report["devices"]), (["odd"], 3))

    def standing(self, device):
        [entry] = self.daemon.json("devices", "--match", device)["devices"]
        return entry["standing"]

    def test_an_option_or_an_admin_lets_it_in(self):
        self.crowd()
        spoiled = self.boot(admit_outliers=True, job="all")
        self.assertEqual((spoiled.report["devices"], set_aside(spoiled)), (11, {}))
        self.assertLess(len(spoiled.lines("boot-image-profile.txt")), 5)
        self.assert_only_set_aside("packages", "odd")
        self.assertEqual(self.standing("odd"), "outlier")

        self.daemon.client("device", "admit", "odd")
        self.assertEqual(self.standing("odd"), "admitted")
        self.assertEqual(self.daemon.metrics()["devices_set_aside"], 0)
        self.assert_same_result(self.boot(), spoiled)

        self.daemon.client("device", "reset", "odd")
        self.assert_only_set_aside("packages", "odd")

    def test_an_admin_sets_a_device_aside_and_takes_that_back(self):
        self.send(self.profiles[0], device="lab")
        self.daemon.client("device", "set-aside", "lab", "--reason", "It runs a monkey.")
        result = self.assert_only_set_aside("It runs a monkey.", "lab", admit_outliers=True)
        self.assertEqual(result.report["set_aside"][0]["by"], "admin")
        self.assertEqual(self.standing("lab"), "set-aside")
        self.assertIn("It runs a monkey.", self.daemon.client("attention").stdout)
        self.assertIn("device set-aside", self.daemon.client("audit").stdout)
        self.daemon.client("device", "reset", "lab")
        self.assertEqual(self.boot().report["devices"], 11)
        self.assertIn('"lab"', self.daemon.client("device", "admit", "lba", status=1).stderr)

    def test_the_list_has_packages_votes_and_clones(self):
        self.crowd()
        self.send(self.dex["okhttp.jar"].profile(made_up(1500), [2], [1]), device="other")
        for methods in [1], [1, 2]:
            self.send(self.dex["okhttp.jar"].profile(["a", "b"], methods), device="twin-1")
        self.send(self.dex["okhttp.jar"].profile(["b", "a"], [1, 2]), device="twin-2")
        figures = {
            d["name"]: (d["packages"], d["votes"], d["clones"], d["clone_of"])
            for d in self.daemon.json("devices")["devices"]
        }
        self.assertEqual(figures["odd"], (1500, 3000, 0, None))
        self.assertEqual(figures["twin-1"], (2, 4, 1, "twin-2"))
        self.assertEqual(figures["twin-2"], (2, 4, 1, "twin-1"))

    def arbitrary_upload(self, rng):
        dex = rng.choice(list(self.dex.values()))
        count = int(2 ** rng.uniform(0, 10))
        packages = [*made_up(count - 1, rng.randrange(100)), "android"]
        size = int(min(dex.method_ids, 100_000 // count) ** rng.random())
        checksum = rng.choice([dex.checksum] * 4 + [1])
        return dex.profile(packages, rng.sample(range(dex.method_ids), size), checksum=checksum)

    def test_one_or_two_arbitrary_devices_have_a_bounded_effect(self):
        def top(result):
            return result.report["selections"][0]["top_method_votes"]

        devices = self.daemon.json("devices")["devices"]
        most_packages = max(device["packages"] for device in devices)
        honest_lines = set(self.honest.lines("art-profile"))
        outcomes = set()
        for seed in SEEDS:
            rng = random.Random(seed)
            names = {f"odd-{n}" for n in range(rng.choice([1, 2]))}
            for name in sorted(names):
                self.send(self.arbitrary_upload(rng), device=name, label="odd=yes")
                for _ in range(rng.randrange(3)):
                    self.send(self.arbitrary_upload(rng), device=name)
            with self.subTest(seed=seed):
                result = self.boot()
                aside = set(set_aside(result))
                admitted = len(names - aside)
                outcomes.add(admitted == 0)
                self.assertEqual(result.outcome, "published")
                self.assertLessEqual(aside, names)
                self.assertLessEqual(
                    top(result), top(self.honest) + admitted * (15 * most_packages + 10)
                )
                gained = set(result.lines("art-profile")) - honest_lines
                self.assertLessEqual(len(gained), admitted * (len(honest_lines) * 15 + 2000))
                for name in aside:
                    self.daemon.client("device", "remove", name)
                self.assert_same_result(result, self.boot(admit_outliers=True))
            for name in names - aside:
                self.daemon.client("device", "remove", name)
        self.assertEqual(outcomes, {True, False})


class HonestVarietyTest(FleetTest):
    def send_device(self, rng, build, device, packages):
        """Users differ threefold in how much they do, and packages in how much code they run."""
        use = rng.uniform(1, 3)
        for name in "core-oj.jar", "services.jar":
            dex = self.dex[name]
            names = ["android"] + made_up(packages - 1) * (name != "services.jar")
            sizes = {
                p: int(use * rng.uniform(20, 60)) * (8 if p == "android" else 1) for p in names
            }
            profile = dex.profile(names, lambda p, sizes=sizes: range(sizes[p]))
            self.send(profile, device=device, build=build)

    def test_varied_fleets_lose_no_device(self):
        self.start()
        for seed in SEEDS:
            rng, build = random.Random(seed), f"fleet-{seed}"
            count, usual = rng.choice([8, 10, 12, 20, 30]), rng.choice([2, 5, 20])
            self.register(*self.jars, build=build)
            for n in range(count):
                is_heavy = n < max(count // 10, 1)
                packages = 10 * usual if is_heavy else rng.randint(usual, 2 * usual)
                self.send_device(rng, build, f"d{n}", packages)
            small = self.dex[rng.choice(["okhttp.jar", "bouncycastle.jar"])]
            alone = small.profile(made_up(usual), range(rng.randrange(small.method_ids // 2)))
            self.send(alone, device=f"d{count - 1}", build=build)
            result = self.boot(build=build)
            self.assertEqual((result.report["devices"], set_aside(result)), (count, {}), seed)

    def test_a_simulated_device_with_more_days_stays(self):
        self.start()
        self.add_fleet()
        for day in range(1, 4):
            options = "--devices=1", "--packages=6", "--methods=90000", f"--day={day}"
            self.send_all(self.simulate(*options)[1])
        self.assertEqual(set_aside(self.boot()), {})


class AppTest(MergeTest):
    """No code is registered, so all that is known of the app comes from the devices."""

    USUAL = (("base.apk", 7, range(200), range(60)),)

    def profile(self, version, groups=USUAL, method_ids=5000, type_ids=1000):
        source = self.file("in.prof", bare_profile("015", groups, method_ids, type_ids))
        tool("convert", "--format", version, source, "-o", self.folder / "out.prof")
        return (self.folder / "out.prof").read_bytes()

    def assert_no_effect(self, honest, odd, **options):
        build = f"b{next(self.numbers)}"
        for n, body in enumerate(honest):
            self.send(body, device=f"d{n}", build=build, package="app")
        before = self.app(build=build, **options)
        self.send(odd, device="odd", build=build, package="app")
        after = self.app(build=build, **options)
        self.assertEqual(after.bytes("primary.prof"), before.bytes("primary.prof"))
        return after

    def test_the_version_and_the_id_counts_are_those_of_most_devices(self):
        self.start()
        old, new, oldest = (self.profile(version) for version in ("010", "015", "005"))
        one = [("base.apk", 7, [1], [])]
        few_types = self.profile("015", one, type_ids=1)
        self.assert_no_effect([old] * 3, new)
        self.assert_no_effect([new] * 3, old)
        self.assert_no_effect([old] * 3, few_types)
        self.assert_no_effect([old] * 3 + [new] * 2, few_types, format="015")
        self.assert_no_effect([new] * 3, self.profile("015", one, method_ids=9))
        self.assert_no_effect([oldest] * 3, self.profile("010", one, method_ids=9))

    def test_junk_dex_files_do_not_crowd_out_the_apps(self):
        self.start()
        junk = [(f"x{n}.apk", 100 + n, [1], []) for n in range(255)]
        old, new = self.profile("010"), self.profile("015")
        result = self.assert_no_effect([old] * 10, self.profile("010", junk))
        self.assertIn("255 dex files", set_aside(result)["odd"])
        # Too few devices to tell an outlier.
        result = self.assert_no_effect([old] * 3, self.profile("010", junk))
        self.assertIn("only one or two devices have (255)", result.warnings)
        self.assert_no_effect([new] * 3, self.profile("005", junk[:1]))
        self.assert_no_effect([old] * 3, self.profile("015", junk[:7], method_ids=1 << 20))

    def test_a_split_that_one_device_has_is_kept(self):
        self.start()
        for n in range(10):
            split = [("split_maps.apk", 8, range(900), [])] * (n == 0)
            self.send(self.profile("015", [*self.USUAL, *split]), device=f"d{n}", package="app")
        self.assertEqual(self.app().report["files"][0]["methods"], 1100)

    def test_a_device_that_lists_the_whole_app(self):
        self.start()
        everything = self.profile("015", [("base.apk", 7, range(5000), range(1000))])
        result = self.assert_no_effect([self.profile("015")] * 10, everything)
        self.assertIn("6000 methods and classes of one dex file,", set_aside(result)["odd"])

    def test_a_larger_sample_of_a_larger_dex_file_does_not_hide_a_full_one(self):
        self.start()
        for n in range(10):
            self.send(self.profile("015", [("base.apk", 7, range(900), [])]), device=f"d{n}")
        self.send(self.profile("015", [("base.apk", 7, range(5000), [])]), device="odd")
        self.send(self.profile("015", [("base.apk", 8, range(5001), [])], 60000), device="odd")
        self.assertEqual(list(set_aside(self.merge(force_merge=True))), ["odd"])

    def test_a_reason_names_no_file_that_is_not_the_platforms(self):
        self.start()
        for n in range(10):
            rare = [("clinic.jar:com.clinic", 2, range(5000), [])] * (n == 0)
            groups = [("a.jar:android", 1, range(2000), []), *rare]
            self.send(bare_profile("016", groups, 5000), device=f"d{n}")
        self.assertNotIn("clinic", set_aside(self.boot())["d0"])


class OtherKindsTest(MergeTest):
    def assert_set_aside(self, usual, odd, form, words):
        self.start()
        for n in range(8):
            self.send(usual, device=f"d{n}", package="app")
        before = self.app(format=form)
        self.send(odd, device="odd", package="app")
        after = self.app(format=form)
        self.assertIn(words, set_aside(after)["odd"])
        self.assertEqual(after.report["files"], before.report["files"])

    def test_a_mono_profile_of_made_up_methods(self):
        methods = [aot.Method(aot.INT, f"Run{n}") for n in range(5000)]
        self.assert_set_aside(aot.profile(methods[:50]), aot.profile(methods), "aprof", "items")

    def test_a_recording_of_absurd_weight(self):
        usual = recordings.report([recordings.Sample(("a.B.c",), 1000)])
        odd = recordings.report([recordings.Sample(("a.B.d",), 1 << 49)])
        self.assert_set_aside(usual, odd, "simpleperf", "weight of cpu-clock")


if __name__ == "__main__":
    unittest.main()

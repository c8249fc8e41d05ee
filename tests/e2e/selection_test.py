"""Holds merges with seeded random options against the naive model."""

import itertools
import os
import random
import unittest

from e2e import model
from e2e.harness import tool
from e2e.merging import MergeTest

SEEDS = range(int(os.environ.get("FLEETPROF_MODEL_SEEDS", "20")))
PACKAGES = ["android", "com.android.systemui", "com.android.launcher3", "odd", "absent"]
FLEET = "--devices=6", "--packages=5", "--methods=2500"


def some(rng, choices, most):
    return rng.sample(sorted(choices), rng.randint(1, most))


def random_rules(rng, code):
    """The wildcard for methods names only some with code, as it would pass over others."""
    classes = [name for name in code.jar_of if "->" not in name]
    methods = [name for name in code.jar_of if "->" in name]
    return [
        *some(rng, classes, 20),
        *(rng.choice(["H", "S", "HP", ""]) + name for name in some(rng, methods, 150)),
        *(name[: rng.randint(12, 20)] + rng.choice(["*", "**"]) for name in some(rng, classes, 2)),
        "PLjava/**;-><in?t>(**)V",
    ]


def shared_options(rng, code):
    return {
        "hot_threshold": rng.choice([50, 66.6667, 75, 100]),
        "startup_threshold": rng.choice([10, 50, 100]),
        "post_startup_threshold": rng.choice([10, 50, 100]),
        "include": random_rules(rng, code),
        "exclude": random_rules(rng, code),
    }


def boot_options(rng, code):
    thresholds = ["method", "class", "clean_class", "preloaded_class"]
    classes = [model.dotted(name) for name in code.jar_of if "->" not in name]
    options = shared_options(rng, code) | {
        **{f"{name}_threshold": rng.choice([0, 20, 25, 33, 50, 100]) for name in thresholds},
        "special_package": [f"{name}:{rng.randint(0, 30)}" for name in some(rng, PACKAGES, 3)],
        "preloaded_classes_denylist": some(rng, classes, 50),
        "upgrade_startup_to_hot": False,
        "min_package_share": rng.choice([20, 33.3333, 50, 100]),
        "always_package": some(rng, PACKAGES[1:], 2),
        "jars": [*some(rng, ["core-*", "services.jar", "*o*.jar"], 2), "framework.jar"],
        "skip_jars": some(rng, ["core-oj.jar", "serv*", "okhttp.jar"], 2),
    }
    options = {key: value for key, value in options.items() if rng.random() < 0.4}
    return options | {"jars": ["services.jar"], "skip_jars": []} if rng.random() < 0.15 else options


def app_options(rng, code):
    options = shared_options(rng, code) | {
        "min_device_share": rng.choice([14.2857, 14.2858, 30, 50, 100]),
        "receiver_threshold": rng.choice([20, 50, 100]),
    }
    return {key: value for key, value in options.items() if rng.random() < 0.5}


def margins(rng):
    return {"margin": rng.choice([0, 5, 12.5, 40]), "entry_margin": rng.choice([0.5, 10, 40])}


class ModelTest(MergeTest):
    """Release 1 has run for two days; some devices have moved on to release 2."""

    kind = ()
    query = {}

    @classmethod
    def setUpClass(cls):
        cls.jars, cls.day_0 = cls.read_fleet()
        _, cls.day_1 = cls.read_fleet("--day=1", "--first=2", "--devices=4")
        cls.new_jars, cls.upgraded = cls.read_fleet("--release=2", "--first=4", "--devices=3")
        cls.code, cls.new_code = model.read_code(cls.jars), model.read_code(cls.new_jars)

    @classmethod
    def read_fleet(cls, *options):
        jars, profiles = cls.simulate(*FLEET, *cls.kind, *options)
        return jars, {path: model.read_facts(path, *jars) for path in profiles}

    def setUp(self):
        super().setUp()
        self.start()

    def add_build(self, build, jars, *fleets):
        self.register(
            *(f"--{key}={value}" for key, value in self.query.items()), *jars, build=build
        )
        for fleet in fleets:
            self.send_all(fleet, build=build, **self.query)

    def odd_fleet(self, annotation, **query):
        """Sends a text profile from a device whose letters disagree with the others'."""
        rng = random.Random(1)
        methods = sorted(name for name in self.code.jar_of if "->" in name)
        lines = [annotation + rng.choice("HSP") + name for name in rng.sample(methods, 900)]
        path = self.lines_file(lines)
        self.send(path, device=path.stem, **query)
        return {path: model.read_facts(path, *self.jars)}

    @staticmethod
    def ballots(*fleets, devices=None):
        uploads = [(path.stem, facts) for fleet in fleets for path, facts in fleet.items()]
        return model.cast(upload for upload in uploads if not devices or upload[0] in devices)


class BootModelTest(ModelTest):
    def check(self, ballots, code, options, **more):
        result = self.boot(**options, **more)
        self.assert_same_files(result.texts, model.boot_files(ballots, code, options), options)
        self.assertEqual(result.report["devices"], len({device for device, _ in ballots}))
        return result

    def test_any_options(self):
        self.add_build("b", self.jars, self.day_0, self.day_1)
        ballots = self.ballots(self.day_0, self.day_1, self.odd_fleet("{odd}", boot=1))
        results = {str(self.check(ballots, self.code, {}).texts)}
        for seed in SEEDS:
            options = boot_options(random.Random(seed), self.code)
            results.add(str(self.check(ballots, self.code, options).texts))
        self.assertGreater(len(results), len(SEEDS) // 2)

    def test_margins_against_a_file_or_the_last_result(self):
        self.add_build("old", self.jars, self.day_0)
        self.add_build("b", self.jars, self.day_1)
        before, after = self.ballots(self.day_0), self.ballots(self.day_1)
        for seed in SEEDS[::2]:
            rng = random.Random(seed)
            options = boot_options(rng, self.code) | {"jars": ["*o*.jar"]}
            last = self.check(before, self.code, options, build="old").texts
            baselines = {
                "baseline": last["boot-image-profile.txt"],
                "preloaded_baseline": last["preloaded-classes"],
            }
            options |= margins(rng)
            self.check(after, self.code, options | baselines, job=f"job-{seed}")
            both = self.boot(**options, build="old", also_build="b").texts
            ballots = self.ballots(self.day_0, self.day_1)
            expected = model.boot_files(ballots, self.code, options | baselines)
            self.assert_same_files(both, expected, seed)

    def test_named_outputs_are_the_merges_that_they_stand_for(self):
        self.add_build("b", self.jars, self.day_0)
        shared = {"method_threshold": 30, "special_package": ["android:20"]}
        outputs = {
            "art": {"jars": ["core-*"], "method_threshold": 60},
            "rest": {"skip_jars": ["core-*"], "special_package": []},
            "server": {"jars": ["services.jar"]},
        }
        result = self.boot(**shared, outputs=[{"name": n} | outputs[n] for n in outputs])
        expected = {
            f"{name}/{file}": lines
            for name, options in outputs.items()
            for file, lines in model.boot_files(
                self.ballots(self.day_0), self.code, shared | options
            ).items()
        }
        self.assert_same_files(result.texts, expected)

    def test_pooling_builds(self):
        self.add_build("week-1", self.jars, self.day_0)
        self.add_build("week-2", self.new_jars, self.upgraded)
        self.add_build("next", self.new_jars)
        ballots = self.ballots(self.day_0, self.upgraded)
        for seed in SEEDS[::2]:
            options = boot_options(random.Random(seed), self.new_code)
            build = ["week-2", "next"][seed // 2 % 2]
            result = self.check(ballots, self.new_code, options, build=build, also_build="week-*")
        gone = {fact[1] for facts in ballots.values() for fact in facts} - {*self.new_code.jar_of}
        methods = sum("->" in name for name in gone)
        self.assertGreater(methods, 0)
        dropped = {"methods": methods, "classes": len(gone) - methods}
        self.assertEqual(result.report["dropped_names"], dropped)

    def test_pooling_tallies_gives_the_bytes_of_a_recount(self):
        self.add_build("week-1", self.jars, list(self.day_0)[:4])
        self.add_build("week-2", self.jars, list(self.day_0)[4:])
        self.add_build("next", self.new_jars)
        self.send(next(iter(self.upgraded)), device="early", build="next")
        options = {"build": "next", "also_build": "week-*", "inline_caches": True}
        options |= {"hot_threshold": 60, "receiver_threshold": 40, "method_threshold": 30}
        quick = self.boot(**options)
        # The same samples on a second build add no vote.
        self.send_all(list(self.day_0)[:1], build="week-2")
        slow = self.boot(**options)
        self.assertEqual([result.report["recounted"] for result in (quick, slow)], [False, True])
        for field in "files", "devices", "dropped_names", "selections":
            self.assertEqual(quick.report[field], slow.report[field])

    def test_pooling_some_devices_that_are_on_one_build_or_several(self):
        weeks = [self.day_0, self.day_1, self.upgraded]
        for week, jars in enumerate([self.jars, self.jars, self.new_jars]):
            self.add_build(f"week-{week}", jars, weeks[week])
        self.add_build("next", self.new_jars)
        names = sorted({path.stem for week in weeks for path in week})
        for name in names:
            self.send(b"", device=name, build="next", label=[f"name={name}"])
        for seed in SEEDS[::2]:
            rng = random.Random(seed)
            devices = rng.sample(names, rng.randint(1, len(names)))
            options = boot_options(rng, self.new_code)
            pooled = {"build": "next", "also_build": "week-*"}
            labels = [f"name={name}" for name in devices]
            ballots = self.ballots(*weeks, devices=devices)
            self.check(ballots, self.new_code, options, **pooled, label=labels)

    def test_pooling_a_mainline_update(self):
        self.add_build("b", self.jars, self.day_0, self.upgraded)
        self.register("--update", *self.new_jars)
        for seed in SEEDS[::4]:
            options = boot_options(random.Random(seed), self.code)
            result = self.check(self.ballots(self.day_0, self.upgraded), self.code, options)
            self.assertTrue(result.report["recounted"])

    def test_labels(self):
        self.add_build("b", self.jars)
        labels = {}
        for number, path in enumerate(self.day_0):
            labels[path.stem] = {f"ram={number % 3}", f"site={number % 2}"}
            self.send(path, device=path.stem, label=["ram=old", "gone=soon"])
            self.send(b"", device=path.stem, label=[*labels[path.stem], "gone="])
        for seed in SEEDS[::4]:
            rng = random.Random(seed)
            rams, sites = some(rng, ["ram=0", "ram=1", "ram=2"], 2), [f"site={rng.randint(0, 1)}"]
            devices = {name for name, own in labels.items() if own & {*rams} and own & {*sites}}
            ballots = self.ballots(self.day_0, devices=devices)
            self.check(ballots, self.code, boot_options(rng, self.code), label=rams + sites)
        for skipped, recounted in (["ram=2"], False), (["ram=0", "site=1"], True):
            devices = {name for name, own in labels.items() if not own & {*skipped}}
            ballots, options = (
                self.ballots(self.day_0, devices=devices),
                boot_options(rng, self.code),
            )
            result = self.check(ballots, self.code, options, skip_label=skipped)
            self.assertEqual(result.report["recounted"], recounted)
        self.assert_merge_fails("no device has the label gone=soon", label="gone=soon")

    def test_one_package(self):
        self.add_build("b", self.jars, self.day_0)
        ballots = {key: v for key, v in self.ballots(self.day_0).items() if key[1] == "android"}
        self.check(ballots, self.code, {"method_threshold": 50}, package="android")

    def test_versions_order_repeats_and_removals_change_nothing(self):
        _, older = self.simulate(*FLEET, "--format=012", "--day=1", "--first=2", "--devices=4")
        self.add_build("b", self.jars, self.day_0, self.day_1)
        self.add_build("mixed", self.jars, older, reversed(self.day_0), self.day_0)
        self.send(next(iter(self.day_0)), device="passing", build="mixed")
        self.boot(build="mixed")
        self.daemon.client("device", "remove", "passing")
        ballots = self.ballots(self.day_0, self.day_1)
        self.check(ballots, self.code, {"method_threshold": 30}, build="mixed")
        self.add_build("again", self.jars, self.day_1, reversed(self.day_0), self.day_1)
        self.assertEqual(
            self.boot(build="again").bytes("boot.prof"), self.boot().bytes("boot.prof")
        )


class AppModelTest(ModelTest):
    kind = ("--app",)
    query = {"package": "app"}

    def check(self, ballots, code, jars, options, **more):
        election = model.Election(ballots, code, {"base.apk"}, options, for_app=True)
        result = self.app(**options, **more)
        lines = election.lines()
        startup = [line for line in lines if "->" not in line or "S" in model.split_line(line)[0]]
        expected = {"baseline-prof.txt": lines, "startup-prof.txt": startup}
        self.assert_same_files(result.texts, expected, options)

        facts = model.read_facts(result.folder / "primary.prof", *jars)[None]
        self.assertEqual({fact[1] for fact in facts}, election.chosen.keys())
        self.assertEqual({fact for fact in facts if fact[0] == "call"}, election.calls())
        return lines

    def test_any_options(self):
        self.add_build("b", self.jars, self.day_0, self.day_1)
        ballots = self.ballots(self.day_0, self.day_1, self.odd_fleet("", **self.query))
        self.check(ballots, self.code, self.jars, {})
        for seed in SEEDS[::2]:
            self.check(ballots, self.code, self.jars, app_options(random.Random(seed), self.code))

    def test_margins(self):
        self.add_build("b", self.jars, self.day_1)
        for seed in SEEDS[::4]:
            rng = random.Random(seed)
            options = app_options(rng, self.code) | {"min_device_share": 60}
            last = model.Election(self.ballots(self.day_0), self.code, {"base.apk"}, options, True)
            options |= margins(rng) | {"baseline": last.lines()}
            self.check(self.ballots(self.day_1), self.code, self.jars, options)

    def test_pooling_releases_and_updates(self):
        self.add_build("1.0", self.jars, self.day_0)
        self.add_build("2.0", self.new_jars, self.upgraded)
        self.add_build("b", self.new_jars, self.day_0, self.upgraded)
        self.register("--package=app", "--update", *self.jars)
        ballots = self.ballots(self.day_0, self.upgraded)
        for seed in SEEDS[::4]:
            options = app_options(random.Random(seed), self.new_code)
            pooling = {"build": "2.0", "also_build": "1.0"} if seed % 8 else {}
            self.check(ballots, self.new_code, self.new_jars, options, **pooling)

    def test_pooling_keeps_the_key_of_most_devices(self):
        self.add_build("old", self.jars, self.day_0)
        self.add_build("b", self.jars)
        method = min(name for name in self.code.jar_of if "->" in name)
        for device, build in itertools.product("xyz", ["old", "b"]):
            self.send(f"{{rare}}H{method}".encode(), device=device, build=build, **self.query)
        result = self.app(also_build="old", min_device_share=10)
        self.assertEqual([*model.read_facts(result.folder / "primary.prof", *self.jars)], [None])

    def test_a_receiver_is_one_receiver_in_any_version(self):
        _, older = self.simulate(*FLEET, "--app", "--format=010")
        older = {path: model.read_facts(path, *self.jars) for path in older}
        self.add_build("b", self.jars, older, self.day_1)
        for options in {}, {"receiver_threshold": 50}:
            self.check(self.ballots(older, self.day_1), self.code, self.jars, options)

    def test_a_device_is_one_device_under_any_keys(self):
        renamed = self.file("app-release.apk", self.jars[0].read_bytes())
        self.add_build("b", [renamed], self.day_0)
        for path in self.day_0:
            text = tool("convert", "--format=text", "--apk", renamed, path, "-o", "-").stdout
            self.send(text.encode(), device=path.stem, **self.query)
        self.check(self.ballots(self.day_0), self.code, self.jars, {"min_device_share": 60})


if __name__ == "__main__":
    unittest.main()

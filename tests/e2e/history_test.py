"""The lists of what arrived and what was published; pins, diffs and entity tags."""

import random
import unittest
from collections import Counter

from e2e import model
from e2e.harness import wait_for
from e2e.merging import FilledTest, bare_profile

BOOT = "boot-image-profile.txt"
JOB = "--build=b", "--boot-image-merge"


class HistoryTest(FilledTest):
    def setUp(self):
        super().setUp()
        self.devices = [path.stem for path in self.profiles]

    def names(self, command, *words):
        return [row["name"] for row in self.daemon.json(command, *words)[command]]

    def text(self, *words, **options):
        done = self.daemon.client(*words, **options)
        return done.stdout + done.stderr


class Lists(HistoryTest):
    def test_filters_and_pages(self):
        self.send(self.profiles[0], device="Odd_%one", build="other", label="ram=low")
        everyone = ["Odd_%one", *self.devices]
        self.assertEqual(self.names("devices"), everyone)
        self.assertEqual(self.names("devices", "--limit=2", "--offset=1"), everyone[1:3])
        self.assertIn("Listed 2 of 4; --offset 2", self.text("devices", "--limit=2"))
        self.assertIn("There are only 4.", self.text("devices", "--offset=4"))
        for option in "--match=oDD", "--match=%", "--match=_", "--label=ram=low", "--build=other":
            self.assertEqual(self.names("devices", option), everyone[:1], option)
        self.assertEqual(self.names("builds"), ["b", "other"])
        self.assertEqual(self.names("builds", "--match=OTH"), ["other"])
        self.assertEqual(self.names("builds", "--offset=1"), ["other"])
        self.assertRegex(self.text("builds"), r"(?m)^b +8 +boot +3 ")
        self.assert_refused(self.daemon.request("GET", "/v1/builds", limit=1001), 400, "invalid")

    def test_who_went_quiet(self):
        self.assertEqual(self.names("devices", "--quiet=1h"), [])
        wait_for(lambda: self.names("devices", "--quiet=1s") == self.devices, "a second's silence")

    def test_refusals_are_counted_and_go_with_their_device(self):
        for _ in range(2):
            message = self.daemon.upload(self.profiles[0].read_bytes()[:99], "broken").message
        self.daemon.restart()
        [refusal] = self.daemon.json("devices", "--refused")["refusals"]
        told = [refusal[key] for key in ("device", "build", "code", "message", "count")]
        self.assertEqual(told, ["broken", "b", "bad_file", message, 2])
        self.assertIn(message, self.text("devices", "--refused"))
        hours = self.daemon.json("activity", "--hours=3")["hours"]
        sums = [sum(hour[key] for hour in hours) for key in ("accepted", "refused")]
        self.assertEqual((len(hours), sums), (3, [3, 2]))
        self.assertIn("2 uploads were refused", self.text("attention"))
        self.daemon.client("device", "remove", "broken")
        self.assertEqual(self.daemon.json("devices", "--refused")["total"], 0)

    def test_who_matches_no_jar(self):
        self.assertIn("Every sample matches", self.text("devices", "--unmatched", "--build=b"))
        for device, jar in ("stale", "okhttp.jar"), ("vendor", "acme.jar"):
            self.send(bare_profile("016", [(f"{jar}:android", 7, [1], [])]), device=device)
        found = self.daemon.json("devices", "--unmatched", "--build=b")["devices"]
        self.assertEqual(
            [(row["name"], row["unmatched"], *row["example"].values()) for row in found],
            [
                ("stale", 1, "okhttp.jar", "00000007", "another version of a registered jar"),
                ("vendor", 1, "acme.jar", "00000007", "no jar of this name is registered"),
            ],
        )

    def test_jobs_and_what_runs_next(self):
        self.boot()
        job = {"name": "nightly", "every": "24h", "build": "b", "boot_image_merge": True}
        self.run_jobs({"jobs": [job]})
        manual, nightly = self.daemon.json("jobs")["jobs"]
        self.assertEqual((manual["job"], manual["next_run"]), ("manual", None))
        self.assertGreater(nightly["next_run"], nightly["last_run"])
        self.assertEqual(self.daemon.json("jobs", "--match=night")["jobs"], [nightly])
        self.assertIn(nightly["next_run"], self.text("jobs"))

    def test_the_command_of_an_item_settles_it(self):
        self.assertIn("Nothing needs attention", self.text("attention"))
        self.boot()
        self.daemon.client("pin", 1)
        self.boot(status=1, job="-gated", min_devices=9)
        self.send(self.profiles[0], build="bare")
        items = {item["kind"]: item["command"] for item in self.daemon.json("attention")["items"]}
        self.assertEqual(items.pop("no_jars"), "fleetprof build add bare boot.zip")
        self.assertEqual(items.keys(), {"held", "pinned"})
        self.register(*self.jars, build="bare")
        for command in items.values():
            self.daemon.client(*command.split()[1:])
        self.assertEqual(self.daemon.json("attention")["items"], [])


class Results(HistoryTest):
    def fetched(self, *words):
        result = self.daemon.json("fetch", *words, "--out", self.folder / "out")
        return result["id"], (self.folder / "out" / BOOT).read_bytes()

    def states(self):
        return {
            r["id"]: (r["current"], r["pinned"]) for r in self.daemon.json("results")["results"]
        }

    def test_what_made_a_result(self):
        report = self.boot(method_threshold=40).report
        self.send(self.profiles[0], device="later")
        self.daemon.client("device", "remove", self.devices[0])
        detail = self.daemon.json("results", 1)
        self.assertEqual((detail["devices"], detail["device_names"]), (3, self.devices[1:]))
        self.assertEqual(detail["options"], report["options"])
        self.assertEqual(detail["jars"], report["builds"][0]["jars"])
        self.assertRegex(self.text("results", 1), r"(?s)okhttp.jar.*method_threshold +40\n")
        self.assertIn("there is no result 2", self.text("results", 2, status=1))

    def test_a_pin_makes_a_result_current_and_keeps_it(self):
        old, new = self.boot().bytes(BOOT), self.boot(method_threshold=40).bytes(BOOT)
        self.assertEqual([self.fetched(*JOB), self.fetched("--result=1")], [(2, new), (1, old)])
        self.daemon.client("pin", 2)
        self.daemon.client("pin", 1)
        self.boot(method_threshold=40)
        self.assertEqual(self.fetched(*JOB), (1, old))
        self.daemon.configure({"retention": {"results_per_job": 1}})
        self.daemon.restart()
        wait_for(lambda: 2 not in self.states(), "retention")
        self.assertEqual(self.states(), {1: (True, True), 3: (False, False)})
        self.daemon.client("unpin", 1)
        self.assertEqual(self.fetched(*JOB), (3, new))

    def test_a_held_result_cannot_be_pinned(self):
        self.boot(status=1, min_devices=9)
        self.assertIn("`fleetprof release --build b", self.text("pin", 1, status=1))
        self.assertEqual(self.states(), {1: (False, False)})

    def test_polling_by_entity_tag(self):
        def poll(tag, path="/v1/result", **query):
            query = query or {"build": "b", "boot_image_merge": 1}
            answer = self.daemon.request("GET", path, headers={"If-None-Match": tag}, **query)
            self.assertEqual(answer.status == 304, not answer.body)
            return answer.status, answer.headers["ETag"]

        tag = '"none"'
        for change in self.boot, self.boot, lambda: self.daemon.client("pin", 1):
            change()
            status, tag = poll(tag)
            self.assertEqual((status, poll(tag)), (200, (304, tag)))
        _, tag = poll(tag, "/v1/result/file", id=1, name=BOOT)
        self.assertEqual(poll(tag, "/v1/result/file", id=2, name=BOOT), (304, tag))


class Diffs(HistoryTest):
    def test_against_set_arithmetic(self):
        code = model.read_code(self.jars)
        lines = self.boot().lines(BOOT)
        for seed in range(4):
            rng = random.Random(seed)
            after = {model.split_line(line)[1]: line for line in lines}
            before = {name: line for name, line in after.items() if rng.random() < 0.9}
            for name in rng.sample(sorted(code.jar_of), 60) + ["Lgone/Class;"]:
                before[name] = rng.choice(["H", "SP"]) * ("->" in name) + name
            edited = ["\ufeff# by hand", "", *rng.sample(sorted(before.values()), len(before))]
            path = self.file(BOOT, "\r\n".join(edited))
            sides = [(path, before), (1, after)][:: rng.choice([1, -1])]
            (first, old), (second, new) = sides

            answer = self.daemon.json("diff", first, second, "--limit=1000")
            differing = {name for name in {*old, *new} if old.get(name) != new.get(name)}
            self.assertEqual(
                {c["name"]: (c["before"], c["after"], c["jar"]) for c in answer["changes"]},
                {n: (old.get(n), new.get(n), code.jar_of.get(n)) for n in differing},
            )
            changes = Counter((c["jar"], c["java_package"], c["change"]) for c in answer["changes"])
            for change in "added", "removed", "changed":
                for group in answer["groups"]:
                    key = group["jar"], group["java_package"], change
                    self.assertEqual(group[change], changes[key])
                total = answer["methods"][change] + answer["classes"][change]
                self.assertEqual(total, sum(n for key, n in changes.items() if key[2] == change))

    def test_two_results(self):
        old, new = self.boot(), self.boot(method_threshold=40, preloaded_class_threshold=60)
        gone = {*old.lines(BOOT)} - {*new.lines(BOOT)}
        for words in (), ("--markdown",):
            lines = self.text("diff", 1, 2, "--limit=1000", *words).splitlines()
            self.assertEqual({line[2:] for line in lines if line.startswith("- ")}, gone)
        self.assertIn(
            f"These are 5 of {len(gone)}", self.text("diff", 1, 2, "--markdown", "--limit=5")
        )
        self.assertIn("No such line differs", self.text("diff", 2, new.folder / BOOT))
        commented = (new.folder / BOOT).read_text().replace("\n", " // why\n")
        self.assertIn("No such line differs", self.text("diff", 2, self.file(BOOT, commented)))
        one_jar = self.daemon.json("diff", 1, 2, "--jar=core-oj.jar")["changes"]
        self.assertEqual({change["jar"] for change in one_jar}, {"core-oj.jar"})

        classes = self.daemon.json("diff", old.folder / "preloaded-classes", 2)["classes"]
        sizes = [len(result.lines("preloaded-classes")) for result in (old, new)]
        self.assertEqual([classes["before"], classes["before"] - classes["removed"]], sizes)

    def test_what_cannot_be_compared(self):
        result = self.boot()
        for words, status, message in [
            ((result.folder / "boot.prof", 1), 1, "binary data"),
            ((1, 1, "--file=boot.prof"), 1, "no list of names"),
            ((1, 9), 1, "no result 9"),
        ]:
            self.assertIn(message, self.text("diff", *words, status=status))


if __name__ == "__main__":
    unittest.main()

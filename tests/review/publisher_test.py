"""A publish token does what CI needs, and can neither destroy nor learn anything else."""

import hashlib
import json
import unittest

from e2e import model
from e2e.harness import BUILD, CLIENT, run, wait_for
from e2e.merging import MergeTest, bare_profile

# Whoever adds to this must first see what the route gives away, and what it can destroy.
OPEN_TO_PUBLISH = {
    "POST /v1/builds/jars",
    "POST /v1/mappings",
    "POST /v1/merges",
    "GET /v1/result",
    "GET /v1/result/file",
    "GET /v1/results",
    "GET /v1/results/detail",
    "POST /v1/diff",
    "POST /v1/query/evaluate",
}
BOOT = "--build=b", "--boot-image-merge"
APP = bare_profile("015", [("base.apk", 1, range(200), [])])


class PublisherTest(MergeTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate()
        cls.new_jars, _ = cls.simulate("--release=2", "--jars-only")

    def start(self, **settings):
        self.token = super().start(**settings).token("ci", "publish")
        self.assertEqual(self.ci("build", "add", "b", *self.jars)["jars"][0]["status"], "added")
        for profile in self.profiles:
            self.send(profile, device=profile.stem, label=f"serial={profile.stem}")

    def ci_text(self, *words, status=0):
        server = f"http://127.0.0.1:{self.daemon.port}"
        env = {"FLEETPROF_SERVER": server, "FLEETPROF_TOKEN": self.token}
        return run(CLIENT, *words, status=status, env=env).stdout

    def ci(self, *words, status=0):
        return json.loads(self.ci_text(*words, "--json", status=status))

    def refusal(self, *words):
        return self.ci(*words, status=1)["error"]["message"]

    def result_ids(self):
        return [row["id"] for row in self.daemon.request("GET", "/v1/results").json["results"]]

    def test_no_other_route_lets_it_in(self):
        token = self.daemon.start().token("ci", "publish")
        rows = json.loads(run(BUILD / "tests/print-api").stdout)["routes"]
        for row in rows:
            route = f"{row['method']} {row['path']}"
            with self.subTest(route), self.daemon.connect_tcp(token) as peer:
                is_open = route in OPEN_TO_PUBLISH or row["role"] == "anyone"
                answer = peer.request(row["method"], row["path"], probe=1)
                self.assertEqual(answer.code, "invalid" if is_open else "forbidden")

    def test_it_replaces_only_code_that_no_samples_rely_on(self):
        self.start()
        again = self.ci("build", "add", "b", *self.jars)["jars"]
        self.assertEqual({jar["status"] for jar in again}, {"unchanged"})
        old, new = (
            next(j for j in js if j.name == "framework.jar") for js in (self.jars, self.new_jars)
        )

        def add(jar, build, **query):
            with self.daemon.connect_tcp(self.token) as peer:
                path, body = "/v1/builds/jars", jar.read_bytes()
                answer = peer.request("POST", path, body, build=build, name=jar.name, **query)
            return answer.json["jars"][0]["status"] if answer.status == 200 else answer.code

        self.assertEqual(
            [add(old, "tip"), add(new, "tip"), add(old, "tip")], ["added", "replaced", "replaced"]
        )
        self.assertEqual([add(new, "b"), add(old, "b", mainline=1)], ["forbidden"] * 2)
        self.assertEqual(add(self.file("a-copy.jar", old.read_bytes()), "b"), "forbidden")
        self.assertEqual(add(new, "b", update=1), "added")
        # After this, b's samples have only the other build's copy to name them.
        self.assertEqual(self.register(new)["jars"][0]["status"], "replaced")
        self.assertEqual(add(new, "tip"), "forbidden")

    def test_it_displaces_no_result_of_anyone_else(self):
        self.start()
        job = {"name": "nightly", "every": "24h", "build": "b", "boot_image_merge": True}
        self.run_jobs({"jobs": [job]})
        self.assertIn("schedule", self.refusal("merge", *BOOT, "--job=nightly"))
        self.assertEqual(self.ci("fetch", *BOOT, "--job=nightly", "--out", self.folder)["id"], 1)

        self.boot()
        self.boot(min_devices=9, status=1)
        self.assertIn("result 3 is held", self.refusal("merge", *BOOT, "--force-merge"))
        self.assertEqual([job["outcome"] for job in self.jobs("manual")], ["held"])
        self.daemon.client("reject", *BOOT)
        own = self.ci("merge", *BOOT, "--force-merge", "--min-devices=9", status=1)
        self.assertEqual(own["outcome"], "held")
        for _ in range(2):
            self.assertEqual(self.ci("merge", *BOOT, "--force-merge")["outcome"], "published")
        self.assertEqual(self.result_ids(), [6, 5, 2, 1])

        self.daemon.configure({"retention": {"results_per_job": 1}})
        self.daemon.restart()
        wait_for(lambda: 5 not in self.result_ids(), "retention")
        self.assertEqual(self.result_ids(), [6, 2, 1])

    def test_it_learns_no_device_and_reads_no_path(self):
        self.start()
        self.daemon.client("device", "set-aside", self.profiles[0].stem, "--reason=It is Kim's.")
        rules = self.lines_file(["Lcom/android/okhttp/**;->**(**)**"])
        report = self.ci("merge", *BOOT, "--exclude", rules, "--out", self.folder / "merged")
        withheld = [{"device": "(withheld)", "by": "admin", "reason": "(withheld)"}]
        self.assertEqual((report["devices"], report["set_aside"]), (2, withheld))
        detail = self.ci("fetch", "--result=1", "--out", self.folder / "fetched")
        text = (self.folder / "fetched/report.json").read_bytes()
        self.assertEqual(json.loads(text), report)
        self.assertIn(
            hashlib.sha256(text).hexdigest(), [file["sha256"] for file in detail["files"]]
        )
        self.assertNotRegex(json.dumps([report, detail]), r"device-\d|Kim")
        self.assertNotRegex(self.ci_text("results", 1), r"device-\d|(?m:^Devices:$)")
        stored = self.daemon.request("GET", "/v1/result/file", id=1, name="report.json")
        self.assertEqual(stored.json["set_aside"][0]["device"], self.profiles[0].stem)

        with self.daemon.connect_tcp(self.token) as peer:
            body = json.dumps({"build": "b", "boot_image_merge": True, "exclude": str(rules)})
            answer = peer.request("POST", "/v1/merges", body.encode())
        self.assert_refused(answer, 400, "invalid", "cannot name the path")

    def test_an_outlier_is_nameless_in_the_warnings_too(self):
        self.start()
        for device, methods in {f"d{n}": 200 for n in range(8)}.items() | {("odd-one", 5000)}:
            profile = bare_profile("015", [("base.apk", 1, range(methods), [])], method_ids=5000)
            self.send(profile, device=device, package="app")
        report = self.ci("merge", "--build=b", "--package=app")
        self.assertIn(
            f"A device is set aside. {report['set_aside'][0]['reason']}", report["warnings"]
        )
        self.assertNotIn(
            "odd-one", json.dumps([report, self.ci("fetch", "--result=1", "--out", self.folder)])
        )

    def test_it_learns_of_no_rare_package_and_merges_no_single_device(self):
        self.start(packages={"min_devices": 2})
        for device, package in ("a", "com.common"), ("b", "com.common"), ("a", "com.rare"):
            self.send(APP, device=device, package=package)
        for there, absent in ("com.rare", "com.rave"), ("com.rar*", "com.rav*"):
            answers = [self.refusal("merge", "--build=b", "--package", p) for p in (there, absent)]
            self.assertEqual(answers[0].replace(there, absent), answers[1])
        merges = self.ci("merge", "--build=b", "--package=*")["merges"]
        self.assertEqual([merge["package"] for merge in merges], ["com.common"])
        self.ci("fetch", "--build=b", "--package=*", "--out", self.folder / "apps")
        self.assertEqual([path.name for path in self.folder.glob("apps/*")], ["com.common"])

        one = f"--label=serial={self.profiles[0].stem}"
        self.assertIn("packages.min_devices", self.refusal("merge", *BOOT, one))
        self.assertEqual(len(self.jobs("manual")), 1)

    def test_its_options_do_not_tell_a_rare_package_from_an_absent_one(self):
        self.start(packages={"min_devices": 2})
        self.send(self.line_of_code(), device="a", package="com.rare", boot=1)
        for option in (
            "--always-package={}",
            "--special-package={}:0",
            "--special-package-share={}:1",
        ):
            answers = []
            for name in "com.rare", "com.rave":
                words = "--force-merge", "--method-threshold=100", option.format(name)
                report = self.ci("merge", *BOOT, *words)
                texts = [file["sha256"] for file in report["files"] if file["name"] != "boot.prof"]
                answers.append((texts, str(report["warnings"]).replace(name, "")))
            self.assertEqual(answers[0], answers[1], option)

    def line_of_code(self):
        code = model.read_code(self.jars)
        return min(name for name in code.names_in(["framework.jar"]) if "->" in name).encode()

    def test_it_scores_on_no_fewer_devices_than_it_may_merge(self):
        self.start(packages={"min_devices": 3})
        for device in "xy":
            self.send(self.profiles[0], device=device, label="pair=yes")
        words = "evaluate", *BOOT, self.lines_file([]), self.lines_file(["HL**;->**(**)**"])
        for more in f"--label=serial={self.profiles[0].stem}", "--hold-out=40", "--hold-out=60":
            self.assertIn("packages.min_devices", self.refusal(*words, more))
        self.assertEqual(self.ci(*words)["comparison"]["labels"]["total"], 0)
        self.assertEqual(self.daemon.json(*words)["comparison"]["labels"]["total"], 1)


if __name__ == "__main__":
    unittest.main()

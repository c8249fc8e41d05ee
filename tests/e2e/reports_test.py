"""What the daemon tells its readers: results, status and metrics."""

import hashlib
import re
import shutil
import unittest

from e2e.harness import SOURCE, DaemonTest, run, wait_for

BUILD = 'odd/"build\\:é'
BOOT = {"build": BUILD, "boot_image_merge": 1}


class ReportsTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate("--methods=30000")

    def setUp(self):
        super().setUp()
        self.start().client("submit", "--build", BUILD, "--device-from-name", *self.profiles)

    def merge(self, *words, **options):
        words = "--build", BUILD, "--boot-image-merge", "--force-merge", *words
        return self.daemon.json("merge", *words, **options)

    def get(self, path, known=None, **query):
        headers = {"If-None-Match": f'"other", {known.headers["ETag"]}'} if known else {}
        return self.daemon.request("GET", path, headers=headers, **query)

    def test_results_have_etags(self):
        self.assert_refused(self.get("/v1/result", **BOOT), 404, "not_found", "job manual")
        self.daemon.client("build", "add", BUILD, *self.jars)
        self.merge()
        result = self.get("/v1/result", **BOOT)
        self.assertEqual(self.get("/v1/result", result, **BOOT).status, 304)
        self.assertGreater(len(result.json["files"]), 2)
        for entry in result.json["files"]:
            query = {"id": result.json["id"], "name": entry["name"]}
            file = self.get("/v1/result/file", **query)
            self.assertEqual(hashlib.sha256(file.body).hexdigest(), entry["sha256"])
            self.assertEqual(self.get("/v1/result/file", file, **query).status, 304)
        answer = self.get("/v1/result/file", id=result.json["id"], name="../x")
        self.assert_refused(answer, 404, "not_found", "../x")
        self.merge("--method-threshold=90")
        self.assertGreater(self.get("/v1/result", result, **BOOT).json["id"], result.json["id"])

    def test_a_held_result_is_a_problem_until_it_is_released(self):
        self.assertEqual(self.merge("--min-devices=100", status=1)["outcome"], "held")
        self.assertIn("job manual is held", self.daemon.json("status")["problems"][0])
        self.assertEqual(self.get("/v1/result", **BOOT).status, 404)
        held = self.get("/v1/result", held=1, **BOOT)
        self.assertTrue(held.json["held"])
        released = self.daemon.json("release", "--build", BUILD, "--boot-image-merge")
        self.assertEqual(released, held.json | {"held": False})
        self.assertEqual(self.get("/v1/result", held, **BOOT).json, released)
        self.assertEqual(self.daemon.json("audit")["actions"][0]["action"], "release")
        self.assertEqual(self.daemon.json("status")["problems"], [])

    def test_merge_options_must_be_json(self):
        answer = self.daemon.request("POST", "/v1/merges", b"build=b")
        self.assert_refused(answer, 400, "invalid", "not valid JSON")

    def schedule(self):
        job = {"name": "nightly", "every": "24h", "build": "*", "boot_image_merge": True}
        self.daemon.reload({"jobs": [job]})
        wait_for(lambda: self.daemon.json("status")["schedules"][0]["next_run"], "the schedule")

    def test_status(self):
        self.merge()
        status = self.daemon.json("status")
        ((stream,),) = [build["streams"] for build in status["builds"]]
        self.assertEqual((stream["kind"], stream["package"], stream["devices"]), ("boot", None, 3))
        (job,) = status["jobs"]
        self.assertEqual((job["build"], job["kind"], job["outcome"]), (BUILD, "boot", "published"))
        self.assertEqual((status["devices"], status["schedules"], status["problems"]), (3, [], []))
        self.schedule()
        (schedule,) = self.daemon.json("status")["schedules"]
        self.assertEqual((schedule["job"], schedule["every_seconds"]), ("nightly", 86400))

    def test_metrics_count(self):
        self.daemon.upload(b"\1\2\3")
        self.merge()
        metrics = self.daemon.metrics()
        job = r'name="manual",build="odd/\"build\\:é",kind="boot",package=""'
        wanted = {
            'uploads_total{outcome="ok"}': 3,
            'uploads_total{outcome="bad_file"}': 1,
            "upload_bytes_total": sum(file.stat().st_size for file in self.profiles),
            "upload_ack_seconds_count": 3,
            "in_flight_bytes": 0,
            "devices": 3,
            f'job_last_outcome{{{job},outcome="published"}}': 1,
        }
        self.assertEqual({name: metrics.get(name) for name in wanted}, wanted)
        self.assertGreaterEqual(
            metrics[f"job_last_result_time_seconds{{{job}}}"], metrics["start_time_seconds"]
        )

    def test_the_manual_and_the_alerts_name_the_metrics(self):
        names = set(re.findall(r"# TYPE fleetprof_(\w+)", self.get("/metrics").body.decode()))
        names.add("certificate_expiry_time_seconds")
        manual = (SOURCE / "docs/operations.md").read_text().split("## Metrics")[1].split("##")[0]
        first_cells = "".join(re.findall(r"(?m)^\| (`.*?) \|", manual))
        self.assertEqual(set(re.findall(r"`(\w+)`", first_cells)), names)
        alerts = (SOURCE / "etc/examples/alerts.yml").read_text()
        self.assertLessEqual(set(re.findall(r"fleetprof_(\w+?)(?:_bucket)?\b", alerts)), names)

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not installed")
    def test_promtool_accepts_the_metrics_and_the_alerts(self):
        self.merge()
        self.schedule()
        run("promtool", "check", "metrics", input=self.get("/metrics").body.decode())
        run("promtool", "check", "rules", SOURCE / "etc/examples/alerts.yml")


if __name__ == "__main__":
    unittest.main()

"""The status, the metrics and the lists, with more jobs and streams than they can show."""

import json
import shutil
import unittest

from e2e import database
from e2e.harness import SOURCE, run
from e2e.merging import MergeTest, bare_profile

PROFILE = bare_profile("015", [("base.apk", 1, range(200), [])])


class OverviewTest(MergeTest):
    def setUp(self):
        super().setUp()
        self.start()
        self.send(PROFILE, package="app")

    def add_jobs(self, name, count, outcome="published", hold="", package="p"):
        """Each has its number after its name. With that witness, no sweep removes them."""
        database.execute(
            self.daemon,
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers"
            " WHERE n < ?) INSERT INTO jobs"
            " (build, kind, package, name, last_run, outcome, message, stamp, hold, witness)"
            " SELECT 1, 'regular', ?, ? || (1000 + n), 1000, ?, ?, '', ?, -1 FROM numbers",
            *(count, package, name, outcome, "broke" if outcome == "failed" else "", hold),
        )

    def get(self, path, **query):
        answer = self.daemon.request("GET", path, **query)
        self.assertEqual(answer.status, 200, answer.body)
        return answer.json

    def counts(self, family):
        metrics = self.daemon.metrics()
        return [metrics[f'{family}{{state="{state}"}}'] for state in ("any", "held", "failed")]

    def test_up_to_the_bound_all_jobs_are_listed_by_name(self):
        self.add_jobs("z", 250, "failed")
        self.add_jobs("a", 250)
        status = self.get("/v1/status")
        names = [job["job"] for job in status["jobs"]]
        self.assertEqual((len(names), names, len(status["problems"])), (500, sorted(names), 250))
        self.assertFalse({"totals", "left_out"} & status.keys())
        shown = self.daemon.client("status").stdout
        self.assertEqual((shown.count("Problem: "), shown.count("more problems")), (20, 1))
        self.assertEqual(self.counts("jobs"), [500, 0, 250])
        self.assertEqual(self.counts("jobs_left_out"), [0, 0, 0])

    def test_old_jobs_in_trouble_come_before_any_number_of_new_ones(self):
        self.app(job="gated", min_devices=2, status=1)
        self.add_jobs("bare", 1, "held", hold="why")
        self.add_jobs("failed", 1, "failed")
        self.add_jobs("whole", 1, package="")
        self.add_jobs("new", 600)
        status = self.get("/v1/status")
        first = [job["job"] for job in status["jobs"][:5]]
        self.assertEqual(first, ["failed1001", "bare1001", "gated", "whole1001", "new1600"])
        self.assertEqual((len(status["jobs"]), len(status["problems"])), (500, 3))
        totals = {"builds": 1, "streams": 1, "jobs": 604, "held_jobs": 2, "failed_jobs": 1}
        self.assertEqual(status["totals"], totals)
        self.assertEqual(status["left_out"], dict.fromkeys(totals, 0) | {"jobs": 104})
        gauges = [n for name, n in self.daemon.metrics().items() if name.startswith("job_held")]
        self.assertEqual((len(gauges), sum(gauges)), (500, 2))
        self.assertIn("Not shown: 104 of 604 jobs", self.daemon.client("status").stdout)

    def add_too_much_trouble(self):
        self.add_jobs("held", 203, "held", hold="why")
        self.add_jobs("failed", 207, "failed")
        self.add_jobs("new", 100)

    def test_trouble_that_is_left_out_is_counted_and_can_be_listed(self):
        self.add_too_much_trouble()
        self.assertEqual(self.counts("jobs"), [510, 203, 207])
        self.assertEqual(self.counts("jobs_left_out"), [10, 3, 7])
        failed, held = self.get("/v1/status")["problems"][400:]
        self.assertIn("(7); see `fleetprof jobs --failed`", failed)
        self.assertIn("(3); see `fleetprof jobs --held`", held)

        items = self.get("/v1/attention")["items"]
        names = [f"{state}{1001 + n}" for state in ("failed", "held") for n in range(50)]
        self.assertEqual([item["job"] for item in items], [*names, None, None])
        for item, state, total in zip(items[100:], ("held", "failed"), (203, 207), strict=True):
            self.assertIn(f"({total - 50})", item["message"])
            page = self.daemon.json(*item["command"].split()[1:], "--offset=200", "--limit=2")
            listed = [job["job"] for job in page["jobs"]]
            self.assertEqual((page["total"], listed), (total, [f"{state}1201", f"{state}1202"]))
        self.assertEqual(self.get("/v1/jobs", match="LED120")["total"], 8)
        self.assertEqual(self.daemon.request("GET", "/v1/jobs", held=1, failed=1).status, 400)

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not installed")
    def test_an_alert_fires_for_trouble_that_is_left_out(self):
        self.add_too_much_trouble()
        series = [
            {"series": f"fleetprof_{name}", "values": str(value)}
            for name, value in self.daemon.metrics().items()
            if name.startswith("jobs_left_out")
        ]
        alerts = [
            {
                "exp_labels": {"severity": "warning", "state": state},
                "exp_annotations": {
                    "summary": f"{count} more jobs are {state}; see 'fleetprof jobs --{state}'"
                },
            }
            for state, count in (("held", 3), ("failed", 7))
        ]
        expected = {"alertname": "FleetprofMoreJobsInTrouble", "exp_alerts": alerts}
        test = {"interval": "1m", "input_series": series, "alert_rule_test": [expected]}
        rules = {"rule_files": [str(SOURCE / "etc/examples/alerts.yml")], "tests": [test]}
        run("promtool", "test", "rules", self.file("rules.json", json.dumps(rules)))

    def test_a_reader_is_not_told_of_jobs_that_could_give_a_package_away(self):
        self.app()
        self.add_jobs("rare", 600, "failed")
        self.add_jobs("whole", 501, package="")
        self.daemon.reload({"packages": {"min_devices": 2}})
        with self.daemon.connect_tcp(self.daemon.token("reader", "read")) as reader:
            for path in "/v1/status", "/metrics", "/v1/attention":
                self.assertNotIn(b"rare", reader.request("GET", path).body)
            self.assertEqual(reader.request("GET", "/v1/jobs").json["total"], 502)
            status = reader.request("GET", "/v1/status").json
        self.assertEqual((status["totals"]["jobs"], status["left_out"]["jobs"]), (502, 2))
        self.assertEqual((status["totals"]["failed_jobs"], status["problems"]), (0, []))

    def test_of_too_many_builds_the_most_recent_are_listed(self):
        for number in range(99):
            self.send(PROFILE, package="app", build=f"old{number:02}")
        self.assertEqual(len(self.get("/v1/status")["builds"]), 100)
        for number in range(51):
            self.send(PROFILE, package=f"app{number}", build="new")
        status = self.get("/v1/status")
        listed = [(build["name"], len(build["streams"])) for build in status["builds"]]
        self.assertEqual(listed, [("new", 50), *((f"old{98 - n}", 1) for n in range(9))])
        self.assertEqual((status["totals"]["builds"], status["totals"]["streams"]), (101, 151))
        self.assertEqual((status["left_out"]["builds"], status["left_out"]["streams"]), (91, 92))

        [new] = self.get("/v1/builds", match="NEW")["builds"]
        self.assertEqual(len(new["streams"]), 51)
        page = self.get("/v1/builds", match="old", offset=98)
        self.assertEqual((page["total"], page["builds"][0]["name"]), (99, "old98"))

    def test_a_builds_streams_come_in_pages(self):
        for number in range(12):
            self.send(PROFILE, package=f"app{number}", build="new")
        self.send(PROFILE, package="app11", build="new", device="second")
        [new] = self.get("/v1/builds", match="new")["builds"]
        page = self.get("/v1/streams", build="new", offset=3, limit=4)
        self.assertEqual((page["total"], page["streams"]), (12, new["streams"][3:7]))
        shown = self.daemon.client("streams", "--build=new", "--match=APP1").stdout.splitlines()
        self.assertEqual([line.split()[1] for line in shown], ["PACKAGE", "app1", "app10", "app11"])
        self.assert_refused(self.daemon.request("GET", "/v1/streams", build="x"), 404, "not_found")

        self.daemon.reload({"packages": {"min_devices": 2}})
        with self.daemon.connect_tcp(self.daemon.token("reader", "read")) as reader:
            page = reader.request("GET", "/v1/streams", build="new").json
        self.assertEqual((page["total"], page["streams"][0]["package"]), (1, "app11"))


if __name__ == "__main__":
    unittest.main()

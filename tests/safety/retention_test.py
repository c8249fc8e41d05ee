"""No wrong clock removes or blocks anything, and retention asks before it removes much."""

import time
import unittest

from e2e import crafted, database
from e2e.harness import DATABASE, FAKETIME, Daemon, DaemonTest, tool, wait_for

PROFILE = crafted.profile([b"a.jar:app"], 9, crafted.first_classes(3))
MONTH = {"silent_devices": "30d", "idle_builds": "30d", "old_results": "30d"}


class RetentionTest(DaemonTest):
    def send(self, numbers, build="b"):
        with self.daemon.connect() as connection:
            for number in numbers:
                query = {"build": build, "device": f"d{number:02}"}
                answer = connection.request("POST", "/v1/uploads", PROFILE, **query)
                self.assertEqual(answer.status, 200, answer.body)

    def merge(self, build="b"):
        self.daemon.client("merge", "--build", build, "--boot-image-merge", "--force-merge")

    def get(self, what):
        return self.daemon.request("GET", f"/v1/{what}").json

    def stored(self):
        return [self.get(what)["total"] for what in ("devices", "builds", "results")]

    def question(self):
        items = self.get("attention")["items"]
        return next((item for item in items if item["kind"] == "retention_stopped"), None)

    def run_rounds(self, **retention):
        """Waits for two whole rounds. A short period that nothing meets here makes them quick."""
        self.daemon.reload({"retention": {"old_results": "1s"} | retention})
        for _ in range(2):
            before = database.uptime(self.daemon)
            wait_for(lambda before=before: database.uptime(self.daemon) > before, "a round")


class LargeShareTest(RetentionTest):
    def test_it_asks_everywhere_and_goes_on_once_confirmed(self):
        self.start()
        self.send(range(12))
        self.send([0], "idle")
        database.age(self.daemon, "devices", 31, "name < 'd10'")
        database.age(self.daemon, "builds", 31, "name = 'idle'")
        self.assertIn("nothing to", self.daemon.client("retention", "confirm", status=1).stderr)
        self.daemon.configure({"retention": MONTH})
        self.daemon.restart()
        self.daemon.wait_for_log("stopped before removing 10 of 12 devices")
        self.assertEqual(self.stored(), [12, 2, 0])
        self.assertIn("10 of 12 devices", self.question()["message"])
        self.assertIn("10 of 12 devices", self.get("status")["problems"][0])
        self.assertEqual(self.daemon.metrics()["retention_stopped"], 1)

        self.daemon.client(*self.question()["command"].split()[1:])
        self.assertEqual(self.stored(), [2, 1, 0])
        self.assertEqual((self.question(), self.daemon.metrics()["retention_stopped"]), (None, 0))
        action = self.get("audit")["actions"][-1]
        self.assertEqual(action["action"], "retention confirm")
        self.assertEqual(action["subject"], "10 of 12 devices")

    def test_a_confirmation_covers_what_is_due_soon_and_no_more(self):
        self.start(retention=MONTH)
        self.send(range(23))
        database.age(self.daemon, "devices", 29, "name < 'd12'")
        database.age(self.daemon, "devices", 31, "name = 'd00'")
        self.assertEqual(self.daemon.json("retention", "confirm")["devices"], 12)
        self.assertEqual(self.stored()[0], 22)
        database.execute(self.daemon, "UPDATE uptime SET elapsed = elapsed + ?", 2 * database.DAY)
        self.daemon.restart()
        self.daemon.wait_for_log("removed 11 silent devices")
        database.execute(self.daemon, "UPDATE uptime SET elapsed = elapsed + ?", 29 * database.DAY)
        self.assertIn("11 of 11 devices", self.question()["message"])

    def test_a_large_share_does_not_pass_in_slices(self):
        self.start(retention=MONTH)
        self.send(range(24))
        for end, outcome in (
            ("d06", "removed 6 silent devices"),
            ("d12", "removed 6 silent devices"),
            ("d14", "stopped before removing 2 of 12 devices"),
        ):
            self.daemon.stop()
            database.age(self.daemon, "devices", 31, f"name < '{end}'")
            self.daemon.start().wait_for_log(outcome)
        self.assertEqual(self.stored()[0], 12)
        self.send(range(30, 36))  # new devices make up for the loss
        self.daemon.restart()
        self.daemon.wait_for_log("removed 2 silent devices")

    def test_it_stops_before_the_first_of_a_fleet_that_fell_silent_over_a_day(self):
        self.start(retention=MONTH)
        self.send(range(12))
        database.age(self.daemon, "devices", 29)
        self.assertIsNone(self.question())
        database.age(self.daemon, "devices", 30.1, "name = 'd00'")
        self.assertIn("12 of 12 devices", self.question()["message"])
        self.send(range(1, 12))
        self.assertIsNone(self.question())

    def test_one_build_with_most_devices_is_a_large_share(self):
        self.start(retention={"idle_builds": "30d"})
        self.send(range(12))
        database.age(self.daemon, "builds", 31)
        self.assertIn("1 of 1 builds", self.question()["message"])
        self.send([0], "next")
        self.assertIn("1 of 2 builds", self.question()["message"])
        self.send(range(12), "next")
        self.assertIsNone(self.question())

    def test_a_small_trial_expires_by_itself_but_for_what_is_pinned(self):
        self.start()
        for build in "b", "other":
            self.send(range(3), build)
            for _ in range(3):
                self.merge(build)
        self.daemon.client("pin", 1)
        pinned = self.daemon.request("GET", "/v1/result/file", id=1, name="boot.prof").body
        self.daemon.reload({"retention": dict.fromkeys(MONTH, "1s")})
        wait_for(lambda: self.stored()[:2] == [0, 1], "retention")
        wait_for(lambda: not database.execute(self.daemon, "SELECT 1 FROM streams"), "the sweep")
        self.assertEqual(self.get("builds")["builds"][0]["name"], "b")
        self.daemon.client("fetch", "--build=b", "--boot-image-merge", "--out", self.folder / "out")
        self.assertEqual((self.folder / "out/boot.prof").read_bytes(), pinned)
        tool("verify", self.daemon.place)

    def test_an_earlier_releases_ages_count_up_to_its_last_sign_of_life(self):
        self.start()
        self.send(range(3))
        self.daemon.stop()
        source, self.daemon = self.daemon, self.new_daemon("upgraded")
        database.copy_into_first_schema(source, self.daemon)
        for statement in (
            "UPDATE builds SET last_active = last_active - ?",
            "UPDATE devices SET last_upload = last_upload - ?",
            "UPDATE devices SET last_upload = last_upload - ? WHERE name = 'd00'",
        ):
            database.execute(self.daemon, statement, 365 * database.DAY)
        self.start(retention=MONTH).wait_for_log("removed 1 silent devices")
        self.assertEqual(self.stored(), [2, 1, 0])


@unittest.skipUnless(FAKETIME, "needs libfaketime")
@unittest.skipIf(Daemon.is_sanitized(), "a sanitizer and libfaketime both take over the clocks")
class WrongClockTest(RetentionTest):
    def set_clock(self, days):
        self.file("next", f"{days:+}d\n").rename(self.folder / "clock")

    def start_with_clock(self, days, daemon=None, **settings):
        daemon = daemon or self.daemon
        self.set_clock(days)
        daemon.configure(settings)
        daemon.start(
            env={
                "LD_PRELOAD": str(FAKETIME),
                "FAKETIME_TIMESTAMP_FILE": str(self.folder / "clock"),
                "FAKETIME_NO_CACHE": "1",
                "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            }
        )

    def test_a_clock_that_is_ahead_removes_nothing(self):
        self.start_with_clock(0)
        self.send(range(3))
        self.merge()
        self.daemon.upload(b"junk", "broken")
        self.daemon.request("POST", "/v1/mappings", b"not.UsedYet -> a:\n")
        self.daemon.stop()
        self.start_with_clock(365)
        self.send([0])
        self.daemon.upload(b"junk", "later")
        self.run_rounds(silent_devices="30d", idle_builds="30d")
        self.set_clock(0)
        self.daemon.restart()
        self.assertEqual(self.stored(), [3, 1, 1])
        self.assertEqual(self.get("refusals")["total"], 2)
        self.assertEqual(sum(hour["accepted"] for hour in self.get("activity")["hours"]), 3)
        self.assertIn("1 upload was refused", self.daemon.client("attention").stdout)
        self.assertEqual(database.execute(self.daemon, "SELECT count(*) FROM dex_entries"), [(1,)])

    def test_dates_from_a_clock_that_was_behind_or_ahead_do_not_count(self):
        self.start_with_clock(-365)
        self.send([0], "behind")
        self.set_clock(365)
        self.send([1], "ahead")
        self.set_clock(0)
        self.run_rounds(silent_devices="30d", idle_builds="30d")
        self.assertEqual(self.stored(), [2, 2, 0])
        self.daemon.reload({"retention": dict.fromkeys(MONTH, "1s")})
        wait_for(lambda: self.stored() == [0, 0, 0], "both to expire")

    def test_an_old_backup_stays_whole_until_an_admin_confirms(self):
        self.start_with_clock(-365)
        self.send(range(12))
        tool("backup", self.daemon.place, "-o", self.folder / "backup")
        self.daemon = self.new_daemon("restored")
        tool("restore", self.folder / "backup", self.daemon.place)
        self.start(retention=MONTH).wait_for_log("12 of 12 devices and 1 of 1 builds")
        self.assertEqual(self.stored(), [12, 1, 0])
        self.send([0])
        confirmed = self.daemon.json("retention", "confirm")
        self.assertEqual(confirmed, {"devices": 11, "builds": 0, "results": 0})
        self.assertEqual(self.stored(), [1, 1, 0])

    def test_a_job_goes_on_after_the_clock_was_ahead(self):
        def next_run():
            return self.daemon.metrics().get('schedule_next_run_time_seconds{name="hourly"}', 0)

        self.start_with_clock(365, jobs=[{"name": "hourly", "every": "1h", "build": "*"}])
        wait_for(lambda: next_run() > time.time() + 86400, "a run in the future")
        self.set_clock(0)
        wait_for(lambda: next_run() <= time.time() + 3600, "a run in the present")

    @unittest.skipUnless(DATABASE, "needs PostgreSQL")
    def test_several_daemons_count_the_time_once_whatever_their_clocks(self):
        began = time.monotonic()
        retention = MONTH | {"old_results": "1s"}
        self.start(retention=retention)
        self.send(range(3))
        for name in "second", "third":
            self.start_with_clock(365, self.new_daemon(name, self.daemon.url), retention=retention)
        wait_for(lambda: database.uptime(self.daemon) > 2000, "two seconds")
        self.assertLessEqual(database.uptime(self.daemon), 1000 * (time.monotonic() - began))
        self.assertEqual(self.stored(), [3, 1, 0])


if __name__ == "__main__":
    unittest.main()

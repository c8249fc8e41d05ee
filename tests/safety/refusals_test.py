"""Each device's latest refusal for each cause is kept, and no caller displaces another's."""

import random
import unittest

from e2e import aot, crafted, database
from e2e.harness import DaemonTest, wait_for

PROFILE = crafted.profile([b"a.jar:app"], 9, crafted.first_classes(3))
TOKEN_BOUND = 200000


class RefusalsTest(DaemonTest):
    def send(self, token, devices, body=b"junk", build="b"):
        for device in devices:
            with self.daemon.connect_tcp(token) as connection:
                answer = connection.request("POST", "/v1/uploads", body, build=build, device=device)
            self.assertGreaterEqual(answer.status, 400)
        return answer.message

    def listed(self, **query):
        return self.daemon.request("GET", "/v1/refusals", limit=1000, **query).json

    def test_a_filter_finds_names_in_any_case_and_has_no_wildcards(self):
        rng = random.Random(1)
        letters = "aAтТσΣςéÉßẞ𐐀𐐨.*\\(|%_ 1"
        names = {"".join(rng.choices(letters, k=6)) for _ in range(60)}
        self.start()
        for name in names:
            self.daemon.upload(b"junk", name)
            self.daemon.upload(aot.profile(aot.numbered([1])), name, package=name)
        self.daemon.restart()

        def fold(text):
            return text.lower().replace("ς", "σ")

        for part in *("".join(rng.choices(letters, k=2)) for _ in range(60)), "т" * 2000:
            found = {name for name in names if fold(part) in fold(name)}
            self.assertEqual({row["device"] for row in self.listed(match=part)["refusals"]}, found)
            listed = self.daemon.request("GET", "/v1/streams", build="b", match=part).json
            self.assertEqual({stream["package"] for stream in listed["streams"]}, found)

    def test_devices_can_include_those_that_were_only_refused(self):
        self.start().upload(PROFILE, "both")
        for device, build in ("both", "b"), ("only", "b"), ("only", "c"), ("other", "c"):
            self.daemon.upload(b"junk", device, build)
        self.daemon.restart()

        def devices(**query):
            rows = self.daemon.request("GET", "/v1/devices", **query).json["devices"]
            return [(row["name"], row["refusals"], bool(row["last_upload"])) for row in rows]

        both, only = ("both", 1, True), ("only", 2, False)
        self.assertEqual(devices(), [both])
        self.assertEqual(devices(with_refused=1, build="b"), [both, only])
        self.assertEqual(devices(with_refused=1, offset=1, limit=1), [only])
        self.assertEqual(self.listed(device="o")["total"], 0)

    def test_a_burst_is_kept_whole_over_a_stop(self):
        token = self.start().token("fleet", "submit")
        self.send(token, [f"d{n}" for n in range(1200)])
        self.daemon.restart()
        self.assertEqual(self.listed()["total"], 1200)

    def test_faults_with_one_code_stay_apart_and_repeats_of_one_do_not(self):
        token = self.start().token("fleet", "submit")
        first = self.send(token, ["d"], PROFILE[:-3])
        latest = self.send(token, ["d"], PROFILE[:-4])
        self.assertNotEqual(first, latest)
        other = self.send(token, ["d"], PROFILE.replace(b"016", b"099", 1))
        self.daemon.restart()
        rows = [(row["code"], row["message"], row["count"]) for row in self.listed()["refusals"]]
        self.assertCountEqual(rows, [("bad_file", latest, 2), ("bad_file", other, 1)])

    def test_a_device_or_a_stranger_displaces_nothing(self):
        self.start()
        fleet = self.daemon.token("fleet", "submit")
        bound = self.daemon.token("bound", "submit", device="rogue")
        honest = self.send(fleet, ["d0"])
        own = self.send(bound, ["rogue"])
        names = [f"d{n}" for n in range(100)]
        for name in names:
            self.send(bound, [name])
            self.send(f"fp_{name}", [name])
        self.daemon.restart()
        rows = [(row["device"], row["message"]) for row in self.listed()["refusals"]]
        self.assertEqual(len(rows), 1 + 16 + 1)
        self.assertLessEqual({("d0", honest), ("rogue", own)}, set(rows))
        self.daemon.client("device", "remove", "rogue")
        self.assertEqual([row["device"] for row in self.listed()["refusals"]], [None, "d0"])

    def test_a_token_at_its_bound_still_records_the_devices_that_are_known(self):
        self.start().upload(PROFILE, "known")
        flooding, other = (self.daemon.token(name, "submit") for name in ("flooding", "other"))
        self.send(flooding, ["early"])
        self.daemon.stop()
        database.execute(
            self.daemon,
            "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers"
            " WHERE n < ?) INSERT INTO refusals (token, sender, known, device, build, cause, code,"
            " message, times, last_time, since) SELECT token, 'x' || n, known, 'x' || n, build,"
            " cause, code, '', 1, last_time, since FROM numbers, refusals",
            TOKEN_BOUND,
        )
        self.daemon.start()
        self.send(flooding, ["late", "known", "early"])
        self.send(other, ["another"])
        self.daemon.restart()
        listed = self.listed()
        self.assertEqual(listed["total"], TOKEN_BOUND + 2)
        newest = {row["device"]: row["count"] for row in listed["refusals"][:3]}
        self.assertEqual(newest, {"another": 1, "known": 1, "early": 2})

    def test_they_go_after_thirty_days_even_without_uploads(self):
        self.send(self.start().token("fleet", "submit"), ["old", "young"])
        self.daemon.stop()
        for device, days in ("old", 31), ("young", 29):
            age = "UPDATE refusals SET since = ? WHERE device = ?"
            database.execute(self.daemon, age, -days * database.DAY, device)
        self.daemon.start()
        wait_for(lambda: self.listed()["total"] < 2, "the upkeep")
        self.assertEqual([row["device"] for row in self.listed()["refusals"]], ["young"])

    def test_an_earlier_releases_refusals_are_kept(self):
        database.make_first_schema(self.daemon)
        for code in "bad_file", "quota":
            add = "INSERT INTO refusals (device, build, code, message, times, last_time) VALUES"
            database.execute(self.daemon, f"{add} ('d', 'b', ?, 'why', 3, 1000)", code)
        self.start().upload(b"junk", "new")
        self.daemon.restart()
        rows = [(row["device"], row["code"], row["count"]) for row in self.listed()["refusals"]]
        self.assertEqual(rows, [("new", "bad_file", 1), ("d", "quota", 3), ("d", "bad_file", 3)])


if __name__ == "__main__":
    unittest.main()

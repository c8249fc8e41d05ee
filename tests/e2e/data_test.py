"""Removal, retention, backups, upgrades and a full disk."""

import concurrent.futures
import itertools
import json
import os
import random
import resource
import shutil
import stat
import unittest
from pathlib import Path

from e2e import crafted, database
from e2e.harness import DAEMON, DATABASE, TOOL, DaemonTest, run, sqlite_only, tool, wait_for


class DataTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, uploads = cls.simulate("--devices=12", "--packages=6", "--methods=8000")
        cls.profiles = [path.read_bytes() for path in uploads]

    def send(self, daemon, numbers, build="b"):
        for number in numbers:
            answer = daemon.upload(self.profiles[number % len(self.profiles)], f"d{number}", build)
            self.assertEqual(answer.status, 200, answer.body)

    def merge(self, daemon, *options):
        """The count of devices, and the files."""
        out = self.folder / "out"
        shutil.rmtree(out, ignore_errors=True)
        words = "merge", "--build=b", "--boot-image-merge", "--force-merge", "--out", out
        devices = daemon.json(*words, *options)["devices"]
        files = [path for path in out.iterdir() if path.name != "report.json"]
        return devices, {path.name: path.read_bytes() for path in files}

    def clean_merge(self, numbers):
        """What a daemon gives that has only ever seen these devices."""
        clean = self.new_daemon("clean").start()
        clean.client("build", "add", "b", *self.jars)
        self.send(clean, numbers)
        return self.merge(clean)

    def start_with_jars(self, **settings):
        self.start(**settings).client("build", "add", "b", *self.jars)
        return self.daemon

    def builds(self):
        return [build["name"] for build in self.daemon.json("status")["builds"]]

    def settled_size(self):
        self.daemon.restart()
        return database.file_bytes(self.daemon)

    def wait_for_size(self, most):
        def size():
            return database.file_bytes(self.daemon) + database.log_bytes(self.daemon)

        wait_for(lambda: size() <= most, "the space to come back")


class RemovalTest(DataTest):
    def test_a_removed_device_is_as_though_it_had_never_reported(self):
        daemon = self.start_with_jars()
        self.send(daemon, range(5))
        self.merge(daemon)
        daemon.upload(self.profiles[7], "d1")  # not yet in the tallies
        daemon.client("device", "remove", "d1")
        self.assertEqual(self.merge(daemon), self.clean_merge([0, 2, 3, 4]))
        self.assertIn("no device", daemon.client("device", "remove", "d1", status=1).stderr)
        # The same bytes count again.
        self.assertGreater(daemon.upload(self.profiles[7], "d1").json["changed_samples"], 0)
        tool("verify", daemon.place)

    @sqlite_only
    def test_the_space_of_devices_comes_back(self):
        daemon = self.start()
        empty = self.settled_size()
        self.send(daemon, range(40))
        full = self.settled_size()
        for number in range(1, 40):
            daemon.request("DELETE", "/v1/devices", device=f"d{number}")
        self.wait_for_size(empty + (full - empty) // 3)

    def test_a_removed_build_leaves_nothing_and_spares_the_others(self):
        daemon = self.start_with_jars()
        self.send(daemon, range(3))
        before = self.settled_size()
        other_jars, _ = self.simulate("--release=2", "--jars-only", "--methods=20000")
        daemon.client("build", "add", "old", *other_jars, *self.jars[:1])
        self.send(daemon, range(70), "old")
        daemon.client("merge", "--build=old", "--boot-image-merge", "--min-matched-percent=0")
        self.assertGreater(self.settled_size(), (1 if daemon.url else 1.5) * before)

        self.assertEqual(daemon.request("DELETE", "/v1/builds", build="old").status, 200)
        wait_for(lambda: database.execute(daemon, "SELECT name FROM builds") == [("b",)], "a purge")
        if not daemon.url:  # PostgreSQL keeps the space for later rows
            self.wait_for_size(before * 1.2)
        self.assertEqual(self.builds(), ["b"])
        self.assertEqual(daemon.request("GET", "/v1/result", build="old").status, 404)
        self.assertEqual(self.merge(daemon), self.clean_merge(range(3)))
        tool("verify", daemon.place)

    @sqlite_only
    def test_no_name_that_only_a_removed_device_reported_is_left(self):
        """Rows move between pages as tables grow and shrink, so there are enough to make them."""
        daemon = self.start()
        _, [app] = self.simulate("--app", "--devices=1")
        choose = random.Random(1)

        def name_for(device):
            return f"com.{choose.randrange(10**9)}.only{device}x.{'y' * choose.randrange(20)}"

        for device in list(range(12)) * 4:
            keys = [f"a.jar:{name_for(device)}".encode() for _ in range(300)]
            boot = crafted.profile(keys, 9, crafted.first_classes(1))
            self.assertEqual(daemon.upload(boot, f"d{device}").status, 200)
            answer = daemon.upload(app.read_bytes(), f"d{device}", package=name_for(device))
            self.assertEqual(answer.status, 200)
        for device in range(12):
            mark = b".only%dx." % device
            self.assertGreater(database.raw_content(daemon).count(mark), 1200)
            self.assertEqual(
                daemon.request("DELETE", "/v1/devices", device=f"d{device}").status, 200
            )
            wait_for(lambda: database.log_bytes(daemon) == 0, "the log to be emptied")
            self.assertEqual(database.raw_content(daemon).count(mark), 0)
        self.assertNotIn(".only", daemon.log)
        tool("verify", daemon.place)


class RetentionTest(DataTest):
    """The data is aged in the database, so that no test has to wait or to hurry."""

    def test_silent_devices(self):
        daemon = self.start_with_jars()
        self.send(daemon, range(4))
        database.age(daemon, "devices", 31, "name <> 'd0'")
        self.send(daemon, [2])  # a repeat is a sign of life too
        daemon.configure({"retention": {"silent_devices": "30d"}})
        daemon.restart()
        daemon.wait_for_log("removed 2 silent devices")
        self.assertEqual(self.merge(daemon), self.clean_merge([0, 2]))

    def test_idle_builds(self):
        daemon = self.start()
        for build in "idle", "revived", "young":
            self.send(daemon, [0], build)
        database.age(daemon, "builds", 31, "name <> 'young'")
        self.send(daemon, [0], "revived")
        daemon.configure({"retention": {"idle_builds": "30d"}})
        daemon.restart()
        wait_for(lambda: "idle" not in self.builds(), "the build to go")
        self.assertEqual(self.builds(), ["revived", "young"])
        [action] = daemon.request("GET", "/v1/audit").json["actions"]
        self.assertEqual((action["actor"], action["subject"]), ("retention", "idle"))

    def results_left_by(self, retention, aged):
        """Results 1 to 4 are one job's, and 5 is another's."""
        daemon = self.start()
        self.send(daemon, [0])
        for job in "aaaab":
            self.merge(daemon, f"--job={job}")
        for result in aged:
            database.age(daemon, "results", 31, f"id = {result}")
        daemon.configure({"retention": retention})
        daemon.restart()

        def exists(result):
            answer = daemon.request("GET", "/v1/result/file", id=result, name="boot.prof")
            return answer.status == 200

        wait_for(lambda: not exists(1), "the oldest result to go")
        return [result for result in range(1, 6) if exists(result)]

    def test_old_results_but_never_a_current_one(self):
        self.assertEqual(self.results_left_by({"old_results": "30d"}, aged=[1, 5]), [2, 3, 4, 5])

    def test_results_per_job(self):
        self.assertEqual(self.results_left_by({"results_per_job": 2}, aged=[]), [3, 4, 5])


class BackupTest(DataTest):
    def test_a_backup_during_uploads_restores_to_one_moment(self):
        daemon = self.start_with_jars()
        token = daemon.token("reader", "read")
        backup = self.folder / "backup"
        sent = []

        def upload_until_backed_up():
            for number in itertools.takewhile(lambda _: not backup.exists(), range(300)):
                self.send(daemon, [number])
                sent.append(number)

        with concurrent.futures.ThreadPoolExecutor() as pool:
            uploading = pool.submit(upload_until_backed_up)
            wait_for(lambda: len(sent) >= 3 or uploading.done(), "the first uploads")
            before = len(sent)
            tool("backup", daemon.place, "-o", backup)
        uploading.result()
        self.assertEqual(stat.S_IMODE(backup.stat().st_mode), 0o600)

        restored = self.new_daemon("restored")
        tool("restore", backup, restored.place)
        tool("verify", restored.place)
        devices, files = self.merge(restored.start())
        self.assertIn(devices, range(before, len(sent) + 1))
        self.assertEqual((devices, files), self.clean_merge(range(devices)))
        with restored.connect_tcp(token) as connection:
            self.assertEqual(connection.request("GET", "/v1/status").status, 200)

    @sqlite_only
    def test_a_restored_database_still_gives_space_back(self):
        self.start()
        empty = self.settled_size()
        self.send(self.daemon, range(150))
        tool("backup", "--data-dir", self.daemon.place, "--out=file:copy", cwd=self.folder)
        self.daemon = self.new_daemon("restored")
        tool("restore", "--data-dir", self.daemon.place, "file:copy", cwd=self.folder)
        self.assertGreater(database.file_bytes(self.daemon), 1.5 * empty)
        self.start().request("DELETE", "/v1/builds", build="b")
        self.wait_for_size(1.1 * empty)

    @unittest.skipUnless(DATABASE, "a data folder must be new")
    def test_a_database_on_which_a_daemon_has_only_run_can_be_filled(self):
        backup = self.folder / "backup"
        self.start().upload(b"")
        tool("backup", self.daemon.place, "-o", backup)
        target = self.new_daemon("target").start()
        wait_for(lambda: database.execute(target, "SELECT 1 FROM uptime"), "the upkeep")
        target.stop()
        tool("restore", backup, target.place)
        self.assertEqual(target.start().json("status")["devices"], 1)

    @sqlite_only
    def test_nothing_is_overwritten(self):
        daemon = self.start()
        backup = self.folder / "backup"
        tool("backup", daemon.place, "-o", backup)
        self.assertIn("exists", tool("backup", daemon.place, "-o", backup, status=1).stderr)
        self.assertIn("in use", tool("restore", backup, daemon.place, status=1).stderr)
        daemon.kill()
        self.assertIn("exists", tool("restore", backup, daemon.place, status=1).stderr)
        database.file_of(daemon).unlink()
        self.assertIn(database.LOG_NAME, tool("restore", backup, daemon.place, status=1).stderr)

    def test_a_stray_url_is_not_quoted_as_a_path(self):
        url = "postgresql://user:s3cret@127.0.0.1/name"
        for words in (
            ["verify", url.replace("sql", "sq")],
            ["backup", self.folder, "-o", url],
            ["restore", url, self.folder],
            ["move", url, self.folder],
        ):
            message = tool(*words, status=2).stderr
            self.assertIn("a URL is misplaced", message)
            self.assertNotIn("s3cret", message)

    def test_what_is_no_whole_backup_makes_no_folder(self):
        self.send(self.start(), range(3))
        tool("backup", self.daemon.place, "-o", self.folder / "backup")
        whole = (self.folder / "backup").read_bytes()
        for content in b"", b"text" * 1000, whole[: len(whole) // 2]:
            tool("restore", self.file("broken", content), self.folder / "new", status=1)
            self.assertFalse((self.folder / "new").exists())

    def test_a_backup_that_cannot_be_written_leaves_no_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

        self.start()
        done = tool(
            "backup", self.daemon.place, "-o", self.folder / "x", status=1, preexec_fn=limit
        )
        self.assertIn("too large", done.stderr)
        self.assertEqual(os.listdir(self.folder), ["daemon"])

    @sqlite_only
    def test_a_newer_database_is_refused_untouched(self):
        daemon = self.start()
        self.send(daemon, [0])
        daemon.stop()
        database.mark_as_newer(daemon)
        file = database.file_of(daemon)
        before = file.read_bytes()
        for done in (
            run(DAEMON, "--data-dir", daemon.data, "--listen", f"unix:{daemon.socket}", status=1),
            tool("verify", "--rebuild", daemon.place, status=1),
            tool("backup", daemon.place, "-o", self.folder / "backup", status=1),
            tool("restore", file, self.folder / "new", status=1),
        ):
            self.assertIn("a newer release wrote it", done.stderr)
        self.assertEqual(file.read_bytes(), before)


class EarlierVersionTest(DaemonTest):
    def test_a_stored_group_with_too_many_type_ids_is_left_out(self):
        def profile(key, type_ids):
            return crafted.profile([key], 9, crafted.first_classes(60), type_ids)

        def groups(content):
            dump = tool("dump", "--json", self.file("dumped.prof", content)).stdout
            return [group["key"] for group in json.loads(dump)["groups"]]

        daemon = self.start()
        self.assert_refused(daemon.upload(profile(b"bad.jar", 65536)), 400, "bad_file", "type ids")
        daemon.upload(profile(b"bad.jar", 99), "both")
        daemon.upload(profile(b"bad.jar", 99), "only-bad")
        words = "merge", "--build=b", "--boot-image-merge", "--out", self.folder
        self.assertEqual(daemon.json(*words)["devices"], 2)
        # Now the store and its result are as a version without the check would have left them.
        published = profile(b"bad.jar", 65536)
        database.execute(daemon, "UPDATE slots SET type_ids = 65536")
        replace = (
            "UPDATE contents SET content = ?, size = ?"
            " WHERE sha256 = (SELECT sha256 FROM result_files WHERE name = 'boot.prof')"
        )
        database.execute(daemon, replace, published, len(published))

        daemon.upload(profile(b"good.jar", 99), "both")
        report = daemon.json(*words)
        self.assertEqual((report["outcome"], report["devices"]), ("published", 1))
        self.assertEqual(groups((self.folder / "boot.prof").read_bytes()), ["good.jar"])
        own = daemon.request("GET", "/v1/devices/profile", build="b", device="both")
        self.assertEqual(groups(own.body), ["good.jar"])


@sqlite_only
class FullDiskTest(DataTest):
    """The daemon's folder is a small file system that only it can see."""

    def start_on_small_disk(self, **settings):
        script = 'mount -t tmpfs -o size=16m small "$0" && exec "$@"'
        under = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, self.daemon.data]
        self.daemon.data.mkdir()
        if not shutil.which("unshare") or run(*under, "true", status=None).returncode:
            self.skipTest("needs user namespaces")
        self.daemon.configure(settings)
        self.daemon.start(under=under)
        return Path(f"/proc/{self.daemon.process.pid}/root{self.daemon.data}")

    def fill(self, disk, leaving):
        with (disk / "ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(disk).free - leaving)

    def test_a_full_disk_refuses_cleanly_and_recovers(self):
        disk = self.start_on_small_disk(limits={"min_free_disk": 0})
        daemon = self.daemon
        daemon.client("build", "add", "b", *self.jars)
        self.send(daemon, [0])
        self.merge(daemon)
        self.fill(disk, leaving=1 << 20)
        for stored in range(1, 2000):
            answer = daemon.upload(self.profiles[stored % len(self.profiles)], f"d{stored}")
            if answer.status != 200:
                break
        self.assert_refused(answer, 503, "no_space", "full")
        self.assertIn("Retry-After", answer.headers)
        daemon.client("fetch", "--build=b", "--boot-image-merge", "--out", self.folder / "last")

        (disk / "ballast").unlink()
        self.assertEqual(self.merge(daemon), self.clean_merge(range(stored)))
        self.send(daemon, [stored])
        inside = "nsenter", "--preserve-credentials", "-U", "-m", "-t", daemon.process.pid
        run(*inside, TOOL, "verify", daemon.data)


if __name__ == "__main__":
    unittest.main()

"""contrib/quickstart, run again and again in a source tree whose programs are already built."""

import json
import os
import re
import shutil
import signal
import socket
import tempfile
import unittest
from pathlib import Path

from e2e.harness import BUILD, CLIENT, SOURCE, run, wait_for


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


class Quickstart(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.tmp = Path(folder.name) / "tmp"
        self.source = Path(folder.name) / "it's a tree"
        self.build = self.source / "build"
        self.demo = self.build / "quickstart"
        for path in self.tmp, self.source / "contrib", self.build / "client":
            path.mkdir(parents=True)
        for name in "quickstart", "build-folder.sh", "stand-in-phone":
            (self.source / "contrib" / name).symlink_to(SOURCE / "contrib" / name)
        write_script(self.source / "contrib/setup", "")
        (self.build / "Makefile").write_text("all:\n")
        for name in "daemon", "client/fleetprof-agent":
            (self.build / name).symlink_to(BUILD / name)
        # A "crash" file names the command after which the script is killed, with its output lost.
        write_script(
            self.build / "client/fleetprof",
            'case "$*" in "$(cat "$TMPDIR/crash" 2>/dev/null || echo never)"*)\n'
            '    "$CLIENT" "$@" >/dev/null; rm -rf result "$TMPDIR/crash"; kill -9 0;;\n'
            'esac\nexec "$CLIENT" "$@"',
        )
        self.environment = {"TMPDIR": str(self.tmp), "CLIENT": str(CLIENT), "MAKEFLAGS": ""}
        self.addCleanup(self.quickstart, "stop")

    def quickstart(self, *words, status=0):
        script = self.source / "contrib/quickstart"
        # A process group of its own, which is all that a crash kills.
        options = {"status": status, "env": self.environment, "start_new_session": True}
        return run(script, *words, **options).stdout

    def start(self):
        """Returns the printed URL and token."""
        self.printed = self.quickstart()
        self.login = re.search(r"(http://\S+)/ and sign in with (\S+)", self.printed).groups()
        return self.login

    def crash_after(self, command):
        (self.tmp / "crash").write_text(command)
        self.quickstart(status=-signal.SIGKILL)

    def client(self, *words, token=None):
        url, admin = self.login
        env = {"FLEETPROF_SERVER": url, "FLEETPROF_TOKEN": token or admin}
        return json.loads(run(CLIENT, *words, "--json", env=env).stdout)

    def follow_next_steps(self):
        steps = re.findall(r"(?m)^  ((?:\.|fleetprof) .*)", self.printed)
        run("sh", "-ec", "\n".join(steps), env=self.environment)
        return len(steps)

    def pid(self):
        return int((self.build / "quickstart.pid").read_text())

    def wait_for_exit(self, pid):
        def gone():
            try:
                return not os.listdir(f"/proc/{pid}/fd")
            except (FileNotFoundError, PermissionError, ProcessLookupError):
                return True

        wait_for(gone, "the daemon's exit")

    def test_finishes_a_cut_off_run_and_keeps_its_data_until_deleted(self):
        # One test, since each first run takes seconds.
        for command in "token add quickstart", "token add simulated", "merge":
            self.crash_after(command)
        login = self.start()
        self.assertEqual(len(self.client("devices")["devices"]), 40)
        self.assertIn("->", (self.demo / "result/boot-image-profile.txt").read_text())

        token = self.client("token", "add", "mine", "--role=read")["token"]
        self.client("submit", "--build=mine", "--device=mine", next(self.demo.glob("fleet/up*/*")))
        self.client("device", "remove", self.client("devices")["devices"][-1]["name"])
        self.client("merge", "--build=demo", "--boot-image-merge", "--force-merge")
        self.client("pin", "1")

        def data():
            devices = self.client("devices", token=token)["devices"]
            return [device["name"] for device in devices], self.client("results", "--build=demo")

        def reboot():
            pid = self.pid()
            os.kill(pid, signal.SIGKILL)
            self.wait_for_exit(pid)
            shutil.rmtree(self.tmp)
            self.tmp.mkdir()
            (self.build / "quickstart.pid").write_text(f"{os.getpid()}\n")

        before, shell = data(), (self.demo / "env").read_text()
        events = {
            "running": lambda: None,
            "stopped": lambda: self.quickstart("stop"),
            "killed": lambda: os.kill(self.pid(), signal.SIGKILL),
            "rebooted": reboot,
        }
        for name, event in events.items():
            with self.subTest(name):
                event()
                self.assertEqual(self.start(), login)
                self.assertEqual(data(), before)
                self.assertEqual((self.demo / "env").read_text(), shell)
        self.assertEqual(self.follow_next_steps(), 4)

        with self.subTest("built in the source tree"):
            (self.source / "config.status").touch()
            for name in "Makefile", "daemon", "client":
                (self.source / name).symlink_to(self.build / name)
            self.assertEqual(self.start(), login)

        with self.subTest("port taken and token revoked"):
            self.client("token", "revoke", "quickstart-2")  # the first was lost in a crash
            self.quickstart("stop")
            with socket.create_server(("127.0.0.1", int(login[0].split(":")[-1]))):
                url, admin = self.start()
            self.assertNotEqual(url, login[0])
            self.assertNotEqual(admin, login[1])
            self.assertEqual(data(), before)

        with self.subTest("build removed"):
            self.client("build", "remove", "demo")
            self.start()
            self.assertEqual(self.follow_next_steps(), 2)

        with self.subTest("folder deleted"):
            pid = self.pid()
            shutil.rmtree(self.demo)
            self.crash_after("token add quickstart")
            self.wait_for_exit(pid)
            listed = run(
                "sh", "-c", ". ./env; fleetprof devices --json", cwd=self.demo, env=self.environment
            )
            self.assertEqual(json.loads(listed.stdout)["devices"], [])


if __name__ == "__main__":
    unittest.main()

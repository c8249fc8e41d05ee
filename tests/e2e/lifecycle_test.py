"""Starting, reloading and stopping."""

import contextlib
import itertools
import json
import signal
import socket
import unittest
from concurrent.futures import ThreadPoolExecutor

from e2e.harness import DAEMON, PATIENCE, SOURCE, DaemonTest, run, wait_for


class LifecycleTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, uploads = cls.simulate()
        cls.profile = uploads[0].read_bytes()

    def fail_to_start(self, data, path):
        return run(DAEMON, "--data-dir", data, "--listen", f"unix:{path}", status=1).stderr

    def test_command_line(self):
        self.assertIn("--check-config", run(DAEMON, "--help").stdout)
        self.assertRegex(run(DAEMON, "--version").stdout, r"^fleetprofd \d")
        for words in ["--colour"], ["stray"], ["--config"]:
            self.assertIn("--help", run(DAEMON, "--check-config", *words, status=2).stderr)

    def test_checking_the_configuration_touches_nothing(self):
        def check(settings, status):
            file = self.file("check.json", json.dumps(settings))
            words = "--check-config", "--config", file, "--data-dir", self.folder / "new"
            return run(DAEMON, *words, status=status).stderr

        check(json.loads((SOURCE / "etc/fleetprof.json").read_text()), 0)
        example = json.loads((SOURCE / "etc/examples/fleet.json").read_text())
        check(example | {"listen": None, "tls": None}, 0)
        self.assertIn('check.json: limits: unknown key "x"', check({"limits": {"x": 1}}, 1))
        job = {"name": "n", "every": "1d", "build": "b", "colour": 1}
        self.assertIn('"colour"', check({"jobs": [job]}, 1))
        self.assertFalse((self.folder / "new").exists())

    def test_a_second_daemon_disturbs_nothing(self):
        daemon = self.start()
        self.assertIn(str(daemon.data), self.fail_to_start(daemon.data, daemon.socket))
        self.assertIn("another program", self.fail_to_start(self.folder / "other", daemon.socket))
        self.assertEqual(daemon.request("GET", "/healthz").status, 200)

    def test_only_a_stale_socket_is_replaced(self):
        file = self.file("precious", "text")
        self.assertIn("no socket", self.fail_to_start(self.daemon.data, file))
        self.assertEqual(file.read_text(), "text")
        daemon = self.start()
        daemon.kill()
        self.assertTrue(daemon.socket.exists())
        self.assertEqual(daemon.start().request("GET", "/healthz").status, 200)
        daemon.stop(signal.SIGINT)
        self.assertFalse(daemon.socket.exists())

    def test_a_stop_finishes_the_upload_in_hand(self):
        daemon = self.start()
        with daemon.connect() as uploading, daemon.connect() as late, daemon.connect():
            late.request("GET", "/healthz")
            headers = {"Content-Length": len(self.profile)}
            uploading.begin("POST", "/v1/uploads", headers, build="b", device="d")
            uploading.send(self.profile[:10])
            wait_for(lambda: daemon.metrics()["in_flight_bytes"], "the upload to begin")
            daemon.process.terminate()
            daemon.wait_for_log("stopping")
            self.assert_refused(late.request("GET", "/readyz"), 503, "busy", "stopping")
            uploading.send(self.profile[10:])
            self.assertEqual(uploading.answer().status, 200)
            daemon.stop(None)
        self.assertEqual(daemon.start().json("status")["devices"], 1)

    def test_reloads_and_a_stop_under_load_answer_all_that_was_stored(self):
        daemon = self.start()
        token, acknowledged = daemon.token("t", "submit"), []

        def upload_until_stopped(connection, name):
            with contextlib.suppress(ConnectionError):
                for number in range(5000):
                    query = {"build": "b", "device": f"{name}-{number}"}
                    answer = connection.request("POST", "/v1/uploads", self.profile, **query)
                    if answer.status != 200:
                        self.assert_refused(answer, 503, "busy", "stopping")
                        return
                    acknowledged.append(query["device"])

        connections = [self.enterContext(daemon.connect_tcp(token)) for _ in range(8)]
        with ThreadPoolExecutor(len(connections)) as pool:
            senders = pool.map(upload_until_stopped, connections, itertools.count())
            for _ in range(3):
                wait_for(lambda: daemon.metrics()["devices"] > 50, "uploads")
                daemon.reload({"limits": {"device_uploads": 5}})
            daemon.stop()
            list(senders)
        self.assertEqual(daemon.start().json("status")["devices"], len(acknowledged))

    def test_a_request_keeps_the_settings_that_it_began_with(self):
        daemon = self.start()
        with daemon.connect() as connection:
            headers = {"Content-Length": len(self.profile)}
            connection.begin("POST", "/v1/uploads", headers, build="b", device="early")
            connection.send(self.profile[:10])
            wait_for(lambda: daemon.metrics()["in_flight_bytes"], "the upload to begin")
            daemon.reload({"limits": {"groups": 1}})
            connection.send(self.profile[10:])
            self.assertEqual(connection.answer().status, 200)
        self.assertEqual(daemon.upload(self.profile).status, 413)

    def test_a_bad_reload_keeps_the_old_settings(self):
        daemon = self.start(limits={"upload_bytes": 1})
        for settings, words in ("{", "not valid JSON"), ({"workers": 255}, "takes a restart"):
            daemon.reload(settings)
            self.assertEqual(daemon.upload(self.profile).status, 413)
            self.assertIn(words, daemon.json("status")["problems"][0])
            self.assertEqual(daemon.metrics()["reload_failed"], 1)
        daemon.reload({})
        self.assertEqual(daemon.upload(self.profile).status, 200)
        self.assertEqual(daemon.json("status")["problems"], [])

    def test_systemd_hears_of_readiness(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(self.folder / "notify"))
            manager.settimeout(PATIENCE)
            self.daemon.start(env={"NOTIFY_SOCKET": manager.getsockname()})
            self.assertEqual(manager.recv(100), b"READY=1")
            self.daemon.stop()
            self.assertEqual(manager.recv(100), b"STOPPING=1")


if __name__ == "__main__":
    unittest.main()

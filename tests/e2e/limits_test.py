"""Past a limit the answer is quick, and the daemon goes on."""

import contextlib
import resource
import select
import socket
import unittest

from e2e.harness import DaemonTest, wait_for


class LimitsTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, profiles = cls.simulate()
        cls.profile = profiles[0].read_bytes()

    def assert_deferred(self, answer, status, code, words):
        self.assert_refused(answer, status, code, words)
        self.assertGreater(int(answer.headers["Retry-After"]), 0)

    def begin_upload(self, connection, size):
        connection.begin("POST", "/v1/uploads", {"Content-Length": size}, build="b", device="slow")
        connection.send(bytes(min(size - 1, 100)))

    def wait_for_metric(self, name, value):
        wait_for(lambda: self.daemon.metrics()[name] == value, f"{name} to be {value}")

    def test_each_body_has_its_own_limit(self):
        size = len(self.profile)
        daemon = self.start(limits={"upload_bytes": size, "jar_bytes": 10, "request_bytes": 1024})
        self.assertEqual(daemon.upload(self.profile).status, 200)
        for answer, key in (
            (daemon.upload(self.profile + b"x"), "upload_bytes"),
            (daemon.request("PUT", "/v1/files", bytes(1025), name="n"), "request_bytes"),
            (
                daemon.request("POST", "/v1/builds/jars", bytes(11), build="b", name="a"),
                "jar_bytes",
            ),
        ):
            self.assert_refused(answer, 413, "too_large", key)
            self.assertIsNone(answer.headers["Retry-After"])

    def test_limits_within_a_profile(self):
        daemon = self.start()
        for key in "inflated_bytes", "groups", "items":
            daemon.reload({"limits": {key: 1}})
            self.assert_refused(daemon.upload(self.profile), 413, "too_large")

    def test_bytes_in_flight(self):
        daemon = self.start(limits={"bytes_in_flight": 100, "idle_timeout": "1h"})
        with daemon.connect() as connection:
            self.begin_upload(connection, 101)
            self.wait_for_metric("in_flight_bytes", 100)
            self.assert_deferred(daemon.upload(self.profile), 503, "busy", "bytes_in_flight")
            self.assertEqual(daemon.request("PUT", "/v1/files", b"x", name="n").status, 200)
        self.wait_for_metric("in_flight_bytes", 0)
        self.assertEqual(daemon.upload(self.profile).status, 200)

    def test_a_download_that_is_not_read_holds_others_back(self):
        daemon = self.start(limits={"bytes_in_flight": 100, "idle_timeout": "1h"})
        with daemon.connect() as slow:
            # Escaped, these make a listing that outgrows the socket's buffer.
            for _ in range(1000):
                slow.request("PUT", "/v1/files", b"", name='"' * 255)
            slow.begin("GET", "/v1/audit", limit=1000)
            slow.socket.recv(1, socket.MSG_PEEK)
            answer = daemon.request("GET", "/v1/audit", limit=1000)
            self.assert_deferred(answer, 503, "busy", "downloads")
            self.assertEqual(daemon.request("GET", "/v1/status").status, 200)
            whole = slow.answer().json
        self.assertEqual(len(whole["actions"]), 1000)
        self.assertEqual(daemon.request("GET", "/v1/audit", limit=1000).json, whole)

    def test_uploads_per_device(self):
        daemon = self.start(limits={"device_uploads": 2, "device_period": "2h"})
        with daemon.connect() as connection:
            self.begin_upload(connection, 101)
            self.wait_for_metric("in_flight_bytes", 100)
        self.wait_for_metric("in_flight_bytes", 0)
        answers = [daemon.upload(body, "slow") for body in (self.profile, b"\1\2\3", self.profile)]
        self.assertEqual([answer.code for answer in answers], ["ok", "bad_file", "too_often"])
        self.assertAlmostEqual(int(answers[2].headers["Retry-After"]), 3600, delta=300)
        self.assertEqual(daemon.upload(self.profile, "other").status, 200)

    def test_a_token_has_a_quota(self):
        daemon = self.start(token_quota={"devices": 1})
        with daemon.connect_tcp(daemon.token("t", "submit")) as connection:
            answers = [
                connection.request("POST", "/v1/uploads", self.profile, build="b", device=device)
                for device in "aab"
            ]
        self.assertEqual([answer.code for answer in answers], ["ok", "ok", "quota"])
        self.assertIsNone(answers[2].headers["Retry-After"])

    def test_a_nearly_full_disk_refuses_uploads_and_not_reads(self):
        daemon = self.start()
        daemon.upload(self.profile)
        daemon.reload({"limits": {"min_free_disk": "1000T"}})
        self.assert_deferred(daemon.upload(self.profile), 503, "no_space", "min_free_disk")
        self.assert_deferred(daemon.request("GET", "/readyz"), 503, "no_space", "min_free_disk")
        daemon.client("build", "add", "b", self.jars[0], "--retries=0", status=75)
        self.assertEqual(daemon.request("GET", "/healthz").status, 200)
        (problem,) = daemon.json("status")["problems"]
        self.assertIn("uploads are refused", problem)
        daemon.client("device", "remove", "d")

    def test_a_failed_spool_is_reported(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

        daemon = self.daemon.start(preexec_fn=limit_files)
        answer = daemon.request("POST", "/v1/builds/jars", bytes(5 << 20), build="b", name="a.jar")
        self.assert_deferred(answer, 503, "storage", "spooling")
        self.assertIn("spooling", daemon.json("status")["problems"][0])

    def test_past_the_connection_limit_only_admins_are_served(self):
        daemon = self.start(limits={"connections": 1})
        with daemon.connect_tcp(daemon.token("t", "submit")) as first:
            self.begin_upload(first, 101)
            self.wait_for_metric("in_flight_bytes", 100)
            with daemon.connect_tcp() as second:
                self.assert_deferred(second.request("GET", "/healthz"), 503, "busy", "connections")
            self.assertEqual(daemon.request("GET", "/v1/status").status, 200)

        def served():
            with daemon.connect_tcp() as connection:
                return connection.request("GET", "/healthz").status == 200

        wait_for(served, "room for a connection")

    def test_idle_and_slow_peers_are_disconnected(self):
        daemon = self.start(limits={"idle_timeout": "1s"})
        with daemon.connect() as idle, daemon.connect() as head, daemon.connect() as body:
            head.send(b"GET /healthz HTTP/1.1\r\nX: ")
            self.begin_upload(body, 1 << 20)

            def all_ended():
                for connection in head, body:
                    with contextlib.suppress(OSError):
                        connection.send(b"x")
                return (
                    len(select.select([idle.socket, head.socket, body.socket], [], [], 0)[0]) == 3
                )

            wait_for(all_ended, "the peers to be disconnected")
        self.wait_for_metric("in_flight_bytes", 0)
        self.assertGreaterEqual(daemon.metrics()["connection_timeouts_total"], 3)

    def test_many_connections_cost_little(self):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        count = min(10000, most // 2)
        daemon = self.start(limits={"idle_timeout": "1h"})
        before = daemon.peak_megabytes()
        for _ in range(count):
            self.enterContext(daemon.connect_tcp()).send(b"GET /healthz HTTP/1.1\r\nX: ")
        self.wait_for_metric("connections", count + 1)
        self.assertEqual(daemon.upload(self.profile).status, 200)
        # A sanitizer keeps several bytes of its own for each of ours.
        kilobytes_each = 150 if daemon.is_sanitized() else 24
        self.assertLess(daemon.peak_megabytes() - before, 16 + count * kilobytes_each / 1024)


if __name__ == "__main__":
    unittest.main()

"""The protocol: routes, parameters, bodies, and answers that a client gets to read."""

import contextlib
import hashlib
import os
import unittest
import zipfile

from e2e.harness import DaemonTest, wait_for

CHUNKED = {"Transfer-Encoding": "chunked"}


def chunks(body, size):
    pieces = [body[at : at + size] for at in range(0, len(body), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


class HttpTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, profiles = cls.simulate()
        cls.profile = profiles[0].read_bytes()

    def test_refusals_without_a_body_keep_the_connection(self):
        with self.start().connect() as connection:
            self.assert_refused(connection.request("GET", "/v2/x"), 404, "not_found", "/v2/x")
            answer = connection.request("PUT", "/v1/tokens")
            self.assert_refused(answer, 405, "wrong_method")
            self.assertEqual(answer.headers["Allow"], "POST, GET, DELETE")
            self.assertEqual(connection.request("HEAD", "/healthz").status, 200)
            self.assertEqual(connection.request("GET", "/readyz").json, {"status": "ready"})

    def test_wrong_parameters_are_named(self):
        daemon = self.start()
        for query, words in (
            ("build=b", '"device" is missing'),
            ("build=b&device=d&device=e", '"device" appears twice'),
            ("build=b&device=d&pakage=p", 'unknown parameter "pakage"'),
            ("build=b&device=d%00e", '"device": has a NUL'),
            ("build%00=b&device=d", "NUL"),
            ("build=b%0A&device=d", "build has a control character"),
            ("build=b&device=%FF", "device has a control character or invalid UTF-8"),
            ("build=b&device=" + "d" * 256, "device has 256 bytes"),
            ("build=b&device=d&label=x", '"label": must be KEY=VALUE'),
        ):
            answer = daemon.request("POST", f"/v1/uploads?{query}", self.profile)
            self.assert_refused(answer, 400, "invalid", words)
        self.assertEqual(daemon.json("status")["builds"], [])

    def test_the_longest_names_fit(self):
        daemon = self.start()
        name = "é" * 127 + "/"
        query = {"build": name, "device": name, "package": name}
        labels = [f"key-{n}={'v' * 50}" for n in range(32)]
        with daemon.connect_tcp(daemon.token("t", "submit")) as connection:
            answer = connection.request("POST", "/v1/uploads", self.profile, label=labels, **query)
            self.assertEqual(answer.code, "ok")
            answer = connection.request(
                "POST", "/v1/uploads", bytes(1 << 20), label=[*labels, "one=more"], **query
            )
            self.assert_refused(answer, 400, "invalid", "more than 32")
        self.assertEqual(daemon.json("status")["builds"][0]["name"], name)

    def test_oversized_headers_are_refused(self):
        self.assertEqual(self.start().request("GET", "/", headers={"X": "x" * 50000}).status, 431)

    def test_chunked_and_pipelined_uploads(self):
        daemon = self.start()
        with daemon.connect_tcp(daemon.token("t", "submit")) as connection:
            for device in "ab":
                connection.begin("POST", "/v1/uploads", CHUNKED, build="b", device=device)
                connection.send(chunks(self.profile, 100))
            connection.begin("GET", "/healthz", {"Connection": "close"})
            with connection.socket.makefile("rb") as stream:
                self.assertEqual(stream.read().count(b"HTTP/1.1 200 "), 3)
        self.assertEqual(daemon.upload(self.profile, "a").json["changed_samples"], 0)
        self.assertEqual(daemon.json("status")["devices"], 2)

    def test_a_body_whose_end_is_in_doubt_is_refused(self):
        daemon = self.start()
        for headers, statuses in (
            (CHUNKED, [400]),
            ({"Transfer-Encoding": "gzip"}, [400, 501]),
            ({"content-length": 0}, [400]),
        ):
            with self.subTest(headers), daemon.connect() as connection:
                answer = connection.request("PUT", "/v1/files", b"0\r\n\r\n", headers, name="n")
                self.assertIn(answer.status, statuses)
                # From version 1.0, libmicrohttpd refuses some of these itself, and in HTML.
                if answer.headers.get_content_type() == "application/json":
                    self.assert_refused(answer, 400, "invalid", "Content-Length")
                # What follows must not be read as another request.
                self.assertEqual(answer.headers["Connection"], "close")
        self.assertEqual(daemon.json("file", "list")["files"], [])

    def test_a_route_without_a_body_refuses_one(self):
        answer = self.start().request("GET", "/v1/status", b"x")
        self.assert_refused(answer, 400, "invalid", "no body")

    def test_a_client_that_is_still_sending_reads_its_refusal(self):
        daemon = self.start(limits={"upload_bytes": "1M"})
        body = bytes(24 << 20)
        for token, code in (None, "unauthenticated"), (daemon.token("t", "submit"), "too_large"):
            with daemon.connect_tcp(token) as connection:
                answer = connection.request("POST", "/v1/uploads", body, build="b", device="d")
                self.assertEqual(answer.code, code)
        self.assert_refused(daemon.upload(body), 413, "too_large", "limits.upload_bytes")
        with daemon.connect() as connection:
            connection.begin("POST", "/v1/uploads", CHUNKED, build="b", device="d")
            connection.send(chunks(body, 1 << 16))
            self.assert_refused(connection.answer(), 413, "too_large")
        wait_for(lambda: daemon.metrics()["connections"] == 1, "the refused to be let go")

    def test_a_refusal_does_not_wait_for_the_body(self):
        with self.start().connect() as connection:
            headers = {"Content-Length": 1 << 40, "Expect": "100-continue"}
            connection.begin("POST", "/v1/uploads", headers, build="b", device="d")
            self.assertRegex(connection.socket.recv(100), b"^HTTP/1.1 413 ")

    def test_a_large_jar_is_not_held_in_memory(self):
        daemon = self.start()
        daemon.client("build", "add", "small", self.jars[0])
        files, before = sorted(daemon.data.iterdir()), daemon.peak_megabytes()
        large = self.file(self.jars[0].name, self.jars[0].read_bytes())
        with zipfile.ZipFile(large, "a") as archive:
            archive.writestr("resources", bytes(96 << 20))
        self.assertIn("added", daemon.client("build", "add", "b", large).stdout)
        self.assertLess(daemon.peak_megabytes() - before, 48)
        with daemon.connect() as connection:
            connection.begin("POST", "/v1/builds/jars", CHUNKED, build="b", name=large.name)
            connection.send(chunks(large.read_bytes(), 3000))
            self.assertEqual(connection.answer().json["jars"][0]["status"], "unchanged")
        self.assertEqual(sorted(daemon.data.iterdir()), files)

    def test_an_abandoned_jar_leaves_no_open_file(self):
        daemon = self.start()
        descriptors = f"/proc/{daemon.process.pid}/fd"

        def spooling():
            for name in os.listdir(descriptors):
                with contextlib.suppress(FileNotFoundError):
                    if "spool-" in os.readlink(f"{descriptors}/{name}"):
                        return True
            return False

        with daemon.connect() as connection:
            headers = {"Content-Length": 8 << 20}
            connection.begin("POST", "/v1/builds/jars", headers, build="b", name="a.jar")
            connection.send(bytes(4 << 20))
            wait_for(spooling, "the body to reach a file")
        wait_for(lambda: not spooling(), "the file to be closed")

    def test_stored_files(self):
        daemon = self.start()
        versions = [
            daemon.request("PUT", "/v1/files", body, name="list").json["version"]
            for body in (b"", b"one", b"one", b"two")
        ]
        self.assertEqual(versions, [1, 2, 2, 3])
        (entry,) = daemon.json("file", "list")["files"]
        self.assertEqual((entry["size"], entry["sha256"]), (3, hashlib.sha256(b"two").hexdigest()))
        self.assertEqual(daemon.json("file", "remove", "list"), {"removed": "list"})
        self.assert_refused(daemon.request("DELETE", "/v1/files", name="list"), 404, "not_found")


if __name__ == "__main__":
    unittest.main()

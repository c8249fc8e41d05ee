"""Connections, retries, tokens and TLS."""

import shutil
import ssl
import threading
import time
import unittest

from client.mock import ACCEPTED, HANG_UP, Answer, ClientTest, TcpServer, error

SUBMIT = ("submit", "--build", "b", "--device-from-name")


class Retries(ClientTest):
    def submit(self, *options, files=1, status=0):
        paths = [self.write(f"d{n:02}.prof") for n in range(files)]
        return self.client_json(*SUBMIT, *paths, *options, status=status)

    def test_files_go_a_few_at_a_time_over_kept_connections(self):
        together = threading.Barrier(4, timeout=20)
        self.server.respond = lambda request: (together.wait(), ACCEPTED)[1]
        self.assertEqual(self.submit(files=40)["accepted"], 40)
        self.assertEqual((len(self.server.requests), len(self.server.connections)), (40, 4))

    def test_waits_as_told_and_then_comes_back_spread_out(self):
        def respond(request):
            earlier = [other for other in self.server.requests if other.query == request.query]
            return ACCEPTED if len(earlier) > 1 else error(503, "busy", retry_after=1)

        self.server.respond = respond
        self.submit("--parallel", 16, files=16)
        times = {}
        for request in self.server.requests:
            times.setdefault(request.query["device"], []).append(request.time)
        waits = [second - first for first, second in times.values()]
        self.assertGreater(min(waits), 1)
        self.assertGreater(max(waits) - min(waits), 0.05)

    def test_a_broken_upload_is_sent_again_whole(self):
        content = bytes(range(256)) * 1000
        self.server.answer(HANG_UP, Answer(b"<html>", 502), ACCEPTED)
        self.client(*SUBMIT, self.write("d.prof", content))
        self.assertEqual([request.body for request in self.server.requests], [content] * 3)

    def test_out_of_retries_means_try_later(self):
        self.server.answer(error(503, "no_space"))
        self.assertEqual(self.submit("--retries", 1, status=75)["error"]["code"], "no_space")
        self.assertEqual(len(self.server.requests), 2)

    def test_a_long_wait_is_left_to_the_caller(self):
        self.server.answer(error(429, "too_often", retry_after=3600))
        outcome = self.submit(files=6, status=75)
        self.assertIn("3600 s", outcome["error"]["message"])
        self.assertEqual((outcome["postponed"], len(self.server.requests)), (6, 6))

    def test_a_date_in_the_past_is_no_wait(self):
        self.server.answer(error(503, "busy", "full", "Wed, 21 Oct 2015 07:28:00 GMT"))
        self.assertRegex(self.submit("--retries", 0, status=75)["error"]["message"], "full$")

    def test_a_refusal_is_final_and_outranks_a_delay(self):
        self.server.answer(error(503, "busy"), error(429, "quota"), ACCEPTED)
        outcome = self.submit("--parallel", 1, "--retries", 0, files=3, status=1)
        self.assertEqual([outcome[key] for key in ("postponed", "refused", "accepted")], [1, 1, 1])
        self.assertEqual(outcome["error"]["code"], "quota")

    def test_a_wrong_token_or_a_sick_daemon_ends_the_run(self):
        for answer, status, untried in (error(401, "x"), 1, 9), (error(503, "x"), 75, 6):
            self.server.answer(answer)
            outcome = self.submit("--parallel", 1, "--retries", 0, files=10, status=status)
            self.assertEqual(outcome["not_tried"], untried)

    def test_a_merge_that_may_have_run_is_not_repeated(self):
        self.server.answer(HANG_UP)
        self.assertIn("may have taken", self.client("merge", "--build", "b", status=75).stderr)
        self.assertEqual(len(self.server.requests), 1)

    def test_no_daemon_means_try_later(self):
        done = self.client("--server", f"unix:{self.folder}/none", "status", status=75)
        self.assertIn("is fleetprofd running", done.stderr)

    def test_a_silent_daemon_times_out(self):
        self.server.respond = lambda request: (time.sleep(30), ACCEPTED)[1]
        outcome = self.client_json("status", "--timeout", 1, "--retries", 0, status=75)
        self.assertEqual(outcome["error"]["code"], "interrupted")

    def test_half_an_answer_is_no_success(self):
        self.server.answer(Answer(b"{}", headers={"Content-Length": 99, "Connection": "close"}))
        self.assertEqual(self.submit("--retries", 0, status=75)["accepted"], 0)

    def test_a_portal_page_is_no_success(self):
        self.server.answer(Answer(b"<html>Sign in</html>"))
        self.assertEqual(self.submit(status=1)["error"]["code"], "bad_answer")


class Tokens(ClientTest):
    def test_a_token_file_wins_over_the_environment(self):
        self.environment["FLEETPROF_TOKEN"] = "first"
        self.client("status")
        self.client("status", "--token-file", self.write("token", "\ufeffsecond\r\n"))
        sent = [request.headers["Authorization"] for request in self.server.requests]
        self.assertEqual(sent, ["Bearer first", "Bearer second"])

    def test_a_malformed_token_is_neither_sent_nor_shown(self):
        self.environment["FLEETPROF_TOKEN"] = "secret\r\nHost: other"
        self.assertNotIn("secret", self.client("status", status=2).stderr)
        self.assertEqual(self.server.requests, [])

    def test_a_redirect_is_not_followed(self):
        self.server.answer(Answer(b"", 307, {"Location": "/elsewhere"}))
        self.assertIn("307", self.client("status", status=1).stderr)
        self.assertEqual(len(self.server.requests), 1)


@unittest.skipUnless(shutil.which("openssl"), "needs openssl")
class Tls(ClientTest):
    def make_certificate(self, name):
        self.run_program(
            *("openssl", "req", "-x509", "-nodes", "-newkey", "ed25519"),
            *("-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"),
            *("-keyout", f"{name}.key", "-out", f"{name}.pem"),
        )
        return self.folder / f"{name}.pem", self.folder / f"{name}.key"

    def setUp(self):
        super().setUp()
        self.server = self.serve(TcpServer(("127.0.0.1", 0)))
        self.server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.tls.load_cert_chain(*self.make_certificate("daemon"))
        self.port = self.server.server_address[1]
        self.environment["FLEETPROF_SERVER"] = f"https://127.0.0.1:{self.port}"

    def test_verifies_by_default(self):
        self.assertIn("--ca-file", self.client("status", status=1).stderr)
        self.assertEqual(self.server.requests, [])
        self.client("status", "--ca-file", "daemon.pem")
        self.client("status", "--insecure")

    def test_verifies_the_name(self):
        other_name = f"https://localhost:{self.port}"
        self.client("status", "--server", other_name, "--ca-file", "daemon.pem", status=1)
        self.assertEqual(self.server.requests, [])

    def test_presents_a_certificate(self):
        certificate, key = self.make_certificate("device")
        self.server.tls.load_verify_locations(certificate)
        self.server.tls.verify_mode = ssl.CERT_REQUIRED
        self.environment["FLEETPROF_CA_FILE"] = "daemon.pem"
        self.client("status", "--cert", certificate, "--key", key)
        self.assertEqual(len(self.server.requests), 1)

    def test_a_dropped_handshake_means_try_later(self):
        self.server.tls = None
        self.server.verify_request = lambda *_: False
        self.client("status", status=75)


if __name__ == "__main__":
    unittest.main()

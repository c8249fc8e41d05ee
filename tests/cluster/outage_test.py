"""A server that goes away, turns read-only, or is reached in a way that cannot work."""

import contextlib
import os
import re
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import time
import unittest

from bench import postgresql
from cluster.daemons import ClusterTest
from e2e import crafted, database
from e2e.harness import DAEMON, SOURCE, new_store, run, tool, wait_for

PGBOUNCER = "/usr/sbin/pgbouncer"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class TlsProxy(socketserver.BaseRequestHandler):
    """Sends the server's answers in the largest records. The server's own are half that size."""

    def handle(self):
        self.request.recv(8)  # the request for TLS
        self.request.sendall(b"S")
        with (
            contextlib.suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(("127.0.0.1", self.server.target)) as server,
        ):
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select([client, server], [], [])[0][0]
                if source is server:
                    time.sleep(0.001)  # for the rest of a long answer
                if not (data := source.recv(1 << 20)):
                    return
                (client if source is server else server).sendall(data)


class OutageTest(ClusterTest):
    """These have a server to themselves."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.server = cls.enterClassContext(postgresql.server())

    def setUp(self):
        super().setUp()
        self.server.stop()  # in whatever state the last test left it
        self.server.start()
        self.daemon = self.new_daemon("own", new_store(self.server.url))

    def readiness(self):
        return self.daemon.request("GET", "/readyz")

    def test_the_daemon_waits_out_a_stop_or_a_crash(self):
        daemon = self.start()
        token = daemon.token("device", "submit")
        for number, mode in enumerate(["fast", "immediate"]):
            self.send(daemon, number)
            self.server.stop(mode)
            with daemon.connect_tcp(token) as connection:
                by_token = connection.request("POST", "/v1/uploads", b"", build="b", device="d")
            for answer in daemon.upload(self.profiles[5]), by_token, self.readiness():
                self.assert_refused(answer, 503, "unavailable", "the database is unavailable")
                self.assertIn("Retry-After", answer.headers)
            self.assertEqual(daemon.request("GET", "/healthz").status, 200)
            self.server.start()
            wait_for(lambda: self.readiness().status == 200, "readiness")
        self.assertEqual(self.merge(daemon), self.merge_in_sqlite([(0, None), (1, None)]))
        self.assertNotIn(self.server.password, daemon.log)
        self.assertNotIn("not durable", daemon.log)

    def test_a_commit_of_unknown_outcome_is_refused_and_safe_to_repeat(self):
        """A commit that waits for a standby has happened, but nobody has been told."""
        daemon = self.start()
        self.server.stop("fast")
        self.server.start("synchronous_standby_names=nobody")
        upload = self.pool.submit(
            wait_for, lambda: self.upload_unless_away(self.profiles[0]), "an upload"
        )
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        wait_for(lambda: database.execute(daemon, f"SELECT 1 {waiting}"), "the commit")
        self.server.stop("fast")
        self.assert_refused(upload.result(), 503, "unavailable")
        self.server.start()
        self.assertEqual(database.execute(daemon, "SELECT name FROM devices"), [("d",)])
        wait_for(lambda: daemon.upload(self.profiles[0]).status == 200, "the repeat")
        self.assertEqual(self.merge(daemon), self.merge_in_sqlite([(0, "d")]))

    @unittest.skipUnless("FLEETPROF_FULL" in os.environ, "takes 35 seconds")
    def test_an_upload_that_waits_for_a_standby_says_so(self):
        self.start()
        self.server.stop("fast")
        self.server.start("synchronous_standby_names=nobody")
        answer = wait_for(lambda: self.upload_unless_away(self.profiles[0]), "an upload")
        self.assert_refused(answer, 503, "unavailable", "wait for a standby")

    def upload_unless_away(self, profile):
        return self.readiness().status == 200 and self.daemon.upload(profile)

    def test_settings_that_lose_commits_get_a_warning(self):
        self.daemon.url += "%20-csynchronous_commit%3Doff"
        self.assertIn("synchronous_commit is off, so commits are not durable", self.start().log)

    def test_a_password_reaches_no_message(self):
        address = f"127.0.0.1:{self.server.port}/postgres"
        passwords = "s3cret", "s3cret%zz", "a@s3cret", "s3cret/x"
        urls = [f"postgresql://fleetprof:{password}@{address}" for password in passwords]
        self.assertNotIn("s3cret", run(DAEMON, urls[0], status=2).stderr)
        for url in *urls, "postgresql://127.0.0.1:s3cret/postgres":
            for message in self.refusal_to_start(url), tool("verify", url, status=1).stderr:
                self.assertRegex(message, "authentication failed|URL is malformed")
                self.assertNotIn("s3cret", message)

    def test_a_wrong_parameter_is_told_from_a_wrong_address(self):
        message = self.refusal_to_start(f"{self.server.url}?sslmod=s3cret")
        self.assertIn("malformed after its ?", message)
        message += self.refusal_to_start(self.server.url.replace(self.server.password, "s3cret?x"))
        self.assertEqual(message.count("authentication failed"), 1)
        self.assertNotIn("s3cret", message)

    def refusal_to_start(self, url):
        listen = "--listen", f"unix:{self.daemon.socket}"
        return run(DAEMON, "--data-dir", self.folder, *listen, "--database", url, status=1).stderr

    def set_read_only(self, value):
        statements = (
            f"ALTER SYSTEM SET default_transaction_read_only = {value}",
            "SELECT pg_reload_conf()",
        )
        for statement in statements:
            postgresql.psql(self.server.url, statement)
        shown = "SHOW default_transaction_read_only"
        wait_for(lambda: postgresql.psql(self.server.url, shown) == value, "the reload")

    def test_a_read_only_server_is_not_ready(self):
        self.send(self.start(), 0)
        self.set_read_only("on")
        try:
            self.assert_refused(self.readiness(), 503, "unavailable", "read-only")
            self.assert_refused(
                self.daemon.upload(self.profiles[1]), 503, "unavailable", "read-only"
            )
        finally:
            self.set_read_only("off")
        wait_for(lambda: self.readiness().status == 200, "readiness")
        self.send(self.daemon, 1)

    def test_the_daemon_moves_to_the_host_that_takes_writes(self):
        """A standby is promoted, and the old primary stays up, but read-only."""
        self.start().stop()
        standby = self.enterContext(self.standby())
        address = f"127.0.0.1:{self.server.port}"
        self.daemon.url = self.daemon.url.replace(address, f"{address},127.0.0.1:{standby.port}")
        self.start()
        standby.run("pg_ctl", "promote")
        self.send(self.daemon, 0, "only-on-the-old")
        self.set_read_only("on")
        self.addCleanup(self.set_read_only, "off")
        # A fold may meet the read-only server first, and the daemon has then moved already.
        first = self.daemon.upload(self.profiles[1], "on-the-new")
        if first.status != 200:
            self.assert_refused(first, 503, "unavailable", "read-only")
        self.send(self.daemon, 1, "on-the-new")
        devices = self.daemon.json("devices")["devices"]
        self.assertEqual([device["name"] for device in devices], ["on-the-new"])

    @contextlib.contextmanager
    def standby(self):
        folder = self.server.folder / "standby"
        run("mkdir", folder, user=postgresql.ACCOUNT)
        standby = postgresql.Server(folder)
        copy = f"--dbname={self.server.url}", "--write-recovery-conf", "--checkpoint=fast"
        standby.run("pg_basebackup", *copy, "--no-sync")
        try:
            standby.start("fsync=off")
            yield standby
        finally:
            standby.stop()

    def test_each_host_has_its_error_shown(self):
        ports = postgresql.free_port(), self.server.port
        url = f"postgresql://fleetprof:wrong@127.0.0.1:{ports[0]},127.0.0.1:{ports[1]}/postgres"
        self.assertRegex(
            self.refusal_to_start(url),
            rf"{ports[0]} failed: Connection refused; .*{ports[1]} .*authentication failed",
        )

    @contextlib.contextmanager
    def pgbouncer(self, mode):
        """Yields the URL that goes through it."""
        port = postgresql.free_port()
        settings = f"""
            [databases]
            postgres = host=127.0.0.1 port={self.server.port}
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = {port}
            unix_socket_dir =
            auth_type = scram-sha-256
            auth_file = users
            pool_mode = {mode}
            """
        (self.server.folder / "users").write_text(f'"fleetprof" "{self.server.password}"\n')
        (self.server.folder / "pooler.ini").write_text(settings)
        options = {"cwd": self.server.folder, "user": postgresql.ACCOUNT}
        with subprocess.Popen([PGBOUNCER, "--quiet", "pooler.ini"], **options) as pooler:
            try:
                wait_for(lambda: is_listening(port), "the pooler")
                yield self.server.url.replace(f":{self.server.port}/", f":{port}/")
            finally:
                pooler.terminate()

    def test_a_pooler_must_be_in_session_mode(self):
        with self.pgbouncer("transaction") as url:
            self.assertIn("a pooler in transaction mode", self.refusal_to_start(url))
        with self.pgbouncer("session") as self.daemon.url:
            self.send(self.start(), 0)
            self.assertEqual(self.merge(self.daemon)[0], 1)
            self.daemon.stop()

    def make_certificate(self):
        folder = self.server.folder / "data"
        subject = "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"
        files = "-keyout", "server.key", "-out", "server.crt"
        run("openssl", "req", "-x509", *key, *subject, *files, cwd=folder, user=postgresql.ACCOUNT)
        return folder

    def test_an_answer_may_end_anywhere_in_a_long_tls_record(self):
        folder = self.make_certificate()
        proxy = self.enterContext(socketserver.ThreadingTCPServer(("127.0.0.1", 0), TlsProxy))
        proxy.daemon_threads, proxy.target = True, self.server.port
        proxy.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        proxy.context.load_cert_chain(folder / "server.crt", folder / "server.key")
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        self.addCleanup(proxy.shutdown)
        port = proxy.server_address[1]
        self.daemon.url = self.daemon.url.replace(f":{self.server.port}/", f":{port}/")
        daemon = self.daemon.start(env={"PGSSLMODE": "require"})
        for size in range(5000, 8000, 500):
            # The second upload reads the first one's samples, which have a byte for each class.
            keys = [b"a.jar:p%d" % number for number in range(4 + size % 3)]
            for classes in size, size + 1:
                body = crafted.profile(keys, 9, crafted.first_classes(classes))
                self.assertEqual(daemon.upload(body, f"d{size}").json["changed_samples"], len(keys))

    def test_the_manuals_url_starts_a_daemon(self):
        folder = self.make_certificate()
        self.server.stop("fast")
        self.server.start("ssl=on")
        [url] = re.findall(r'"database": "(.*)"', (SOURCE / "docs/postgresql.md").read_text())
        place = f"{self.server.password}@localhost:{self.server.port}/postgres"
        url = url.replace("PASSWORD@db.example.com/fleetprof", place)
        self.daemon.url = url.replace("/etc/fleetprof/database-ca.pem", f"{folder}/server.crt")
        self.send(self.start(), 0)


if __name__ == "__main__":
    unittest.main()

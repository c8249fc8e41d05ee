"""No caller can take the memory or the connections that others need, or outlast its token."""

import contextlib
import http.client
import socket
import time
import unittest

from e2e import database
from e2e.harness import DATABASE, DaemonTest, wait_for

MIB = 1 << 20


class CallersTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.profile = cls.simulate()[1][0].read_bytes()

    def start(self, **limits):
        """With the long timeout, nobody counts as stalled."""
        daemon = super().start(limits={"idle_timeout": "1h"} | limits)
        self.fleet = daemon.token("fleet", "submit")
        return daemon

    def begin(self, token, length, method="POST", path="/v1/uploads", **query):
        """Returns once the request is admitted. Without a length, the body is chunked."""
        connection = self.enterContext(self.daemon.connect_tcp(token))
        connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        framing = {"Content-Length": length} if length else {"Transfer-Encoding": "chunked"}
        connection.begin(method, path, framing | {"Expect": "100-continue"}, **query)
        self.assertIn(b" 100 ", connection.socket.recv(100))
        return connection

    def begin_upload(self, token, device, length, sent):
        before = self.held()
        connection = self.begin(token, length, build="b", device=device)
        connection.send((b"" if length else b"%x\r\n" % (sent + 1)) + bytes(sent))
        self.wait_until_held(before + sent)
        return connection

    def held(self):
        return self.daemon.metrics()["in_flight_bytes"]

    def wait_until_held(self, size):
        wait_for(lambda: self.held() == size, f"{size} bytes to be held")

    def upload(self, token):
        return self.daemon.request_as(
            token, "POST", "/v1/uploads", self.profile, build="b", device="honest"
        )

    def begin_download(self, token, limit):
        """It stalls, since its socket takes little."""
        connection = self.enterContext(self.daemon.connect_tcp(token))
        connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        for _ in range(20):
            connection.begin("GET", "/v1/audit", limit=limit)
        return connection


class MemoryTest(CallersTest):
    def test_an_announced_size_costs_nothing(self):
        self.start()
        slow = self.daemon.token("slow", "submit", device="slow")
        for _ in range(8):
            self.begin_upload(slow, "slow", 127 * MIB, 5000)
        self.assertEqual(self.upload(self.fleet).status, 200)
        self.assertEqual(self.held(), 8 * 5000)

    def test_bodies_that_fill_the_memory_give_way_and_are_told_why(self):
        self.start(bytes_in_flight=2 * MIB + 1)
        tokens = [self.daemon.token(name, "submit") for name in "ab"]
        for length, rest in (MIB + 1, b"x"), (None, b"x\r\n0\r\n\r\n"):
            older, newer = [self.begin_upload(token, "slow", length, MIB) for token in tokens]
            self.assertEqual(self.upload(self.fleet).status, 200)
            self.assertEqual(self.held(), MIB)
            newer.send(rest)
            self.assert_refused(newer.answer(), 503, "busy", "bytes_in_flight")
            older.send(rest)
            self.assertEqual(older.answer().status, 400)

    def test_one_phone_cannot_shut_out_the_fleet_that_shares_its_token(self):
        self.start(bytes_in_flight=16 * MIB)
        for number in range(15):
            self.begin_upload(self.fleet, f"made-up-{number}", MIB + 1, MIB - 1)
        self.assertEqual(self.upload(self.fleet).status, 200)
        self.assertEqual(self.held(), 14 * (MIB - 1))

    def test_small_bodies_give_way_once_they_stall(self):
        size = len(self.profile) // 2
        daemon = self.start(bytes_in_flight=2 * size + 1, idle_timeout="6s")
        for name in "ab":
            self.begin_upload(daemon.token(name, "submit"), name, size + 1, size)
        wait_for(lambda: self.upload(self.fleet).status == 200, "room")
        self.assertEqual(daemon.metrics()["connection_timeouts_total"], 0)

    def test_other_bodies_are_bounded_and_shared_too(self):
        daemon = self.start(bytes_in_flight=MIB)
        admin = daemon.token("admin", "admin")
        slow = self.begin(admin, MIB + 1, "PUT", "/v1/files", name="slow")
        slow.send(bytes(MIB))

        def put(size):
            return daemon.request("PUT", "/v1/files", bytes(size), name="n").status

        wait_for(lambda: put(2 * MIB) == 503, "a refusal")
        self.assertEqual(self.upload(self.fleet).status, 200)
        self.assertEqual(put(MIB), 200)
        slow.send(b"x")
        self.assert_refused(slow.answer(), 503, "busy", "bytes_in_flight")

    def test_unfinished_questions_take_no_place_among_the_questions(self):
        daemon = self.start()
        slow = daemon.token("slow", "read")
        for _ in range(20):
            self.begin(slow, 100, path="/v1/diff")
        self.assertEqual(daemon.request("POST", "/v1/diff", b"[]").status, 400)

    def test_an_unread_download_gives_way_to_a_smaller_one_and_ends_with_its_token(self):
        daemon = self.start(bytes_in_flight=100)
        with daemon.connect() as connection:
            # Escaped, these make a long listing.
            for _ in range(700):
                connection.request("PUT", "/v1/files", b"", name='"' * 255)
        slow = daemon.token("slow", "admin")

        def listing(limit):
            """None if it gave way itself."""
            with contextlib.suppress(http.client.HTTPException, ConnectionError):
                return daemon.request("GET", "/v1/audit", limit=limit).status

        def has_stalled():
            """Its first answers fit into the socket, and each refuses others for a moment."""
            return all(listing(700) == 503 for _ in range(30))

        for end in lambda: listing(300), lambda: daemon.client("token", "revoke", "slow"):
            self.begin_download(slow, 650)
            wait_for(has_stalled, "the download to stall")
            self.assertNotIn(end(), (503, None))
            wait_for(lambda: daemon.metrics()["connections"] == 1, "the download to be cut")
            self.assertEqual(listing(700), 200)


class ConnectionsTest(CallersTest):
    def test_idle_connections_give_way(self):
        daemon = self.start(connections=8)
        for _ in range(200):
            with contextlib.suppress(OSError):
                self.enterContext(daemon.connect_tcp()).send(b"GET /healthz HTTP/1.1\r\nX: ")
        self.assertEqual(self.upload(self.fleet).status, 200)
        self.assertEqual(self.daemon.request_as(None, "GET", "/readyz").status, 200)

    def test_slow_uploads_cannot_take_every_connection(self):
        daemon = self.start(connections=32)
        under_way = self.begin(self.fleet, len(self.profile), build="b", device="patient")
        for device in "slow", "made-up-{}":
            for number in range(40):
                connection = self.enterContext(daemon.connect_tcp(self.fleet))
                headers = {"Content-Length": 128 * MIB, "Expect": "100-continue"}
                name = device.format(number)
                connection.begin("POST", "/v1/uploads", headers, build="b", device=name)
                self.assertRegex(connection.socket.recv(100), b" (100|503) ")
            self.assertEqual(self.upload(self.fleet).status, 200)
            self.assertEqual(self.daemon.request_as(None, "GET", "/readyz").status, 200)
        under_way.send(self.profile)
        self.assertEqual(under_way.answer().status, 200)


class TokensTest(CallersTest):
    def test_a_body_is_not_acted_on_after_its_token_is_revoked(self):
        daemon = self.start()
        revoker = self.new_daemon("other", daemon.url).start() if DATABASE else daemon
        for method, path, query in (
            ("POST", "/v1/uploads", {"build": "b", "device": "d"}),
            ("PUT", "/v1/files", {"name": "n"}),
            ("POST", "/v1/builds/jars", {"build": "b", "name": "a.jar"}),
        ):
            token = revoker.token("t", "admin")
            connection = self.begin(token, len(self.profile), method, path, **query)
            connection.send(self.profile[:-1])
            self.assertEqual(revoker.request("DELETE", "/v1/tokens", name="t").status, 200)
            connection.send(self.profile[-1:])
            self.assert_refused(connection.answer(), 401, "unauthenticated", "revoked")
        self.assertEqual(daemon.json("status")["builds"], [])
        self.assertEqual(daemon.request("GET", "/v1/files").json["files"], [])

    def test_a_silent_body_gives_its_memory_back_when_its_token_ends(self):
        daemon = self.start()
        valid = self.begin(self.fleet, len(self.profile), build="b", device="d")
        revoked = self.begin_upload(daemon.token("revoked", "submit"), "d", 101, 100)
        expired = self.begin_upload(daemon.token("brief", "submit", expires="2s"), "d", 101, 100)
        daemon.client("token", "revoke", "revoked")
        self.wait_until_held(0)
        for connection, words in (revoked, "revoked"), (expired, "expired"):
            connection.send(b"x")
            self.assert_refused(connection.answer(), 401, "unauthenticated", words)
        valid.send(self.profile)
        self.assertEqual(valid.answer().status, 200)

    def test_each_of_a_crowd_gets_its_own_outcome_and_strangers_wait(self):
        daemon = self.start()
        known = {"submit": self.fleet, "read": daemon.token("reader", "read")}
        statuses = {"submit": 403, "read": 200}
        names = [name for n in range(300) for name in (f"fp_{n}", list(known)[n % 2])]
        crowd = [self.enterContext(daemon.connect_tcp(known.get(name, name))) for name in names]
        started = time.monotonic()
        for _ in range(2):
            for connection in crowd:
                connection.begin("GET", "/v1/whoami")
            answers = [connection.answer().status for connection in crowd]
            self.assertEqual(answers, [statuses.get(name, 401) for name in names])
        self.assertGreater(time.monotonic() - started, 0.9)

    def test_a_crowd_on_an_open_route_is_paced(self):
        daemon = self.start()
        crowd = [self.enterContext(daemon.connect_tcp()) for _ in range(40)]
        started = time.monotonic()
        for _ in range(3):
            for connection in crowd:
                connection.begin("GET", "/readyz")
            self.assertEqual({connection.answer().status for connection in crowd}, {200})
        self.assertGreater(time.monotonic() - started, 0.5)


@unittest.skipUnless(DATABASE, "needs a database whose readers can be held up")
class BlockedReadsTest(CallersTest):
    def lock(self, table):
        holder = self.enterContext(contextlib.closing(database.connect_to_server(self.daemon.url)))
        holder.cursor().execute(f"BEGIN; LOCK TABLE {table}")
        return holder

    def block_reads(self):
        """Returns what holds the lock, and the connections that wait for it."""
        # The upkeep may wait for the table too, to measure its size.
        blocked = (
            "SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)"
            " WHERE relation = 'files'::regclass AND NOT granted AND query LIKE '%FROM files%'"
        )
        holder = self.lock("files")
        waiting = [self.enterContext(self.daemon.connect()) for _ in range(2)]
        for connection in waiting:
            connection.begin("GET", "/v1/files")
        wait_for(lambda: database.execute(self.daemon, blocked)[0][0] == 2, "the reads to block")
        return holder, waiting

    def test_readyz_does_not_wait_behind_them(self):
        self.start()
        self.block_reads()
        self.assertEqual(self.daemon.request_as(None, "GET", "/readyz").status, 200)

    def test_a_read_whose_caller_has_left_is_not_started(self):
        daemon = self.start()
        holder, waiting = self.block_reads()
        self.lock("audit")
        for _ in range(2):
            with daemon.connect() as leaving:
                leaving.begin("GET", "/v1/audit")
                self.assertEqual(self.daemon.request_as(None, "GET", "/healthz").status, 200)
        self.assertEqual(self.daemon.request_as(None, "GET", "/healthz").status, 200)
        holder.close()
        self.assertEqual([connection.answer().status for connection in waiting], [200, 200])
        # If they had started, they would be blocking both of the threads for reads.
        self.assertEqual(daemon.request("GET", "/v1/tokens").status, 200)


if __name__ == "__main__":
    unittest.main()

"""The daemon notices a caller that hangs up, and does no needless work for it."""

import socket
import time
import unittest

from e2e.harness import DaemonTest, wait_for


class HangUpTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.profile = cls.simulate()[1][0].read_bytes()

    def setUp(self):
        super().setUp()
        self.start(limits={"idle_timeout": "1h"})
        self.token = self.daemon.token("t", "admin")
        # libmicrohttpd looks at its oldest connection more often, which would hide a fault.
        self.enterContext(self.daemon.connect()).request("GET", "/healthz")

    def corked(self):
        """What is sent on it arrives at once with its close."""
        connection = self.daemon.connect_tcp(self.token)
        connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
        return connection

    def begin_upload(self, connection, headers=None):
        headers = {"Content-Length": len(self.profile)} | (headers or {})
        connection.begin("POST", "/v1/uploads", headers, build="b", device="d")

    def test_a_close_with_the_last_data_is_noticed(self):
        with self.corked() as in_head:
            in_head.send(b"GET /healthz HTTP/1.1\r\nX: ")
        with self.corked() as in_body:
            self.begin_upload(in_body, {"Expect": "100-continue"})
            self.assertIn(b" 100 ", in_body.socket.recv(100))
            in_body.send(self.profile[:10])
        wait_for(lambda: self.daemon.metrics()["connections"] == 2, "the connections to end")
        self.assertEqual(self.daemon.metrics()["in_flight_bytes"], 0)

    def test_a_whole_upload_is_stored_though_its_caller_has_left(self):
        with self.corked() as connection:
            self.begin_upload(connection, {"Expect": "100-continue"})
            self.assertIn(b" 100 ", connection.socket.recv(100))
            time.sleep(0.1)  # so that the token is looked up again
            connection.send(self.profile)
        wait_for(lambda: self.daemon.json("status")["devices"] == 1, "the upload")


if __name__ == "__main__":
    unittest.main()
